package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// blameTitleWidth is the most columns that a checkpoint's title takes beside a line.
const blameTitleWidth = 28

// Blame prints each line after its checkpoint, what that was, and the line's number.
func (p *Printer) Blame(blame api.Blame) {
	if len(blame.Lines) == 0 {
		return
	}
	titles := map[string]string{"-": "not saved yet"}
	titleWidth, numberWidth := 0, 0
	for _, c := range blame.Checkpoints {
		titles[strconv.Itoa(c.Number)] = term.Truncate(oneLine(blameTitle(c)), blameTitleWidth)
	}
	for _, line := range blame.Lines {
		number := blamedNumber(line)
		titleWidth = max(titleWidth, term.Columns(titles[strings.TrimPrefix(number, "<=")]))
		numberWidth = max(numberWidth, len(number))
	}
	lineWidth := len(strconv.Itoa(blame.Lines[len(blame.Lines)-1].Line))
	for _, line := range blame.Lines {
		number := blamedNumber(line)
		about := fmt.Sprintf("%s  %*d", term.Pad(titles[strings.TrimPrefix(number, "<=")], titleWidth), lineWidth, line.Line)
		p.printf("%s  %s  ", p.paint(term.Yellow, fmt.Sprintf("%*s", numberWidth, number)), p.paint(term.Dim, about))
		p.Line(strings.TrimSuffix(string(line.Text), "\r"))
	}
}

func blamedNumber(line api.BlamedLine) string {
	switch {
	case line.Checkpoint == nil:
		return "-"
	case line.OrEarlier:
		return "<=" + strconv.Itoa(*line.Checkpoint)
	}
	return strconv.Itoa(*line.Checkpoint)
}

// blameTitle returns the first of a checkpoint's message, command, tool and kind that it has.
func blameTitle(c api.Checkpoint) string {
	if c.Number == 0 {
		return "from the start"
	}
	titles := []string{c.Message, c.Kind}
	if step := c.StepDetails; step != nil {
		titles = []string{c.Message, CommandOf(step), step.Tool, c.Kind}
	}
	title, _, _ := strings.Cut(cmp.Or(titles...), "\n")
	return title
}

// Trying says where a bisection runs its command next.
func Trying(next api.Bisection) string {
	return fmt.Sprintf("trying %s (%s left)", triedState(next.Next), phrase.Count(next.Left, "suspect"))
}

// Tried says how one run of a bisection ended.
func Tried(run api.BisectRun) string {
	switch run.ExitCode {
	case 0:
		return triedState(run.At) + " passes"
	case api.ExitSkip:
		return triedState(run.At) + " is skipped"
	}
	return fmt.Sprintf("%s fails with status %d", triedState(run.At), run.ExitCode)
}

func triedState(rev string) string {
	if rev == "" {
		return "the present state"
	}
	return "checkpoint " + rev
}
