package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// listedOverlaps is how many overlapping files are named.
const listedOverlaps = 10

// Project prints a table of one project's sandboxes, and the files on which they overlap.
func (p *Printer) Project(all []api.ProjectSandbox) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{p.header("  NAME", "PARENT", "FILES", "LINES", "LAST STEP", "STATUS")}
	changedBy := map[api.Text][]string{}
	for _, s := range all {
		name := "  " + phrase.Quote(s.Name)
		if s.Current {
			name = p.paint(term.Green, "* "+phrase.Quote(s.Name))
		}
		lines := p.paint(term.Green, fmt.Sprint("+", s.LinesAdded)) + " " + p.paint(term.Red, fmt.Sprint("-", s.LinesDeleted))
		step, status := p.lastStep(s.LastStep)
		rows = append(rows, []string{name, phrase.Quote(cmp.Or(s.Parent, "-")), fmt.Sprint(s.Files), lines, step, status})
		for _, overlap := range s.Overlaps {
			for _, path := range overlap.Paths {
				changedBy[path] = append(changedBy[path], s.Name)
			}
		}
	}
	p.table("", rows)
	p.overlaps("Changed in more than one:", changedBy)
	for _, s := range all {
		if s.Problem != "" {
			p.printf("%s: %s\n", p.paint(term.Red, phrase.Quote(s.Name)), p.problem(s.Sandbox))
		}
	}
}

func (p *Printer) lastStep(c *api.Checkpoint) (title, status string) {
	if c == nil {
		return "-", "-"
	}
	message, _, _ := strings.Cut(c.Message, "\n")
	title = term.Truncate(oneLine(cmp.Or(message, CommandOf(c.StepDetails), c.Tool)), 36)
	status = OutcomeOf(c.StepDetails)
	if c.ExitCode != 0 && !c.ExitUnknown {
		status = p.paint(term.Red, status)
	}
	return title, status
}

// statusOverlaps warns of the files that other sandboxes have changed too.
func (p *Printer) statusOverlaps(overlaps []api.Overlap) {
	changedBy := map[api.Text][]string{}
	for _, overlap := range overlaps {
		for _, path := range overlap.Paths {
			changedBy[path] = append(changedBy[path], overlap.Sandbox)
		}
	}
	p.overlaps("Also changed in other sandboxes, so a later commit may conflict:", changedBy)
}

// overlaps prints files with the sandboxes that changed each, if there are any.
func (p *Printer) overlaps(heading string, changedBy map[api.Text][]string) {
	if len(changedBy) == 0 {
		return
	}
	p.printf("\n%s\n", p.paint(term.Yellow, heading))
	var rows [][]string
	for path, names := range changedBy {
		rows = append(rows, []string{phrase.Quote(string(path)), strings.Join(phrase.QuoteAll(slices.Compact(names)), ", ")})
	}
	slices.SortFunc(rows, slices.Compare)
	p.table("  ", rows[:min(len(rows), listedOverlaps)])
	if more := len(rows) - listedOverlaps; more > 0 {
		p.printf("  and %d more %s\n", more, p.paint(term.Dim, "(--json lists them)"))
	}
}
