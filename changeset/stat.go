package changeset

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/snapfs-go/snapfs/changeset/internal/textdiff"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Comparing by line holds both files in memory. Larger ones count as binary.
const (
	maxDiffBytes = 16 << 20
	maxDiffLines = textdiff.MaxLines
)

// CountLines counts the lines that the patch of c adds and deletes, or reports
// that its content is binary or too large to compare by line.
func CountLines(ctx context.Context, trees *snapshot.Store, c Change) (added, deleted int, binary bool, err error) {
	return countLines(ctx, trees, c, false)
}

// CountLinesIgnoringSpace is [CountLines] for a patch with [PatchOptions.IgnoreSpace].
func CountLinesIgnoringSpace(ctx context.Context, trees *snapshot.Store, c Change) (added, deleted int, binary bool, err error) {
	return countLines(ctx, trees, c, true)
}

func countLines(ctx context.Context, trees *snapshot.Store, c Change, ignoreSpace bool) (added, deleted int, binary bool, err error) {
	from, to := gitBlobOf(c.Old), gitBlobOf(c.New)
	if err := ctx.Err(); err != nil || from.SameData(to) {
		return 0, 0, false, err
	}
	a, b, isText, err := readTextPair(trees, from, to)
	if err != nil {
		return 0, 0, false, fmt.Errorf("read %q: %w", c.Path, err)
	}
	if !isText {
		return 0, 0, true, nil
	}
	before, after := textdiff.Lines(a), textdiff.Lines(b)
	if from.Type != to.Type {
		return len(after), len(before), false, nil
	}
	edits, err := diffLines(ctx, before, after, ignoreSpace)
	for _, e := range edits {
		added, deleted = added+e.NewEnd-e.New, deleted+e.OldEnd-e.Old
	}
	return added, deleted, false, err
}

func diffLines(ctx context.Context, a, b []string, ignoreSpace bool) ([]textdiff.Edit, error) {
	if ignoreSpace {
		return textdiff.DiffIgnoringSpace(ctx, a, b)
	}
	return textdiff.Diff(ctx, a, b)
}

// OnlySpace reports whether c changes nothing but white space within the lines of a text file.
func OnlySpace(trees *snapshot.Store, c Change) (bool, error) {
	if c.Status != Modified || c.New.Type != snapshot.TypeFile || !withData(c.Old, c.New).Same(c.New) {
		return false, nil
	}
	a, b, isText, err := readTextPair(trees, c.Old, c.New)
	if err != nil {
		return false, fmt.Errorf("read %q: %w", c.Path, err)
	}
	return isText && textdiff.EqualIgnoringSpace(textdiff.Lines(a), textdiff.Lines(b)), nil
}

// readTextPair returns the content of two files, symlinks or absent entries, if
// both can be compared by line.
func readTextPair(trees *snapshot.Store, from, to snapshot.Entry) (a, b []byte, isText bool, err error) {
	if max(from.Size, to.Size) > maxDiffBytes {
		return nil, nil, false, nil
	}
	if a, isText, err = readText(trees, from); isText {
		b, isText, err = readText(trees, to)
	}
	lines := max(bytes.Count(a, []byte{'\n'}), bytes.Count(b, []byte{'\n'}))
	return a, b, isText && lines <= maxDiffLines, err
}

// readText returns a symlink's target, or the bytes of a file unless it is binary.
func readText(trees *snapshot.Store, e snapshot.Entry) (data []byte, isText bool, err error) {
	if e.Type != snapshot.TypeFile {
		return []byte(e.Target), true, nil
	}
	r := trees.Open(e)
	head := make([]byte, min(e.Size, textdiff.HeadSize))
	if _, err := io.ReadFull(r, head); err != nil || textdiff.IsBinary(head) {
		return nil, false, err
	}
	data = make([]byte, e.Size)
	_, err = io.ReadFull(r, data[copy(data, head):])
	return data, err == nil, err
}
