package render

import (
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// Checked prints what a check repaired and found.
func (p *Printer) Checked(c api.Checked) {
	for _, repair := range c.Repairs {
		p.printf("%s %s\n", p.paint(term.Green, "repaired:"), term.Visible(repair))
	}
	for _, problem := range c.Problems {
		p.printf("%s %s\n", p.paint(term.Red, "damaged:"), term.Visible(problem.Text))
		var where []string
		if problem.Sandbox != "" {
			where = append(where, "sandbox "+phrase.Quote(problem.Sandbox))
		}
		if len(problem.Checkpoints) > 0 {
			where = append(where, "checkpoints "+ranges(problem.Checkpoints))
		}
		if problem.Present {
			where = append(where, "its present files")
		}
		if problem.Path != "" {
			where = append(where, "path "+phrase.Quote(string(problem.Path)))
		}
		if len(where) > 0 {
			p.printf("  in %s\n", strings.Join(where, "; "))
		}
	}
	sandboxes, verdict := fmt.Sprint(c.Sandboxes, " sandboxes"), "no problems"
	if c.Sandboxes == 1 {
		sandboxes = "1 sandbox"
	}
	if len(c.Problems) > 0 {
		verdict = phrase.Count(len(c.Problems), "problem")
	}
	p.printf("Checked %s and %s: %s.\n", sandboxes, phrase.Count(c.Checkpoints, "checkpoint"), verdict)
}

// ranges writes numbers as in "1-4, 7".
func ranges(numbers []int) string {
	var parts []string
	for i := 0; i < len(numbers); i++ {
		first := numbers[i]
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		if first == numbers[i] {
			parts = append(parts, fmt.Sprint(first))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", first, numbers[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// Collected prints what a collection freed.
func (p *Printer) Collected(c api.Collected) {
	if c.Upgraded {
		p.printf("Moved the store to format %d, which older releases of snapfs cannot open.\n", c.Format)
	}
	if c.Pruned > 0 {
		p.printf("Gave up the contents of %s.\n", phrase.Count(c.Pruned, "checkpoint"))
	}
	p.printf("Freed %s; the store now takes %s.\n", units.Bytes(c.FreedBytes), units.Bytes(c.StoreBytes))
}

// Owner prints who owns a store.
func (p *Printer) Owner(o api.Owner) {
	owner := "the daemon"
	if o.Linked {
		owner = "a program that links snapfs"
	}
	p.table("", [][]string{
		{"Owner:", owner},
		{"PID:", fmt.Sprint(o.PID)},
		{"Socket:", p.place(o.Socket)},
		{"Version:", oneLine(o.Version)},
	})
}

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
