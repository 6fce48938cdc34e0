package textdiff

import (
	"bytes"
	"context"
	"errors"
	"strings"
)

const (
	oursMarker   = "<<<<<<<"
	middleMarker = "======="
	theirsMarker = ">>>>>>>"
)

// ErrTooManyChanges reports texts of which one has more than [MaxLines] lines,
// and that differ in too many to be merged.
var ErrTooManyChanges = errors.New("too many lines changed to merge them")

// Merge combines the changes that ours and theirs made to base. Changes that
// overlap or touch, and differ, are a conflict: both are kept, between markers
// that carry the labels, as git writes them. It fails with [ErrTooManyChanges],
// or if ctx ends.
func Merge(ctx context.Context, base, ours, theirs []byte, oursLabel, theirsLabel string) (merged []byte, conflicts int, err error) {
	eol := lineEnding(ours, theirs, base)
	return merge(ctx, base, ours, theirs, func(out, x, y []byte) []byte {
		return appendConflict(out, x, y, oursLabel, theirsLabel, eol)
	})
}

// MergeOverruling is [Merge] with the lines of theirs in place of each conflict.
func MergeOverruling(ctx context.Context, base, ours, theirs []byte) (merged []byte, conflicts int, err error) {
	return merge(ctx, base, ours, theirs, func(out, _, y []byte) []byte { return append(out, y...) })
}

// MergeUnion is [Merge] with the lines of ours and then those of theirs in place of
// each conflict.
func MergeUnion(ctx context.Context, base, ours, theirs []byte) ([]byte, error) {
	eol := lineEnding(ours, theirs, base)
	merged, _, err := merge(ctx, base, ours, theirs, func(out, x, y []byte) []byte {
		head, tail := commonLines(x, y)
		out = append(out, x[:len(x)-tail]...)
		if len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, eol...)
		}
		return append(out, y[head:]...)
	})
	return merged, err
}

func merge(ctx context.Context, base, ours, theirs []byte, settle func(out, x, y []byte) []byte) (merged []byte, conflicts int, err error) {
	var a, b branch
	if a.edits, b.edits, err = editsOfBoth(ctx, base, ours, theirs); err != nil {
		return nil, 0, err
	}
	merged = make([]byte, 0, max(len(ours), len(theirs), len(ours)+len(theirs)-len(base)))
	done := 0
	for len(a.edits)+len(b.edits) > 0 {
		start := min(a.nextEdit(len(base)), b.nextEdit(len(base)))
		fromA, fromB, end := start+a.shift, start+b.shift, start
		for more := true; more; {
			more = a.take(&end) || b.take(&end)
		}
		was, x, y := base[start:end], ours[fromA:end+a.shift], theirs[fromB:end+b.shift]
		merged, done = append(merged, base[done:start]...), end
		switch {
		case bytes.Equal(y, was) || bytes.Equal(x, y):
			merged = append(merged, x...)
		case bytes.Equal(x, was):
			merged = append(merged, y...)
		default:
			conflicts++
			merged = settle(merged, x, y)
		}
	}
	return append(merged, base[done:]...), conflicts, nil
}

// editsOfBoth returns the edits of each side, in bytes. Both are found in the
// same way, so that an edit which both made is put in the same place.
func editsOfBoth(ctx context.Context, base, ours, theirs []byte) (a, b []Edit, err error) {
	// With more lines than this, and shorter ones, Diff takes many times the
	// memory of the texts.
	const manyLines, shortLine = 1 << 16, 8
	newline := []byte{'\n'}
	lines := max(bytes.Count(base, newline), bytes.Count(ours, newline), bytes.Count(theirs, newline))
	size := max(len(base), len(ours), len(theirs))
	if lines > MaxLines || lines > manyLines && size < lines*shortLine {
		a, few := fewEdits(&effort{ctx: ctx}, base, ours)
		if few {
			b, few = fewEdits(&effort{ctx: ctx}, base, theirs)
		}
		if err := ctx.Err(); few || err != nil {
			return a, b, err
		}
	}
	if lines > MaxLines {
		return nil, nil, ErrTooManyChanges
	}
	old := Lines(base)
	if a, err = byteEdits(ctx, old, Lines(ours)); err != nil {
		return nil, nil, err
	}
	b, err = byteEdits(ctx, old, Lines(theirs))
	return a, b, err
}

// byteEdits is [Diff] with offsets in place of the numbers of lines.
func byteEdits(ctx context.Context, a, b []string) ([]Edit, error) {
	edits, err := Diff(ctx, a, b)
	var lastLine int
	var last Edit
	for i, e := range edits {
		unchanged := sizeOf(a[lastLine:e.Old])
		x, y := last.OldEnd+unchanged, last.NewEnd+unchanged
		last = Edit{x, x + sizeOf(a[e.Old:e.OldEnd]), y, y + sizeOf(b[e.New:e.NewEnd])}
		edits[i], lastLine = last, e.OldEnd
	}
	return edits, err
}

func sizeOf(lines []string) (size int) {
	for _, line := range lines {
		size += len(line)
	}
	return size
}

// branch is one side of a merge.
type branch struct {
	edits []Edit // those not yet taken, in bytes
	shift int    // how far those taken have moved the bytes after them
}

func (b *branch) nextEdit(none int) int {
	if len(b.edits) == 0 {
		return none
	}
	return b.edits[0].Old
}

// take consumes the next edit if it starts by *end, and moves *end past it.
func (b *branch) take(end *int) bool {
	if len(b.edits) == 0 || b.edits[0].Old > *end {
		return false
	}
	e := b.edits[0]
	b.edits, b.shift, *end = b.edits[1:], e.NewEnd-e.OldEnd, max(*end, e.OldEnd)
	return true
}

func appendConflict(out, x, y []byte, xLabel, yLabel, eol string) []byte {
	marker := func(text string) {
		if len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, eol...)
		}
		out = append(append(out, strings.TrimSuffix(text, " ")...), eol...)
	}
	head, tail := commonLines(x, y)
	out = append(out, x[:head]...)
	marker(oursMarker + " " + xLabel)
	out = append(out, x[head:len(x)-tail]...)
	marker(middleMarker)
	out = append(out, y[head:len(y)-tail]...)
	marker(theirsMarker + " " + yLabel)
	return append(out, x[len(x)-tail:]...)
}

// commonLines returns the sizes of the whole lines that x and y start and end with alike.
func commonLines(x, y []byte) (head, tail int) {
	head = bytes.LastIndexByte(x[:commonPrefix(x, y)], '\n') + 1
	return head, commonLastLines(x[head:], y[head:])
}

// commonLastLines returns the size of the whole lines that x and y end with alike.
func commonLastLines(x, y []byte) (size int) {
	startsLine := func(text []byte, n int) bool { return n == len(text) || text[len(text)-1-n] == '\n' }
	for n := 1; n <= min(len(x), len(y)) && x[len(x)-n] == y[len(y)-n]; n++ {
		if startsLine(x, n) && startsLine(y, n) {
			size = n
		}
	}
	return size
}

// lineEnding returns the first ending that any of the texts uses.
func lineEnding(texts ...[]byte) string {
	for _, text := range texts {
		line, _, ended := bytes.Cut(text, []byte{'\n'})
		if !ended {
			continue
		}
		if bytes.HasSuffix(line, []byte{'\r'}) {
			return "\r\n"
		}
		break
	}
	return "\n"
}

// HasMarkers reports whether data has a line that opens or closes a conflict
// with a label that starts as given. Other markers may be what the text is
// about, and a row of equals signs alone also underlines headings.
func HasMarkers(data []byte, oursLabel, theirsLabel string) bool {
	opening, closing := []byte(oursMarker+" "+oursLabel), []byte(theirsMarker+" "+theirsLabel)
	for line := range bytes.Lines(data) {
		if bytes.HasPrefix(line, opening) || bytes.HasPrefix(line, closing) {
			return true
		}
	}
	return false
}
