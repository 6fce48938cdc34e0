// Package term does what differs when a person is watching: colour, a pager, a
// progress bar, questions, and keeping other people's text from acting on the
// terminal.
package term

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/snapfs-go/snapfs/internal/ui/advice"
)

// Stream is somewhere to write, and what it can show.
type Stream struct {
	io.Writer
	Terminal bool
	Color    bool
	// Width is the number of columns, or zero for no limit.
	Width int
	// Scope completes the commands that messages on this stream suggest.
	Scope advice.Scope
}

// Open finds out what a file can show.
func Open(f *os.File) Stream {
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return Stream{Writer: f}
	}
	return Stream{Writer: f, Terminal: true, Width: width, Color: !dumb() && os.Getenv("NO_COLOR") == ""}
}

func dumb() bool { return os.Getenv("TERM") == "dumb" }

// Style is how text looks.
type Style string

// The styles in use.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Paint gives text a style, if the stream shows colour.
func (s Stream) Paint(style Style, text string) string {
	if !s.Color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}

// Safe returns text as it is for a program, and [Visible] for a person.
func (s Stream) Safe(text string) string {
	if s.Terminal {
		return Visible(text)
	}
	return text
}
