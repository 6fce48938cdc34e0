package phrase

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Message returns an error's text for a person: the paths that the standard
// library's errors hold are quoted, and huge lines are cut short.
func Message(err error) string { return Sprintf("%v", err) }

// Sprintf formats a message, and treats the errors among args as [Message] does.
func Sprintf(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	for _, arg := range args {
		if err, ok := arg.(error); ok {
			text = quotePaths(text, err)
		}
	}
	return shorten(text)
}

// quotePaths quotes, in text, the names that err and its causes print raw.
func quotePaths(text string, err error) string {
	switch e := err.(type) { //nolint:errorlint // Each error of the chain is visited.
	case *fs.PathError:
		text = strings.ReplaceAll(text, e.Op+" "+e.Path+": ", e.Op+" "+Quote(e.Path)+": ")
	case *os.LinkError:
		text = strings.ReplaceAll(text, e.Op+" "+e.Old+" "+e.New+": ", e.Op+" "+Quote(e.Old)+" "+Quote(e.New)+": ")
	}
	switch e := err.(type) { //nolint:errorlint // As above.
	case interface{ Unwrap() error }:
		text = quotePaths(text, e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range e.Unwrap() {
			text = quotePaths(text, cause)
		}
	}
	return text
}

// longestLine is how many bytes of one line of a message are shown.
const longestLine = 1000

// shorten cuts the middle out of huge lines, since a cause stands at the end.
func shorten(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(line) > longestLine+len(cut) {
			lines[i] = strings.ToValidUTF8(line[:longestLine/2]+cut+line[len(line)-longestLine/2:], "")
		}
	}
	return strings.Join(lines, "\n")
}

const cut = "…"
