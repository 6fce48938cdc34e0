// Package phrase words the names, counts and lists in a message, so that text
// from a user or a tool stays text.
package phrase

import (
	"strconv"
	"strings"
)

// Quote returns a name as it is if it is plain, and in quotes with escapes if
// it could be misread or could act on a terminal.
func Quote(name string) string {
	quoted := strconv.Quote(name)
	if name != "" && len(quoted) == len(name)+2 && strings.TrimSpace(name) == name {
		return name
	}
	return quoted
}

// Count gives a number with its noun, as in "1 file" and "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// QuoteAll is [Quote] for each of names.
func QuoteAll(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Quote(name)
	}
	return quoted
}

// listed is how many lines a list shows before it counts the rest.
const listed = 20

// List sets out lines, indented, under the text that it is appended to.
func List(lines []string) string {
	var b strings.Builder
	for _, line := range lines[:min(len(lines), listed)] {
		b.WriteString("\n  " + line)
	}
	if len(lines) > listed {
		b.WriteString("\n  and " + strconv.Itoa(len(lines)-listed) + " more")
	}
	return b.String()
}

// Paths is a [List] of quoted paths.
func Paths(paths []string) string { return List(QuoteAll(paths)) }
