package render

import (
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// Strategies prints a table of strategies, and then what those that do not work lack.
func (p *Printer) Strategies(all []api.Strategy) {
	rows := [][]string{p.header("NAME", "WORKS", "WHAT IT IS")}
	var sets []string
	having := map[string][]string{}
	for _, s := range all {
		works := p.paint(term.Green, "yes")
		if !s.Available {
			works = p.paint(term.Red, "no")
		}
		rows = append(rows, []string{oneLine(s.Name), works, oneLine(s.Description)})
		set := strings.Join(s.Commands, ", ")
		if having[set] == nil {
			sets = append(sets, set)
		}
		having[set] = append(having[set], s.Name)
	}
	p.table("", rows)
	p.printf("\nAll have checkpoint, restore, rollback, log, diff, cat, write and commit. Besides:\n")
	for _, set := range sets {
		p.printf("  %s:\n    %s\n", oneLine(strings.Join(having[set], ", ")), oneLine(set))
	}
	for _, s := range all {
		if s.Problem != "" {
			p.printf("\n%s: %s\n", p.paint(term.Red, oneLine(s.Name)), term.Visible(s.Problem))
		}
	}
}
