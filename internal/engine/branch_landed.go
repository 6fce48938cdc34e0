package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitbranch"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// notOnBranches returns those of the uncommitted paths whose work is on no branch
// of the source. It looks at the source as it is now, so the work of a branch that
// was deleted or reset counts again, unless another branch has merged it.
func (s *sandbox) notOnBranches(ctx context.Context, paths []string) ([]string, error) {
	written := s.rec.State().Branches
	if len(paths) == 0 || len(written) == 0 {
		return paths, nil
	}
	present, err := s.work.Present(ctx)
	if err != nil {
		return nil, err
	}
	source, err := s.importSource(notify.Silenced(ctx))
	if err != nil {
		return nil, err
	}
	branches, err := gitbranch.BranchesOf(s.rec.Trees, source)
	if err != nil {
		return nil, err
	}
	for _, b := range slices.Backward(written) {
		if b.Checkpoint > s.rec.Head().Number || !branches.Hold(b.Commit) {
			continue
		}
		if paths, err = s.notOnBranch(ctx, branches, b, present, paths); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// notOnBranch returns those of paths that b left out, or that have changed since.
func (s *sandbox) notOnBranch(ctx context.Context, branches *gitbranch.Branches, b record.Branch, present snapshot.Entry, paths []string,
) (rest []string, err error) {
	st, trees := s.rec.State(), s.rec.Trees
	landed, err := trees.Ancestor(st.Head, b.Checkpoint)
	// A pull may have put another checkpoint in its place.
	if err != nil || landed.ID.String() != b.CheckpointID {
		return paths, err
	}
	holds := func(path string) (bool, error) {
		overlaps := func(left api.Text) bool {
			return snapshot.Within(path, string(left)) || snapshot.Within(string(left), path)
		}
		if path == "" || slices.ContainsFunc(b.Left, overlaps) {
			return false, nil
		}
		if path == ".git" {
			return branches.HoldGitWork(ctx, st.Head.Base, landed.Tree, present)
		}
		edited, editedErr := changeset.Differs(ctx, trees, landed.Tree, present, []string{path})
		// What was in the base then was not put on the branch.
		rebased, err := changeset.Differs(ctx, trees, landed.Base, st.Head.Base, []string{path})
		return !edited && !rebased, cmp.Or(editedErr, err)
	}
	for _, path := range paths {
		held, err := holds(path)
		if err != nil {
			return nil, err
		}
		if !held {
			rest = append(rest, path)
		}
	}
	return rest, nil
}
