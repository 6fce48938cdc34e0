package textdiff

import (
	"fmt"
	"strconv"
	"strings"
)

// DefaultContext is how many unchanged lines git shows around a change.
const DefaultContext = 3

// Section is what stands under one "@@" line of a unified diff.
type Section struct {
	Edits []Edit
	// Span covers the edits and the unchanged lines that are shown around them.
	Span Edit
}

// Group parts edits as git does when it shows that many lines of context: edits
// whose contexts touch stay together.
func Group(edits []Edit, context int) (groups [][]Edit) {
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && (edits[n].Old-edits[n-1].OldEnd+1)/2 <= context {
			n++
		}
		groups = append(groups, edits[:n])
		edits = edits[n:]
	}
	return groups
}

// Sections gives each group its context, in an old text of that many lines. Two
// groups share out the lines between them, so that none is shown twice.
func Sections(groups [][]Edit, context, lines int) []Section {
	sections := make([]Section, len(groups))
	start := 0
	for i, edits := range groups {
		end := lines
		if i+1 < len(groups) {
			end = (edits[len(edits)-1].OldEnd + groups[i+1][0].Old) / 2
		}
		sections[i] = surround(edits, context, start, end)
		start = end
	}
	return sections
}

// Split returns a section for each edit of s. Neighbours both show the lines
// between them.
func (s Section) Split(context int) []Section {
	parts := make([]Section, len(s.Edits))
	start := s.Span.Old
	for i, e := range s.Edits {
		end := s.Span.OldEnd
		if i+1 < len(s.Edits) {
			end = s.Edits[i+1].Old
		}
		parts[i] = surround(s.Edits[i:i+1], context, start, end)
		start = e.OldEnd
	}
	return parts
}

// surround adds context to edits, from the old lines [start, end).
func surround(edits []Edit, context, start, end int) Section {
	first, last := edits[0], edits[len(edits)-1]
	before, after := min(context, first.Old-start), min(context, end-last.OldEnd)
	return Section{edits, Edit{first.Old - before, last.OldEnd + after, first.New - before, last.NewEnd + after}}
}

// Numbers returns a range of lines as an "@@" line gives it. Lines count from 1,
// and an empty range has the number of the line before it.
func Numbers(start, end int) (first, count int) {
	if start == end {
		return start, 0
	}
	return start + 1, end - start
}

// Unified writes sections of the difference from Old to New, as git does. They
// must come in the order of their first lines.
type Unified struct {
	Old, New []string

	// heading is the last line before the line searched that opens a part of the text.
	heading  string
	searched int
}

// Append appends a section. A label, if there is one, stands before the heading
// in its "@@" line. Unchanged lines are shown as the new text has them.
func (u *Unified) Append(out []byte, s Section, label string) []byte {
	u.heading = lastHeading(u.Old[u.searched:s.Span.Old], u.heading)
	u.searched = s.Span.Old
	if label != "" {
		label = " " + label
	}
	out = fmt.Appendf(out, "@@ -%s +%s @@%s%s\n", hunkRange(s.Span.Old, s.Span.OldEnd), hunkRange(s.Span.New, s.Span.NewEnd), label, u.heading)
	at := s.Span.New
	for _, e := range s.Edits {
		out = appendMarked(out, ' ', u.New[at:e.New])
		out = appendMarked(out, '-', u.Old[e.Old:e.OldEnd])
		out = appendMarked(out, '+', u.New[e.New:e.NewEnd])
		at = e.NewEnd
	}
	return appendMarked(out, ' ', u.New[at:s.Span.NewEnd])
}

func hunkRange(start, end int) string {
	first, count := Numbers(start, end)
	if count == 1 {
		return strconv.Itoa(first)
	}
	return strconv.Itoa(first) + "," + strconv.Itoa(count)
}

// lastHeading returns, behind a space, the last line that starts like a name.
func lastHeading(lines []string, otherwise string) string {
	const maxHeading = 80
	for i := len(lines) - 1; i >= 0; i-- {
		line := lines[i]
		if c := line[0]; 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c == '$' {
			return " " + strings.TrimRight(strings.ToValidUTF8(line[:min(len(line), maxHeading)], ""), " \t\r\n")
		}
	}
	return otherwise
}

func appendMarked(out []byte, mark byte, lines []string) []byte {
	for _, line := range lines {
		out = append(append(out, mark), line...)
		if !strings.HasSuffix(line, "\n") {
			out = append(out, "\n\\ No newline at end of file\n"...)
		}
	}
	return out
}
