package render

import (
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// shownFolds is how many folds a one-line summary names before it sums them up.
const shownFolds = 2

// How many of a git directory's events are told on a line of their own, and in a
// one-line summary.
const (
	listedEvents = 12
	shownEvents  = 3
)

// counts gives "2 added, 1 deleted", or in short "+2 -1".
func (p *Printer) counts(c api.Counts, short bool) string {
	var parts []string
	for _, count := range []struct {
		n      int
		status string
	}{{c.Added, "added"}, {c.Modified, "modified"}, {c.Renamed, "renamed"}, {c.Deleted, "deleted"}} {
		look := looks[count.status]
		switch {
		case count.n == 0:
		case short:
			parts = append(parts, p.paint(look.style, fmt.Sprint(look.sign, count.n)))
		default:
			parts = append(parts, p.paint(look.style, fmt.Sprint(count.n, " ", count.status)))
		}
	}
	if short {
		return strings.Join(parts, " ")
	}
	return strings.Join(parts, ", ")
}

func foldName(f api.Fold) string {
	if f.Path == "" {
		return "ignored files"
	}
	return phrase.Quote(strings.TrimSuffix(string(f.Path), "/") + "/")
}

// foldText says what happened in a fold: up to limit of git's events, or else its counts.
func (p *Printer) foldText(f api.Fold, short bool, limit int) string {
	if len(f.Events) == 0 {
		return p.counts(f.Counts, short)
	}
	var parts []string
	for _, e := range f.Events[:min(limit, len(f.Events))] {
		parts = append(parts, oneLine(e.Text))
	}
	if more := len(f.Events) - limit; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	text := strings.Join(parts, "; ")
	// Files that went with no event to explain it may be a loss.
	if kind := f.Events[0].Kind; f.Deleted > 0 && (kind == api.GitOther || kind == api.GitIndex) {
		text += " (" + p.paint(term.Red, phrase.Count(f.Deleted, "file")+" deleted") + ")"
	}
	return text
}

// Folds prints one line for each fold.
func (p *Printer) Folds(folds []api.Fold) {
	for _, f := range folds {
		p.printf("%s %s %s\n", foldName(f)+":", p.foldText(f, false, listedEvents), p.paint(term.Dim, "(--all lists them)"))
	}
}

// summary describes changes on one line. Unless room is zero, names are dropped until
// the line fits. The counts always stay, so a deletion always shows.
func (p *Printer) summary(s api.Summary, short bool, room int) string {
	if areStatements(s.Sample) {
		if only := s.Sample[0]; s.Total() == 1 && only.Status != api.Reverted && only.Rows != nil {
			return phrase.Count(int(*only.Rows), "row")
		}
		return p.tally(s.Counts, s.Sample)
	}
	folded := p.foldSummary(s.Folds, short)
	if s.Total() == 0 {
		if len(folded) == 0 {
			return p.paint(term.Dim, "no changes")
		}
		return strings.Join(folded, "; ")
	}
	for n := len(s.Sample); ; n-- {
		own := p.counts(s.Counts, short)
		if n > 0 {
			own += " (" + p.sample(s.Sample[:n], n < s.Total()) + ")"
		}
		line := strings.Join(append([]string{own}, folded...), "; ")
		if n == 0 || room == 0 || term.Columns(line) <= room {
			return line
		}
	}
}

func (p *Printer) sample(changes []api.Change, more bool) string {
	var names []string
	for _, c := range changes {
		style := term.Plain
		if c.Status == "deleted" {
			style = term.Red
		}
		path, _ := c.Paths()
		names = append(names, p.paint(style, phrase.Quote(path)))
	}
	if more {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

func (p *Printer) foldSummary(folds []api.Fold, short bool) (parts []string) {
	var sum api.Counts
	rest := "ignored"
	for _, f := range folds {
		// The project's own repository is always told.
		if len(folds) <= shownFolds || f.Path == ".git/" && len(f.Events) > 0 {
			parts = append(parts, p.paint(term.Dim, foldName(f))+" "+p.foldText(f, short, shownEvents))
			continue
		}
		if f.Git {
			rest = "git and ignored"
		}
		sum.Added += f.Added
		sum.Modified += f.Modified
		sum.Deleted += f.Deleted
		sum.Renamed += f.Renamed
	}
	if len(parts) == len(folds) {
		return parts
	}
	return append(parts, p.paint(term.Dim, rest)+" "+p.counts(sum, short))
}

// room is what is left of a terminal's line, or zero for no limit.
func (p *Printer) room(used int) int {
	if p.stream.Width == 0 {
		return 0
	}
	return max(1, p.stream.Width-used-1)
}

// Step prints the line that ends a run.
func (p *Printer) Step(c api.Checkpoint) {
	lead := fmt.Sprintf("snapfs: step %d", c.Number)
	if c.StepDetails != nil && c.Overlaps {
		lead += " (overlaps another step or checkpoint)"
	}
	p.headline(p.paint(term.Dim, lead), c.Summary)
}

func (p *Printer) headline(lead string, s *api.Summary) {
	if s != nil {
		lead += ": " + p.summary(*s, false, p.room(term.Columns(lead)+2))
	}
	p.printf("%s\n", lead)
}
