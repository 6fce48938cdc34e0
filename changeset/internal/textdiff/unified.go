package textdiff

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

const contextLines = 3

// AppendHunks appends the hunks of a unified diff from a to b, as git writes
// them: three lines of context, and in each header the line that opens the
// enclosing section.
func AppendHunks(ctx context.Context, out []byte, a, b []string) ([]byte, error) {
	edits, err := Diff(ctx, a, b)
	if err != nil {
		return nil, err
	}
	heading, searched := "", 0
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].Old-edits[n-1].OldEnd <= 2*contextLines {
			n++
		}
		first, last := edits[0], edits[n-1]
		before, after := min(contextLines, first.Old), min(contextLines, len(a)-last.OldEnd)
		at := first.Old - before
		heading, searched = lastHeading(a[searched:at], heading), at
		out = fmt.Appendf(out, "@@ -%s +%s @@%s\n",
			hunkRange(at, last.OldEnd+after), hunkRange(first.New-before, last.NewEnd+after), heading)
		for _, e := range edits[:n] {
			out = appendMarked(out, ' ', a[at:e.Old])
			out = appendMarked(out, '-', a[e.Old:e.OldEnd])
			out = appendMarked(out, '+', b[e.New:e.NewEnd])
			at = e.OldEnd
		}
		out, edits = appendMarked(out, ' ', a[at:at+after]), edits[n:]
	}
	return out, nil
}

func hunkRange(start, end int) string {
	switch end - start {
	case 0:
		return strconv.Itoa(start) + ",0"
	case 1:
		return strconv.Itoa(end)
	}
	return strconv.Itoa(start+1) + "," + strconv.Itoa(end-start)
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
