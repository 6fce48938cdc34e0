package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// listedChanges is how many changes an outcome lists before it counts the rest.
const listedChanges = 20

// namedIgnored is how many changed or deleted ignored files are few enough to name.
const namedIgnored = 5

// Restored prints the outcome of a restore.
func (p *Printer) Restored(rev string, o api.Outcome) {
	if o.Checkpoint != nil {
		p.headline(fmt.Sprintf("Restored %s as checkpoint %d", phrase.Quote(rev), o.Number), o.Summary)
	}
}

// Undone prints the outcome of an undo.
func (p *Printer) Undone(o api.Outcome) {
	if o.Checkpoint == nil {
		p.printf("Nothing to undo.\n")
		return
	}
	p.outcome("Undone", o, listedChanges)
}

// Committed prints the outcome of a commit. A dry run is read in order to
// decide, so it lists every change that is not noise.
func (p *Printer) Committed(source api.Text, o api.Outcome, dryRun bool) {
	switch {
	case o.Branch != nil:
		p.branched(source, o, dryRun)
	case len(o.Changes) == 0 && o.Checkpoint == nil:
		p.printf("Nothing to commit.\n")
	case dryRun:
		p.outcome("Would commit to "+p.place(source), o, len(o.Changes))
	default:
		p.outcome("Committed to "+p.place(source), o, listedChanges)
	}
}

func (p *Printer) branched(source api.Text, o api.Outcome, dryRun bool) {
	b := o.Branch
	where := "the branch " + phrase.Quote(string(b.Name)) + " of " + p.place(source)
	switch {
	case b.Added == 0 && b.Previous != "":
		p.printf("Nothing to commit: %s has it all.\n", where)
	case dryRun:
		p.outcome("Would commit to "+where, o, len(o.Changes))
	default:
		p.outcome("Committed to "+where, o, listedChanges)
	}
}

// Updated prints the outcome of an update.
func (p *Printer) Updated(o api.Outcome) {
	if o.Checkpoint == nil && len(o.Conflicts) == 0 {
		p.printf("Already up to date.\n")
		return
	}
	p.outcome("Updated from the source", o, listedChanges)
	var rows [][]string
	for _, c := range o.Conflicts {
		rows = append(rows, []string{p.paint(term.Red, "conflict"), phrase.Quote(string(c.Path)), p.paint(term.Dim, oneLine(c.Reason))})
	}
	p.table("  ", rows)
}

// outcome lists up to limit changes, deletions foremost, and counts the rest.
func (p *Printer) outcome(lead string, o api.Outcome, limit int) {
	if o.Checkpoint != nil {
		lead += fmt.Sprintf(" as checkpoint %d", o.Number)
	}
	var deleted, other, precious []api.Change
	for _, c := range o.Changes {
		switch {
		case c.Folded:
			if c.Ignored && c.Status != "added" && !inFold(o.Folds, c.Path) {
				precious = append(precious, c)
			}
		case c.Status == "deleted":
			deleted = append(deleted, c)
		default:
			other = append(other, c)
		}
	}
	own := slices.Concat(deleted, other)
	if len(own) > 0 {
		lead += ": " + p.tally(countOf(own), own)
	} else if len(o.Changes) == 0 {
		lead += ": no changes"
	}
	p.printf("%s\n", lead)
	p.changeList(own[:min(limit, len(own))])
	if len(own) > limit {
		p.printf("  and %d more\n", len(own)-limit)
	}
	for _, f := range o.Folds {
		p.printf("  %s: %s\n", foldName(f), p.foldText(f, false, listedEvents))
	}
	// A loose ignored file, such as .env, is one that git cannot bring back.
	if len(precious) <= namedIgnored {
		p.changeList(precious)
	}
}

func inFold(folds []api.Fold, path string) bool {
	return slices.ContainsFunc(folds, func(f api.Fold) bool { return f.Path != "" && strings.HasPrefix(path+"/", string(f.Path)) })
}
