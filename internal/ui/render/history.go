package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// Log prints checkpoints, given oldest first, as a timeline with the newest on top. On a
// terminal, steps stand under the heading of their turn, beside a bar.
func (p *Printer) Log(history []api.Checkpoint) {
	if len(history) == 0 {
		return
	}
	digits := len(fmt.Sprint(history[len(history)-1].Number))
	var whenWidth, kindWidth int
	for _, c := range history {
		whenWidth, kindWidth = max(whenWidth, len(p.when(c.Time))), max(kindWidth, len(c.Kind))
	}
	used := digits + whenWidth + kindWidth + 6
	grouped := p.stream.Terminal && slices.ContainsFunc(history, func(c api.Checkpoint) bool { return turnOf(c) > 0 })
	if grouped {
		used += 2
	}
	// The title may take half of the rest; the summary follows in a column of its own.
	limit := 48
	if room := p.room(used); room > 0 {
		limit = max(room/2, 20)
	}
	titles, titleWidth := make([]string, len(history)), 0
	for i, c := range history {
		titles[i] = p.title(c, limit)
		titleWidth = max(titleWidth, min(limit, term.Columns(titles[i])))
	}
	headed := 0 // the turn of the last heading
	for i, c := range slices.Backward(history) {
		line := fmt.Sprintf("%s  %s  %s  %s", p.paint(term.Yellow, fmt.Sprintf("%*d", digits, c.Number)),
			p.paint(term.Dim, term.Pad(p.when(c.Time), whenWidth)), term.Pad(p.kind(c), kindWidth), term.Pad(titles[i], titleWidth))
		if turn := turnOf(c); grouped && turn > 0 {
			if turn != headed {
				p.turnHeading(turn, c.Agent, c.Prompt)
			}
			line, headed = p.paint(term.Dim, "│ ")+line, turn
		} else if grouped {
			line = "  " + line
		}
		if c.Summary != nil && c.Kind != "create" {
			line += "  " + p.summary(*c.Summary, true, p.room(term.Columns(line)+2))
		}
		p.printf("%s\n", strings.TrimRight(line, " "))
	}
}

func (p *Printer) when(t time.Time) string {
	t = t.In(p.now.Location())
	switch {
	case t.Year() != p.now.Year():
		return t.Format(time.DateOnly)
	case t.YearDay() != p.now.YearDay():
		return t.Format("Jan _2 15:04")
	default:
		return t.Format(time.TimeOnly)
	}
}

func (p *Printer) kind(c api.Checkpoint) string {
	switch c.Kind {
	case "step", "manual":
		return c.Kind
	case "auto":
		return p.paint(term.Dim, c.Kind)
	default:
		return p.paint(term.Magenta, oneLine(c.Kind))
	}
}

// title describes a checkpoint. On a terminal its text is cut to fit the limit, but
// its tags and a step's outcome are always shown.
func (p *Printer) title(c api.Checkpoint, limit int) string {
	text, _, _ := strings.Cut(c.Message, "\n")
	var marks []string
	if len(c.Tags) > 0 {
		marks = append(marks, p.tags(c))
	}
	if step := c.StepDetails; step != nil {
		text = cmp.Or(text, CommandOf(step), step.Tool)
		switch {
		case step.Background:
			marks = append(marks, p.paint(term.Yellow, "[background]"))
		case step.ExitUnknown && !step.Incomplete:
			marks = append(marks, p.paint(term.Dim, "["+OutcomeOf(step)+"]"))
		case step.ExitCode != 0:
			marks = append(marks, p.paint(term.Red, "["+OutcomeOf(step)+"]"))
		}
		if len(step.Outside) > 0 {
			marks = append(marks, p.paint(term.Red, "[wrote outside]"))
		}
		if step.Overlaps {
			marks = append(marks, p.paint(term.Yellow, "[overlaps]"))
		}
	}
	if c.GivenUp {
		marks = append(marks, p.paint(term.Dim, "[given up]"))
	}
	text, tail := oneLine(text), strings.Join(marks, " ")
	if p.stream.Terminal {
		text = term.Truncate(text, max(12, limit-term.Columns(tail)-min(1, len(tail))))
	}
	return strings.TrimSpace(text + " " + tail)
}

func (p *Printer) tags(c api.Checkpoint) string {
	return p.paint(term.Cyan, "("+oneLine(strings.Join(c.Tags, ", "))+")")
}

// OutcomeOf says how a step ended.
func OutcomeOf(step *api.StepDetails) string {
	if step.Incomplete {
		return "incomplete"
	}
	if step.ExitUnknown {
		return "exit unknown"
	}
	return fmt.Sprint("exit ", step.ExitCode)
}

// CommandOf writes a step's command as one would type it.
func CommandOf(step *api.StepDetails) string {
	if step.Environment == "database" && len(step.Command) == 1 {
		return string(step.Command[0]) // a statement, which no shell saw
	}
	words := make([]string, len(step.Command))
	for i, arg := range step.Command {
		words[i] = string(arg)
		if arg == "" || strings.ContainsAny(words[i], " \t\n'\"\\$`&|;<>()*?[]{}#~!") {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Checkpoint prints all that is known of one checkpoint but its changes.
func (p *Printer) Checkpoint(c api.Checkpoint) {
	head := p.paint(term.Yellow, fmt.Sprint("checkpoint ", c.Number))
	if len(c.Tags) > 0 {
		head += " " + p.tags(c)
	}
	p.printf("%s\n", head)
	rows := [][]string{{"Kind:", oneLine(c.Kind)}, {"Time:", c.Time.In(p.now.Location()).Format("2006-01-02 15:04:05 -0700")}}
	if step := c.StepDetails; step != nil {
		result := OutcomeOf(step) + " after " + units.Duration(time.Duration(step.DurationMS)*time.Millisecond)
		if step.ExitCode != 0 && !step.ExitUnknown {
			result = p.paint(term.Red, result)
		}
		if step.Background {
			result += "; its command may have gone on in the background"
		}
		if step.Turn > 0 {
			rows = append(rows, []string{"Turn:", fmt.Sprintf("%d (%s)", step.Turn, oneLine(step.Agent))})
		}
		if step.Overlaps {
			result += "; it overlaps another step or checkpoint, so changes went to whichever was recorded first"
		}
		rows = append(rows,
			[]string{"Tool:", oneLine(step.Tool)},
			[]string{"Command:", oneLine(CommandOf(step))},
			[]string{"In:", phrase.Quote(string(step.Cwd)) + " (" + oneLine(step.Environment) + ")"},
			[]string{"Result:", result},
			[]string{"Wrote outside:", strings.Join(phrase.QuoteAll(rawtext.Strings(step.Outside)), ", ")})
	}
	rows = append(rows, []string{"Images:", oneLine(strings.Join(c.Images, ", "))}, []string{"Not covered:", oneLine(strings.Join(c.NotCovered, ", "))})
	p.table("", slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	if c.Message != "" {
		p.printf("\n    %s\n", strings.ReplaceAll(term.Visible(strings.TrimRight(c.Message, "\n")), "\n", "\n    "))
	}
	p.printf("\n")
}
