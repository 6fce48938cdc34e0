// Package textdiff compares and merges text by line.
//
// Lines keep their endings and are compared byte for byte, so CRLF and a
// missing final newline are differences like any other. The cost is bounded for
// any input: where the shortest difference would be dear to find, a longer one
// is given.
package textdiff

import (
	"bytes"
	"context"
	"slices"
	"strings"
)

// HeadSize is how much of a file [IsBinary] looks at.
const HeadSize = 8000

// MaxLines is how many lines a text given to [Diff] should have at most. Each
// takes some thirty bytes of memory, however short it is.
const MaxLines = 1 << 20

// IsBinary reports whether a file that starts with head is not text, by git's
// test: a zero byte among the first [HeadSize].
func IsBinary(head []byte) bool {
	return bytes.IndexByte(head[:min(len(head), HeadSize)], 0) >= 0
}

// Lines splits data after each newline.
func Lines(data []byte) []string {
	lines := make([]string, 0, bytes.Count(data, []byte{'\n'})+1)
	return slices.AppendSeq(lines, strings.Lines(string(data)))
}

// Edit replaces the old lines [Old, OldEnd) by the new lines [New, NewEnd).
type Edit struct {
	Old, OldEnd int
	New, NewEnd int
}

// Diff returns the edits that turn a into b, in order. At least one unchanged
// line lies between any two. It fails only if ctx ends.
func Diff(ctx context.Context, a, b []string) ([]Edit, error) {
	x, y := newText(a), newText(b)
	markChanges(&effort{ctx: ctx}, x, y)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	x.slideRuns(y)
	y.slideRuns(x)

	var edits []Edit
	for i, j := 0, 0; i <= len(a); i, j = i+1, j+1 {
		e := Edit{i, x.runEnd(i), j, y.runEnd(j)}
		if e.OldEnd > i || e.NewEnd > j {
			edits = append(edits, e)
		}
		i, j = e.OldEnd, e.NewEnd
	}
	return edits, nil
}

// text is one side of a comparison. The unchanged lines of the two sides pair
// off in order.
type text struct {
	lines   []string
	changed []bool
}

func newText(lines []string) text { return text{lines, make([]bool, len(lines))} }

// runEnd returns the first unchanged line from i on.
func (t text) runEnd(i int) int {
	for i < len(t.changed) && t.changed[i] {
		i++
	}
	return i
}

// runStart returns the start of the changed lines that end at i.
func (t text) runStart(i int) int {
	for i > 0 && t.changed[i-1] {
		i--
	}
	return i
}

// commonEnds counts the items that a and b share at their starts, and then at
// their ends.
func commonEnds[T comparable](a, b []T) (head, tail int) {
	n := min(len(a), len(b))
	for head < n && a[head] == b[head] {
		head++
	}
	for head+tail < n && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// maxSteps is the work that one comparison of two texts may do while it
// searches. A step is about one comparison of two lines.
const maxSteps = 1 << 26

// effort counts the work of one comparison, and notices when its caller has left.
type effort struct {
	ctx   context.Context
	steps int
}

// spent reports whether the search must end.
func (e *effort) spent() bool { return e.steps > maxSteps || e.ctx.Err() != nil }
