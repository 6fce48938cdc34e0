package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// Turns prints turns, given oldest first, with the newest on top.
func (p *Printer) Turns(turns []api.Turn) {
	for _, t := range slices.Backward(turns) {
		p.turnHeading(t.Number, t.Agent, t.Prompt)
		span := fmt.Sprintf("%d to %d", t.First, t.Last)
		if t.First == t.Last {
			span = fmt.Sprint(t.First)
		}
		line := "  " + p.paint(term.Dim, fmt.Sprintf("%s  %s (%s)", p.when(t.Time), phrase.Count(t.Steps, "step"), span))
		if t.Summary != nil {
			line += "  " + p.summary(*t.Summary, true, p.room(term.Columns(line)+2))
		}
		p.printf("%s\n", line)
	}
}

func (p *Printer) turnHeading(number int, agent, prompt string) {
	lead, prompt := fmt.Sprint("turn ", number, "  ", oneLine(agent)), oneLine(prompt)
	if room := p.room(term.Columns(lead) + 2); room > 0 {
		prompt = term.Truncate(prompt, room)
	}
	p.printf("%s\n", strings.TrimSpace(p.paint(term.Bold, lead)+"  "+prompt))
}

// turnOf returns the number of a checkpoint's turn, or 0 if it has none.
func turnOf(c api.Checkpoint) int {
	if c.StepDetails == nil {
		return 0
	}
	return c.Turn
}

// hookRows returns a status's rows on each agent's hooks.
func (p *Printer) hookRows(states []api.HookState) (rows [][]string) {
	for _, s := range states {
		text := oneLine(s.Agent) + ": never heard from here"
		if !s.LastHeard.IsZero() {
			text = oneLine(s.Agent) + ": last heard from at " + p.when(s.LastHeard)
		}
		if s.Problem != "" {
			text += "; " + p.paint(term.Yellow, oneLine(s.Problem))
		}
		rows = append(rows, []string{"Hooks:", text})
		if s.Fix != "" {
			rows = append(rows, []string{"", p.advise(oneLine(s.Fix))})
		}
	}
	return rows
}
