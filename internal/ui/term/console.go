package term

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

const (
	clearLine = "\r\x1b[K"
	barWidth  = 20
)

// Console is standard error: notes, errors, progress and questions. It is for
// one goroutine. What it cannot write is lost, there being nowhere else to say so.
type Console struct {
	Stream
	barShown bool
	holding  bool
	held     []string
}

// Listener returns one that shows an operation's notes and progress on the console.
func (c *Console) Listener() notify.Listener {
	return notify.Listener{Note: c.Note, Progress: c.progress}
}

// Note shows text that may hold anything, under the program's name. It is made
// safe in a pipe too, since what goes to standard error ends up on a terminal.
func (c *Console) Note(text string) { c.Line(c.Paint(Dim, "snapfs:") + " " + Visible(text)) }

// Error shows a failure.
func (c *Console) Error(err error) {
	c.Line(c.Paint(Red, "snapfs:") + " " + Visible(phrase.Message(err)))
}

// Line shows a line that is already safe.
func (c *Console) Line(line string) {
	if c.holding {
		c.held = append(c.held, line)
		return
	}
	c.progress(notify.Progress{})
	_, _ = fmt.Fprintln(c, c.Scope.Complete(line))
}

// Hold keeps lines back until the function that it returns is called, so that
// they do not land in the middle of other output.
func (c *Console) Hold() (release func()) {
	c.holding = true
	return func() {
		c.holding = false
		for _, line := range c.held {
			c.Line(line)
		}
		c.held = nil
	}
}

// progress draws the bar. A zero Progress takes it away.
func (c *Console) progress(p notify.Progress) {
	if p == (notify.Progress{}) {
		if c.barShown {
			_, _ = fmt.Fprint(c, clearLine)
		}
		c.barShown = false
		return
	}
	if !c.Terminal || c.holding || dumb() {
		return
	}
	line := progressLine(p)
	if c.Width > 0 {
		line = Truncate(line, c.Width-1)
	}
	_, _ = fmt.Fprint(c, clearLine+line)
	c.barShown = true
}

func progressLine(p notify.Progress) string {
	parts := []string{Visible(p.Action)}
	done, total := p.Bytes, p.TotalBytes
	if total == 0 {
		done, total = p.Files, p.TotalFiles
	}
	if total > 0 {
		share := min(1, max(0, float64(done)/float64(total)))
		filled := int(share * barWidth)
		parts = append(parts, fmt.Sprintf("[%s%s] %3.0f%%", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), 100*share))
	}
	if p.Files > 0 {
		parts = append(parts, phrase.Count(int(p.Files), "file"))
	}
	if p.Bytes > 0 {
		parts = append(parts, units.Bytes(p.Bytes))
	}
	return strings.Join(parts, "  ")
}

// CanAsk reports whether a person is there to answer.
func (c *Console) CanAsk(in *os.File) bool { return c.Terminal && term.IsTerminal(int(in.Fd())) }

// Confirm asks a question to which the default answer is no.
func (c *Console) Confirm(in *os.File, question string) bool {
	_, _ = fmt.Fprint(c, c.Paint(Bold, question), " [y/N] ")
	answer, err := bufio.NewReader(in).ReadString('\n')
	if err != nil {
		c.Line("")
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
