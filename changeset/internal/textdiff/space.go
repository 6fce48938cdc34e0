package textdiff

import (
	"context"
	"slices"
	"strings"
)

// DiffIgnoringSpace is [Diff] for which lines are equal if they differ only in
// white space, as with git's -w.
func DiffIgnoringSpace(ctx context.Context, a, b []string) ([]Edit, error) {
	return Diff(ctx, withoutSpace(a), withoutSpace(b))
}

// EqualIgnoringSpace reports whether [DiffIgnoringSpace] would find no edit.
func EqualIgnoringSpace(a, b []string) bool {
	return len(a) == len(b) && slices.Equal(withoutSpace(a), withoutSpace(b))
}

// IgnoringSpace returns s with only those edits that change more than white space.
func (s Section) IgnoringSpace(ctx context.Context, a, b []string) (Section, error) {
	first, last := s.Edits[0], s.Edits[len(s.Edits)-1]
	edits, err := DiffIgnoringSpace(ctx, a[first.Old:last.OldEnd], b[first.New:last.NewEnd])
	for i, e := range edits {
		edits[i] = Edit{e.Old + first.Old, e.OldEnd + first.Old, e.New + first.New, e.NewEnd + first.New}
	}
	return Section{edits, s.Span}, err
}

func withoutSpace(lines []string) []string {
	dropSpace := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "")
	bare := make([]string, len(lines))
	for i, line := range lines {
		bare[i] = dropSpace.Replace(line) + "\n"
	}
	return bare
}
