package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// look is how one status shows.
type look struct {
	letter, sign string
	style        term.Style
}

var looks = map[string]look{
	"added":        {"A", "+", term.Green},
	"modified":     {"M", "~", term.Yellow},
	"deleted":      {"D", "-", term.Red},
	"renamed":      {"R", ">", term.Cyan},
	"type_changed": {"T", "~", term.Yellow},
	"executed":     {"X", "+", term.Green},
	api.Reverted:   {"U", "-", term.Red},
}

// NameStatus prints changes as git's --name-status does, and as its -z does if
// zero is set.
func (p *Printer) NameStatus(changes []api.Change, zero bool) {
	quote, separator, end := p.nameQuoting(zero), "\t", "\n"
	if zero {
		separator, end = "\x00", "\x00"
	}
	for _, c := range changes {
		path, oldPath := c.Paths()
		p.printf("%s%s", p.letter(c), separator)
		if c.Status == "renamed" {
			p.printf("%s%s", quote(oldPath), separator)
		}
		p.printf("%s%s", quote(cmp.Or(c.Statement, path)), end)
	}
}

// changeName names a change for people.
func changeName(c api.Change) string {
	if c.Statement != "" {
		return oneLine(c.Statement)
	}
	path, oldPath := c.Paths()
	if c.Directory {
		path = strings.TrimSuffix(path, "/") + "/"
	}
	if c.Status == "renamed" {
		return phrase.Quote(oldPath) + " -> " + phrase.Quote(path)
	}
	return phrase.Quote(path)
}

func (p *Printer) letter(c api.Change) string {
	look := cmp.Or(looks[c.Status], looks["modified"])
	return p.paint(look.style, look.letter)
}

func (p *Printer) changeList(changes []api.Change) {
	for _, c := range changes {
		p.printf("  %s  %s\n", p.letter(c), changeName(c))
	}
}

func countOf(changes []api.Change) (c api.Counts) {
	for _, change := range changes {
		switch change.Status {
		case "added":
			c.Added++
		case "deleted":
			c.Deleted++
		case "renamed":
			c.Renamed++
		default:
			c.Modified++
		}
	}
	return c
}

// Stat prints each change with a graph of its lines, then the totals and the folds.
func (p *Printer) Stat(d api.Diff) {
	const widestName, widestGraph = 50, 40
	var nameWidth, most, added, deleted int
	for _, c := range d.Changes {
		nameWidth = max(nameWidth, min(widestName, term.Columns(changeName(c))))
		if c.Lines != nil {
			most = max(most, c.Lines.Added+c.Lines.Deleted)
			added, deleted = added+c.Lines.Added, deleted+c.Lines.Deleted
		}
	}
	digits, graphWidth := len(fmt.Sprint(most)), widestGraph
	if room := p.room(nameWidth + digits + len(" A  | ") + 1); room > 0 {
		graphWidth = min(graphWidth, max(room, 6))
	}
	scale := func(n int) int {
		if most <= graphWidth || n == 0 {
			return n
		}
		return 1 + n*(graphWidth-2)/most
	}
	for _, c := range d.Changes {
		line := " " + p.letter(c) + " " + term.Pad(changeName(c), nameWidth)
		switch l := c.Lines; {
		case c.Rows != nil:
			line += " | " + phrase.Count(int(*c.Rows), "row")
		case l == nil || c.Directory:
		case l.Binary:
			line += fmt.Sprintf(" | binary, %s -> %s", units.Bytes(l.OldBytes), units.Bytes(l.NewBytes))
		default:
			line += fmt.Sprintf(" | %*d %s%s", digits, l.Added+l.Deleted,
				p.paint(term.Green, strings.Repeat("+", scale(l.Added))), p.paint(term.Red, strings.Repeat("-", scale(l.Deleted))))
		}
		p.printf("%s\n", strings.TrimRight(line, " "))
	}
	if areStatements(d.Changes) {
		p.printf("%s\n", p.tally(countOf(d.Changes), d.Changes))
	} else if len(d.Changes) > 0 {
		p.printf("%s; %s, %s\n", p.counts(countOf(d.Changes), false), phrase.Count(added, "insertion"), phrase.Count(deleted, "deletion"))
	}
	p.Folds(d.Folds)
}
