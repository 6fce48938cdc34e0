// Package hunkpick asks a person which hunks they want, with the keys of "git add -p".
package hunkpick

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// Ask shows each hunk of changes on out, reads answers from in, a line each, and
// returns the ids that were chosen. verb says what becomes of those, as in
// "Commit". The end of the input counts as "q", as it does for git.
func Ask(in io.Reader, out term.Stream, verb string, changes []api.Change) (ids []string, err error) {
	answers := bufio.NewReader(in)
	for _, change := range changes {
		f := file{answers: answers, out: out, verb: verb, change: change, hunks: undecided(change.Hunks)}
		if err := f.ask(); err != nil {
			return nil, err
		}
		for _, h := range f.hunks {
			if h.chosen {
				ids = append(ids, h.ID)
			}
		}
		if f.quit {
			break
		}
	}
	return ids, nil
}

// hunk is a hunk with the answer to it.
type hunk struct {
	api.Hunk
	decided, chosen bool
}

func undecided(hunks []api.Hunk) []hunk {
	out := make([]hunk, len(hunks))
	for i, h := range hunks {
		out[i].Hunk = h
	}
	return out
}

// file is the dialogue about one change.
type file struct {
	answers *bufio.Reader
	out     term.Stream
	verb    string
	change  api.Change
	hunks   []hunk

	// at is the hunk in question, and shown says that it is on the screen.
	at    int
	shown bool
	quit  bool
}

// ask goes on until every hunk is decided, or the person quits.
func (f *file) ask() error {
	if len(f.hunks) == 0 {
		return nil
	}
	p := render.New(f.out)
	p.HunkHeading(f.change)
	if f.hunks[0].ID == "" {
		p.Line("Passed over: this cannot be chosen by hunk.\n")
		return p.Flush()
	}
	for !f.quit && slices.ContainsFunc(f.hunks, func(h hunk) bool { return !h.decided }) {
		if !f.shown {
			p.Hunk(f.hunks[f.at].Hunk)
		}
		f.shown = true
		if err := p.Flush(); err != nil {
			return err
		}
		answer, err := f.read(fmt.Sprintf("(%d/%d) %s %s [%s]?", f.at+1, len(f.hunks), f.verb, f.subject(), f.keys()))
		if err != nil {
			return err
		}
		if answer == "" {
			continue
		}
		if err := f.obey(answer[0], strings.TrimSpace(answer[1:])); err != nil {
			return err
		}
	}
	f.say("")
	return nil
}

// read asks a question. At the end of the input it quits, and returns "".
func (f *file) read(question string) (string, error) {
	if _, err := fmt.Fprint(f.out, f.out.Paint(term.Bold, question), " "); err != nil {
		return "", err
	}
	line, err := f.answers.ReadString('\n')
	if errors.Is(err, io.EOF) {
		f.quit, err = line == "", nil
	}
	if !f.out.Terminal {
		f.say("") // No terminal has echoed the end of the line.
	}
	return strings.TrimSpace(line), err
}

// say prints a line. If that fails, so does the next question.
func (f *file) say(format string, args ...any) { _, _ = fmt.Fprintf(f.out, format+"\n", args...) }

func (f *file) subject() string {
	switch kind := f.hunks[f.at].Kind; {
	case kind == api.HunkRename:
		return "the rename"
	case kind == api.HunkMode:
		return "the change of mode"
	case f.change.Status == "added":
		return "the addition"
	case f.change.Status == "deleted":
		return "the deletion"
	case kind == api.HunkFile:
		return "the whole file"
	}
	return "this hunk"
}

// keys lists the keys that would do something now.
func (f *file) keys() string {
	keys := []string{"y", "n", "q", "a", "d"}
	offer := func(key string, possible bool) {
		if possible {
			keys = append(keys, key)
		}
	}
	offer("k", f.seek(-1, true) >= 0)
	offer("K", f.seek(-1, false) >= 0)
	offer("j", f.seek(1, true) >= 0)
	offer("J", f.seek(1, false) >= 0)
	offer("g,/", len(f.hunks) > 1)
	offer("s", len(f.hunks[f.at].Parts) > 1)
	return strings.Join(append(keys, "p", "?"), ",")
}

const help = `y - %[1]s this hunk
n - do not %[1]s this hunk
q - stop asking, and %[1]s what was chosen so far
a - %[1]s this hunk and the later ones of this file
d - %[1]s neither this hunk nor the later ones of this file
j, k - go to the next, or the previous, hunk that is undecided
J, K - go to the next, or the previous, hunk
g - go to a hunk by its number
/ - go to a hunk that matches a regular expression
s - split this hunk into smaller ones
p - show this hunk again
Ctrl-C - stop, and change nothing`

// obey does what a key asks for. rest is what was typed after it.
func (f *file) obey(key byte, rest string) error {
	switch key {
	case 'y', 'Y', 'n', 'N':
		f.decide(f.at+1, key == 'y' || key == 'Y')
	case 'a', 'A', 'd', 'D':
		f.decide(len(f.hunks), key == 'a' || key == 'A')
	case 'q', 'Q':
		f.quit = true
	case 'j', 'J':
		f.goTo(f.seek(1, key == 'j'), "There is no next hunk.")
	case 'k', 'K':
		f.goTo(f.seek(-1, key == 'k'), "There is no previous hunk.")
	case 'g':
		return f.goToNumber(rest)
	case '/':
		return f.search(rest)
	case 's':
		f.split()
	case 'p':
		f.shown = false
	case 'e':
		f.say("A hunk cannot be edited here. Split it with s, or edit the file in the sandbox and ask again.")
	default:
		f.say(help, strings.ToLower(f.verb))
	}
	return nil
}

// decide answers for the hunk in question and the undecided ones before end, and
// moves on to the next that is undecided, which may be an earlier one.
func (f *file) decide(end int, chosen bool) {
	for i := f.at; i < end; i++ {
		if h := &f.hunks[i]; i == f.at || !h.decided {
			h.decided, h.chosen = true, chosen
		}
	}
	next := f.seek(1, true)
	if next < 0 {
		next = slices.IndexFunc(f.hunks, func(h hunk) bool { return !h.decided })
	}
	f.at, f.shown = max(next, 0), false
}

// seek returns the nearest other hunk in a direction, or -1.
func (f *file) seek(step int, onlyUndecided bool) int {
	for i := f.at + step; i >= 0 && i < len(f.hunks); i += step {
		if !onlyUndecided || !f.hunks[i].decided {
			return i
		}
	}
	return -1
}

// goTo puts a hunk in question, or says otherwise if there is none at i.
func (f *file) goTo(i int, otherwise string) {
	if i < 0 || i >= len(f.hunks) {
		f.say("%s", otherwise)
		return
	}
	f.at, f.shown = i, false
}

func (f *file) goToNumber(number string) (err error) {
	if number == "" {
		for i, h := range f.hunks {
			f.say("%3d: %s", i+1, render.HunkSummary(h.Hunk))
		}
		if number, err = f.read("Go to which hunk?"); err != nil || number == "" {
			return err
		}
	}
	n, _ := strconv.Atoi(number) // What is not a number gives 0, which no hunk has.
	f.goTo(n-1, fmt.Sprintf("Give a number from 1 to %d.", len(f.hunks)))
	return nil
}

func (f *file) search(pattern string) (err error) {
	if pattern == "" {
		if pattern, err = f.read("Search for which regular expression?"); err != nil || pattern == "" {
			return err
		}
	}
	wanted, badPattern := regexp.Compile("(?m)" + pattern)
	if badPattern != nil {
		f.say("That is not a regular expression.")
		return nil //nolint:nilerr // The person has been told, and is asked again.
	}
	found := -1
	for n := 0; n < len(f.hunks) && found < 0; n++ {
		if i := (f.at + n) % len(f.hunks); wanted.MatchString(render.HunkLines(f.hunks[i].Hunk)) {
			found = i
		}
	}
	f.goTo(found, "No hunk of this file matches.")
	return nil
}

func (f *file) split() {
	parts := f.hunks[f.at].Parts
	if len(parts) < 2 {
		f.say("This hunk cannot be split.")
		return
	}
	f.say("Split into %d hunks.", len(parts))
	f.hunks = slices.Replace(f.hunks, f.at, f.at+1, undecided(parts)...)
	f.shown = false
}
