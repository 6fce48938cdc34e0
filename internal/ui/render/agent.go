package render

import (
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// AgentSession says what an agent left in a sandbox, and what to do next.
func (p *Printer) AgentSession(agent string, steps int, s api.Status) {
	p.printf("%s %s took %s in the sandbox %s\n", p.paint(term.Dim, "snapfs:"), agent, phrase.Count(steps, "step"), phrase.Quote(s.Name))
	p.uncommitted(s.Uncommitted)
	if s.Uncommitted.Total() == 0 && len(s.Uncommitted.Folds) == 0 {
		return
	}
	next := [][]string{{p.advise(`"snapfs diff"`), "shows the changes"}}
	if steps > 0 {
		next = append(next, []string{p.advise(`"snapfs undo --turn last"`), "takes the last turn back"})
	}
	next = append(next, []string{p.advise(`"snapfs commit"`), "merges them into " + p.place(s.Source)})
	p.printf("Next:\n")
	p.table("  ", next)
}
