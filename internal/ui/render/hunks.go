package render

import (
	"io"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitquote"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// HunkHeading names the change whose hunks follow.
func (p *Printer) HunkHeading(c api.Change) {
	p.printf("%s %s\n", p.letter(c), p.paint(term.Bold, changeName(c)))
}

// Hunk prints a hunk without the lines that only name its file.
func (p *Printer) Hunk(h api.Hunk) {
	text := HunkLines(h)
	if text == "" {
		p.printf("(a change that no patch can show, as to a directory, permissions or extended attributes)\n")
		return
	}
	// Flush reports a failure to write.
	_ = p.Patch(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// HunkLines returns a hunk's patch from its "@@" line on. Without one, it returns
// what the header says of the file.
func HunkLines(h api.Hunk) string {
	if _, lines, ok := strings.Cut(string(h.Patch), "\n@@"); ok {
		return "@@" + lines
	}
	_, header, _ := strings.Cut(string(h.Patch), "\n")
	return header
}

// HunkSummary tells a hunk from the others of its file, in one line.
func HunkSummary(h api.Hunk) string {
	const longest = 70
	for line := range strings.SplitSeq(HunkLines(h), "\n") {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
			return term.Truncate(oneLine(line), longest)
		}
	}
	return h.Kind
}

// NotAsked names the folded changes, about whose hunks nobody was asked.
func (p *Printer) NotAsked(folds []api.Fold) {
	var names []string
	for _, f := range folds {
		names = append(names, foldName(f))
	}
	if len(names) > 0 {
		p.printf("Not asked about, and left as they are: %s\n", strings.Join(names, ", "))
	}
}

// Dropped prints the outcome of a rollback of hunks.
func (p *Printer) Dropped(hunks int, o api.Outcome) {
	p.headline(phrase.Sprintf("Dropped %s as checkpoint %d", phrase.Count(hunks, "hunk"), o.Number), o.Summary)
}

// Taken prints the outcome of a take.
func (p *Printer) Taken(from string, o api.Outcome) {
	if o.Checkpoint == nil {
		p.printf("Nothing to take.\n")
		return
	}
	p.outcome("Taken from "+phrase.Quote(from), o, listedChanges)
}

// NameOnly prints changes as git's --name-only does, and as its -z does if zero is set.
func (p *Printer) NameOnly(changes []api.Change, zero bool) {
	quote, end := p.nameQuoting(zero), "\n"
	if zero {
		end = "\x00"
	}
	for _, c := range changes {
		path, _ := c.Paths()
		if c.Statement != "" {
			path = c.Statement
		}
		p.printf("%s%s", quote(path), end)
	}
}

// nameQuoting returns how a list of names is quoted, whose fields end with NUL if zero is set.
func (p *Printer) nameQuoting(zero bool) func(string) string {
	switch {
	case p.stream.Terminal:
		return phrase.Quote
	case zero:
		return func(name string) string { return name }
	}
	return gitquote.Name
}
