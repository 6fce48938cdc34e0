// Package advice makes the commands that messages suggest safe to paste.
//
// A message suggests a command by putting it in double quotes, as in
// "snapfs rm --force". Pasted as it is, that would act on whichever store and
// sandbox the shell chooses, which need not be those that the message is about.
// So every message passes through [Scope.Complete] on its way to the user, and
// the code that words one need not know how the sandbox was chosen.
package advice

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/config/xdg"
)

// Scope is what a message is about. An empty field adds nothing to a command.
type Scope struct {
	Store, Sandbox string
}

// StoreUnlessDefault returns dir, or "" if a command that names no store finds it.
func StoreUnlessDefault(dir string) string {
	// A default store that does not exist resolves to "", and so differs.
	if resolved, _ := filepath.EvalSymlinks(xdg.Store()); dir == resolved || dir == xdg.Store() {
		return ""
	}
	return dir
}

const opening = `"snapfs `

// Complete adds -s and --store to each command that text suggests, unless the
// command has them already or takes none.
func (s Scope) Complete(text string) string {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, opening)
		command, after, closed := strings.Cut(rest, `"`)
		if !opened || !closed {
			return out.String() + text
		}
		// After a backslash, the quote is part of a user's own text.
		if !strings.HasSuffix(before, `\`) {
			command = s.command(command)
		}
		out.WriteString(before + opening + command + `"`)
		text = after
	}
}

func (s Scope) command(line string) string {
	// What follows "--" or a pipe belongs to another program.
	end := len(line)
	for _, separator := range []string{" -- ", " | "} {
		if i := strings.Index(line[:end], separator); i >= 0 {
			end = i
		}
	}
	own, words := line[:end], strings.Fields(line[:end])
	if len(words) == 0 || line == "run" || slices.Contains(words, "--help") { // messages use "snapfs run" as a name
		return line
	}
	if s.Sandbox != "" && !slices.Contains(words, "-s") && !choosesNoSandbox(words[0]) {
		// Before any --store, so that the order does not depend on which came first.
		head, store, _ := strings.Cut(own, " --store ")
		own = head + " -s " + ShellWord(s.Sandbox)
		if store != "" {
			own += " --store " + store
		}
	}
	if s.Store != "" && !slices.Contains(words, "--store") {
		own += " --store " + ShellWord(s.Store)
	}
	return own + line[end:]
}

// choosesNoSandbox lists the commands that act on the store, or make a sandbox.
// One that brings a sandbox back with "mount" must say which itself.
func choosesNoSandbox(command string) bool {
	return slices.Contains([]string{"daemon", "doctor", "fsck", "gc", "hook", "ls", "mount", "pull", "strategies", "use"}, command)
}

// ShellWord quotes text as one word of a shell. The result holds no double quote
// and no control character.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-@+"
	if strings.Trim(text, plain) == "" {
		return text
	}
	if !strings.Contains(text, "'") && fmt.Sprintf("%q", text) == `"`+text+`"` {
		return "'" + text + "'"
	}
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(plain, b) >= 0 {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\x%02x`, b)
		}
	}
	return "$'" + escaped.String() + "'"
}
