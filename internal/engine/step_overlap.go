package engine

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// ended returns the details of a step that is about to be recorded. It also
// overlaps a checkpoint that came in between, if that may hold some of its changes.
func (st *step) ended(ctx context.Context) snapshot.Step {
	details := st.details
	details.Duration = time.Since(st.started)
	between, err := st.sandbox.meanwhile(st.from, st.sandbox.head())
	details.Overlaps = details.Overlaps || err != nil || slices.ContainsFunc(between, func(c *snapshot.Checkpoint) bool {
		changed, err := st.changedBy(ctx, c)
		return changed || err != nil
	})
	if details.Overlaps && len(between) > 0 {
		details.Since = between[0].Number
	}
	return details
}

// meanwhile lists the checkpoints after from and up to last, oldest first.
func (s *sandbox) meanwhile(from, last *snapshot.Checkpoint) (between []*snapshot.Checkpoint, err error) {
	for c, err := range s.trees.History(last) {
		if err != nil {
			return nil, err
		}
		if c.Number <= from.Number {
			break
		}
		between = append(between, c)
	}
	slices.Reverse(between)
	return between, nil
}

// changedBy reports whether c holds other files than the step began with.
func (st *step) changedBy(ctx context.Context, c *snapshot.Checkpoint) (bool, error) {
	containers, err := st.sandbox.differing(st.from.Containers, c.Containers)
	if err != nil || len(containers) > 0 {
		return len(containers) > 0, err
	}
	return changeset.Differs(ctx, st.sandbox.trees, st.from.Tree, c.Tree, nil)
}

// onlySaves reports whether c recorded the files and did nothing to them.
func onlySaves(c *snapshot.Checkpoint) bool {
	return c.Kind == snapshot.KindManual || c.Kind == snapshot.KindAuto
}

// holders names those of the checkpoints that may hold changes of a step that
// ran across them, or returns "".
func (s *sandbox) holders(ctx context.Context, between []*snapshot.Checkpoint) (string, error) {
	var numbers []string
	for _, c := range between {
		if !onlySaves(c) && c.Kind != snapshot.KindStep {
			continue
		}
		if stands, err := s.stands(ctx, c); err != nil {
			return "", err
		} else if stands {
			numbers = append(numbers, strconv.Itoa(c.Number))
		}
	}
	switch len(numbers) {
	case 0:
		return "", nil
	case 1:
		return "checkpoint " + numbers[0], nil
	}
	return "checkpoints " + strings.Join(numbers, ", "), nil
}

// refuseHalfWritten fails if reversing the step c, which began at from, would put
// a path back to how it was in the middle of the step.
func (s *sandbox) refuseHalfWritten(ctx context.Context, from, parent, c *snapshot.Checkpoint) error {
	paths, err := s.changedInBoth(ctx, from, parent, parent, c)
	if err != nil || len(paths) == 0 {
		return err
	}
	return api.Errorf(api.ErrConflict, "%[1]s changed both before and after checkpoint %[2]d, which was recorded while step %[3]d ran%[4]s\n"+
		"Nothing was changed. \"snapfs diff %[5]d %[3]d\" has all that happened, \"snapfs restore %[5]d PATH\" puts a file back, "+
		"and \"snapfs undo %[3]d\" reverses the later part alone.",
		phrase.Count(len(paths), "path"), parent.Number, c.Number, bullets(quoteAll(paths)), from.Number)
}

// stands reports whether a path that c changed is still not as it was before c.
func (s *sandbox) stands(ctx context.Context, c *snapshot.Checkpoint) (bool, error) {
	parent, err := s.parentOf(c)
	if err != nil {
		return false, err
	}
	paths, err := s.changedInBoth(ctx, parent, c, parent, s.head())
	return len(paths) > 0, err
}

// changedInBoth lists the paths that an undo may touch and that differ both
// between a and b and between c and d.
func (s *sandbox) changedInBoth(ctx context.Context, a, b, c, d *snapshot.Checkpoint) ([]string, error) {
	first, err := s.changedPaths(ctx, a, b)
	if err != nil || len(first) == 0 {
		return nil, err
	}
	second, err := s.changedPaths(ctx, c, d)
	return slices.DeleteFunc(first, func(path string) bool {
		_, found := slices.BinarySearch(second, path)
		return !found || s.inPlace() && inGitDir(path)
	}), err
}

// changedPaths lists, in order, what differs in the workspace and the containers.
func (s *sandbox) changedPaths(ctx context.Context, from, to *snapshot.Checkpoint) (paths []string, err error) {
	changes, err := changeset.Diff(ctx, s.trees, from.Tree, to.Tree, changeset.DiffOptions{NoRenames: true, NoIgnore: true})
	if err != nil {
		return nil, err
	}
	inside, err := s.containerChanges(ctx, from.Containers, to.Containers, nil)
	for _, change := range append(changes, inside...) {
		if paths = append(paths, change.Path); change.OldPath != "" {
			paths = append(paths, change.OldPath)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}
