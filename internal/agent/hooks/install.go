package hooks

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// slack is how much longer than its own deadline the agent waits for a hook.
const slack = 20 * time.Second

// Setup is what to put in an agent's settings.
type Setup struct {
	// Program runs snapfs, and Flags follow the agent's name.
	Program  string
	Flags    []string
	Deadline time.Duration
	// Worktrees has sandboxes stand in for the agent's worktrees.
	Worktrees bool
}

// Install puts the hooks in a file of settings, in place of any that were put
// there before, and reports whether that changed it.
func (a Agent) Install(file string, setup Setup) (bool, error) {
	if setup.Worktrees && !a.worktrees {
		return false, api.Errorf(api.ErrInvalid, "%s has no hooks for worktrees; leave out --worktrees", a.Name)
	}
	words := slices.Concat([]string{setup.Program, "hook", a.Name}, setup.Flags)
	if setup.Deadline != DefaultDeadline {
		words = append(words, "--deadline", setup.Deadline.String())
	}
	for i, word := range words {
		if strings.ContainsFunc(word, needsQuotes) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	// The shell's own status covers a snapfs that is missing, too old or killed.
	command := strings.Join(words, " ") + commandEnd
	var wanted object
	for _, e := range a.events {
		wanted.set(e.name, a.group(command, setup.Deadline+slack))
	}
	if setup.Worktrees {
		wanted.set(worktreeCreate, a.group(command, worktreeDeadline+slack))
		wanted.set(worktreeRemove, a.group(command, worktreeDeadline+slack))
	}
	return editSettings(file, func(hooks *object) (bool, error) { return a.merge(hooks, wanted) })
}

// Uninstall takes the hooks out of a file of settings, and reports whether it had any.
func (a Agent) Uninstall(file string) (bool, error) {
	return editSettings(file, func(hooks *object) (bool, error) { return a.merge(hooks, nil) })
}

const commandEnd = " || true"

func needsQuotes(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-", r)
}

// group is an entry in an event's list. With no matcher it is for every tool.
func (a Agent) group(command string, timeout time.Duration) json.RawMessage {
	hook := object{
		{key: "type", value: encodeString("command")},
		{key: "command", value: encodeString(command)},
		{key: "timeout", value: json.RawMessage(strconv.FormatInt(int64(timeout/a.timeUnit), 10))},
	}
	return object{{key: "hooks", value: encodeList([]json.RawMessage{hook.encode()})}}.encode()
}

// merge leaves, of snapfs's groups, only the wanted one of each event.
func (a Agent) merge(hooks *object, wanted object) (changed bool, err error) {
	for _, m := range slices.Concat(*hooks, wanted) {
		var groups []json.RawMessage
		want := wanted.index(m.key)
		if err := hooks.get(m.key, &groups); err != nil && want >= 0 {
			return false, fmt.Errorf("hooks.%s is not a list", m.key)
		}
		kept, at := a.withoutOurs(groups)
		if want >= 0 {
			kept = slices.Insert(kept, at, wanted[want].value)
		}
		if !sameJSON(encodeList(kept), encodeList(groups)) {
			hooks.set(m.key, encodeList(kept))
			changed = true
		}
	}
	return changed, nil
}

// withoutOurs drops snapfs's hooks, and the groups that held nothing else. It
// also returns where the last of those stood, or else the end.
func (a Agent) withoutOurs(groups []json.RawMessage) (kept []json.RawMessage, at int) {
	at = -1
	for _, raw := range groups {
		var group object
		var hooks []json.RawMessage
		if json.Unmarshal(raw, &group) != nil || group.get("hooks", &hooks) != nil || !slices.ContainsFunc(hooks, a.ours) {
			kept = append(kept, raw)
		} else if hooks = slices.DeleteFunc(hooks, a.ours); len(hooks) > 0 {
			group.set("hooks", encodeList(hooks))
			kept = append(kept, group.encode())
		} else {
			at = len(kept)
		}
	}
	if at < 0 {
		at = len(kept)
	}
	return kept, at
}

// ours tells a hook that does nothing but run "snapfs hook AGENT".
func (a Agent) ours(raw json.RawMessage) bool {
	var hook struct{ Command string }
	if json.Unmarshal(raw, &hook) != nil {
		return false
	}
	program, flags, found := strings.Cut(strings.TrimSuffix(hook.Command, commandEnd)+" ", " hook "+a.Name+" ")
	quoted := strings.HasPrefix(program, "'/") && strings.HasSuffix(program, "/snapfs'")
	plain := !strings.Contains(program, " ") && strings.HasSuffix("/"+program, "/snapfs")
	return found && (plain || quoted) && (flags == "" || strings.HasPrefix(flags, "-") && strings.HasSuffix(hook.Command, commandEnd))
}
