package changeset

import (
	"context"
	"errors"
	"slices"

	"github.com/snapfs-go/snapfs/changeset/internal/textdiff"
	"github.com/snapfs-go/snapfs/snapshot"
)

// ErrNotText reports a file that is binary, or too large to compare by line.
var ErrNotText = errors.New("it is binary, or too large to compare by line")

// Lineage follows the lines of a file back through its earlier versions.
type Lineage struct {
	// Lines are those of the newest version, with their endings.
	Lines []string

	trees *snapshot.Store
	// oldest holds the lines of the oldest version so far.
	oldest []string
	// traced lists, in order, those of Lines that this version has too.
	traced []tracedLine
}

// tracedLine is where one line stands in the newest version and in the oldest.
type tracedLine struct{ newest, oldest int }

// NewLineage starts at the newest version of a file. It fails with [ErrNotText]
// unless that is text.
func NewLineage(trees *snapshot.Store, file snapshot.Entry) (*Lineage, error) {
	lines, err := linesOfVersion(trees, file)
	if err != nil {
		return nil, err
	}
	l := &Lineage{Lines: lines, trees: trees, oldest: lines, traced: make([]tracedLine, len(lines))}
	for i := range lines {
		l.traced[i] = tracedLine{i, i}
	}
	return l, nil
}

func linesOfVersion(trees *snapshot.Store, file snapshot.Entry) ([]string, error) {
	data, _, isText, err := readTextPair(trees, file, snapshot.Entry{})
	if err != nil {
		return nil, err
	}
	if !isText {
		return nil, ErrNotText
	}
	return textdiff.Lines(data), nil
}

// Done reports whether the origin of every line has been found.
func (l *Lineage) Done() bool { return len(l.traced) == 0 }

// Back steps to the version before the oldest so far. It returns the indexes of
// those of Lines that were new after that version. One that is absent or is not
// text has no lines.
func (l *Lineage) Back(ctx context.Context, earlier snapshot.Entry) (added []int, err error) {
	lines, err := linesOfVersion(l.trees, earlier)
	if err != nil && !errors.Is(err, ErrNotText) {
		return nil, err
	}
	edits, err := textdiff.Diff(ctx, lines, l.oldest)
	if err != nil {
		return nil, err
	}
	shift := 0
	for i, line := range l.traced {
		for len(edits) > 0 && edits[0].NewEnd <= line.oldest {
			shift = edits[0].OldEnd - edits[0].NewEnd
			edits = edits[1:]
		}
		if len(edits) > 0 && edits[0].New <= line.oldest {
			added = append(added, line.newest)
			l.traced[i].oldest = -1
			continue
		}
		l.traced[i].oldest += shift
	}
	l.traced = slices.DeleteFunc(l.traced, func(line tracedLine) bool { return line.oldest < 0 })
	l.oldest = lines
	return added, nil
}
