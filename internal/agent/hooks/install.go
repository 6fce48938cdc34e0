package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"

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
	// UserWide marks hooks for all of the user's projects, which skip other directories.
	UserWide bool
}

// Config returns a file of settings that has the hooks and nothing else. For opencode
// that is the source of a plugin.
func (a Agent) Config(setup Setup) ([]byte, error) {
	wanted, err := a.groups(setup)
	if err != nil {
		return nil, err
	}
	if a.plugin {
		return a.pluginText(setup)
	}
	return a.editText(nil, wanted)
}

// Install puts the hooks in a file of settings, in place of any that were put
// there before, and reports whether that changed it.
func (a Agent) Install(file string, setup Setup) (bool, error) {
	if a.plugin {
		text, err := a.Config(setup)
		if err != nil {
			return false, err
		}
		return editPlugin(file, text)
	}
	wanted, err := a.groups(setup)
	if err != nil {
		return false, err
	}
	return a.editSettings(file, wanted)
}

// Uninstall takes the hooks out of a file of settings, and reports whether it had any.
func (a Agent) Uninstall(file string) (bool, error) {
	if a.plugin {
		return editPlugin(file, nil)
	}
	return a.editSettings(file, nil)
}

// words returns the command that each hook runs.
func (a Agent) words(setup Setup) []string {
	words := slices.Concat([]string{setup.Program, "hook", a.Name}, setup.Flags)
	if setup.UserWide {
		words = append(words, "--user")
	}
	if setup.Deadline != DefaultDeadline {
		words = append(words, "--deadline", setup.Deadline.String())
	}
	return words
}

// groups returns the entries that the agent's settings need. A plugin needs none.
func (a Agent) groups(setup Setup) (wanted []eventGroup, err error) {
	switch {
	case setup.Worktrees && !a.worktrees:
		return nil, api.Errorf(api.ErrInvalid, "%s has no hooks for worktrees; leave out --worktrees", a.Name)
	case setup.Worktrees && setup.UserWide:
		return nil, api.Errorf(api.ErrInvalid, "--worktrees is a choice for one project; leave out --user")
	case a.plugin:
		return nil, nil
	}
	words := a.words(setup)
	for i, word := range words {
		if strings.Trim(word, needNoQuotes) != "" {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	// With "|| true", a snapfs that is missing, too old or killed cannot block the agent.
	command := strings.Join(words, " ") + commandEnd
	for _, e := range a.events {
		wanted = append(wanted, a.group(e.name, command, setup.Deadline))
	}
	if setup.Worktrees {
		wanted = append(wanted, a.group(worktreeCreate, command, worktreeDeadline), a.group(worktreeRemove, command, worktreeDeadline))
	}
	return wanted, nil
}

const commandEnd = " || true"

const needNoQuotes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

// eventGroup is the entry, in JSON, that snapfs wants in one event's list.
type eventGroup struct {
	event string
	group []byte
}

// group has no matcher, and so applies to every tool.
func (a Agent) group(event, command string, deadline time.Duration) eventGroup {
	const form = `{"hooks":[{"type":"command","command":%s,"timeout":%d}]}`
	return eventGroup{event, fmt.Appendf(nil, form, []byte(hujson.String(command)), int64((deadline+slack)/a.timeUnit))}
}

// How deeply each part of the settings is nested.
const hooksDepth, eventDepth, groupDepth = 1, 2, 3

// merge makes the wanted groups the only hooks of snapfs in the settings. A list
// or an object that this leaves empty is removed, unless it holds a comment.
func (a Agent) merge(l layout, settings *hujson.Object, wanted []eventGroup) error {
	if len(wanted) > 0 {
		l.addMember(settings, "hooks", new(hujson.Object), hooksDepth)
	}
	at := findMember(settings, "hooks")
	if at < 0 {
		return nil
	}
	hooks, ok := settings.Members[at].Value.Value.(*hujson.Object)
	if !ok {
		return errors.New("hooks: it is not a JSON object")
	}
	groupAt := map[int][]byte{}
	for _, w := range wanted {
		l.addMember(hooks, w.event, new(hujson.Array), eventDepth)
		i := findMember(hooks, w.event)
		list := &hooks.Members[i].Value
		if list.Value.Kind() == 'n' { // null
			list.Value = new(hujson.Array)
		}
		if list.Value.Kind() != '[' {
			return fmt.Errorf("hooks.%s is not a list", w.event)
		}
		groupAt[i] = w.group
	}
	hadEvents := len(hooks.Members) > 0
	for i, m := range slices.Backward(hooks.Members) {
		groups, ok := m.Value.Value.(*hujson.Array)
		if !ok {
			continue
		}
		hadGroups := len(groups.Elements) > 0
		a.mergeEvent(l, groups, groupAt[i])
		if hadGroups && len(groups.Elements) == 0 && !hasComment(groups.AfterExtra) {
			hooks.Members = removeItem(l, hooks.Members, &hooks.AfterExtra, i)
		}
	}
	if hadEvents && len(hooks.Members) == 0 && !hasComment(hooks.AfterExtra) {
		settings.Members = removeItem(l, settings.Members, &settings.AfterExtra, at)
	}
	return nil
}

// mergeEvent removes snapfs's hooks from one event's groups. Unless want is nil,
// it replaces the last group that held nothing else, or is appended.
func (a Agent) mergeEvent(l layout, groups *hujson.Array, want []byte) {
	for i, group := range slices.Backward(groups.Elements) {
		found := group.Find("/hooks")
		if found == nil {
			continue
		}
		hooks, ok := found.Value.(*hujson.Array)
		switch {
		case !ok || len(hooks.Elements) == 0:
		case slices.ContainsFunc(hooks.Elements, func(hook hujson.Value) bool { return !a.ours(hook) }):
			for j, hook := range slices.Backward(hooks.Elements) {
				if a.ours(hook) {
					hooks.Elements = removeItem(l, hooks.Elements, &hooks.AfterExtra, j)
				}
			}
		case want == nil:
			groups.Elements = removeItem(l, groups.Elements, &groups.AfterExtra, i)
		default:
			if !bytes.Equal(plainJSON(group), want) {
				groups.Elements[i].Value = l.format(want, groupDepth)
			}
			want = nil
		}
	}
	if want != nil {
		groups.Elements = appendItem(l, groups.Elements, &groups.AfterExtra, hujson.Value{Value: l.format(want, groupDepth)}, groupDepth)
	}
}

// ours reports whether a hook does nothing but run "snapfs hook AGENT".
func (a Agent) ours(value hujson.Value) bool { return a.programOf(value) != "" }

// programOf returns the program that a hook of snapfs runs, or "" for any other hook.
func (a Agent) programOf(value hujson.Value) string {
	var hook struct{ Command string }
	if json.Unmarshal(plainJSON(value), &hook) != nil {
		return ""
	}
	program, flags, found := strings.Cut(strings.TrimSuffix(hook.Command, commandEnd)+" ", " hook "+a.Name+" ")
	quoted := strings.HasPrefix(program, "'/") && strings.HasSuffix(program, "/snapfs'")
	plain := !strings.Contains(program, " ") && strings.HasSuffix("/"+program, "/snapfs")
	onlyFlags := flags == "" || strings.HasPrefix(flags, "-") && strings.HasSuffix(hook.Command, commandEnd)
	switch {
	case found && onlyFlags && quoted:
		return strings.ReplaceAll(strings.Trim(program, "'"), `'\''`, "'")
	case found && onlyFlags && plain:
		return program
	}
	return ""
}
