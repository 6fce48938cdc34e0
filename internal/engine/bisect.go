package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/bisect"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Bisect says where to run a command next, or names the first checkpoint at which it fails.
func (e *Engine) Bisect(ctx context.Context, req api.BisectRequest) (api.Bisection, error) {
	return reading(ctx, e, "bisect", req.Target, func(ctx context.Context, s *sandbox) (api.Bisection, error) {
		if err := s.work.RequireHistory("bisect"); err != nil {
			return api.Bisection{}, err
		}
		states, err := statesToBisect(ctx, s, req)
		if err != nil {
			return api.Bisection{}, err
		}
		decision, err := bisect.Decide(states, req.Runs)
		if err != nil || !decision.Found {
			return api.Bisection{Next: decision.Rev(), Left: decision.Left}, err
		}
		if decision.Number == bisect.Present {
			return api.Bisection{}, api.Errorf(api.ErrFailed, "the command passes at the newest checkpoint, and fails with the changes that none holds yet\n"+
				"\"snapfs diff %d\" shows them.", s.rec.Head().Number)
		}
		c, err := s.history.At(decision.Rev())
		if err != nil {
			return api.Bisection{}, err
		}
		first := s.history.Describe(c)
		first.Summary = s.history.Summary(ctx, c)
		return api.Bisection{First: &first, Left: decision.Left}, nil
	})
}

// statesToBisect lists the good state, and each later one up to the bad state that
// differs from the one before. The others cannot be the first to fail.
func statesToBisect(ctx context.Context, s *sandbox, req api.BisectRequest) ([]bisect.State, error) {
	good, err := s.history.At(cmp.Or(req.Good, "0"))
	if err != nil {
		return nil, err
	}
	bad := s.rec.Head()
	if req.Bad != "" {
		if bad, err = s.history.At(req.Bad); err != nil {
			return nil, err
		}
		if bad.Number <= good.Number {
			return nil, api.Errorf(api.ErrInvalid, "the good checkpoint, %d, must come before the bad one, %d", good.Number, bad.Number)
		}
	}
	later, err := s.rec.Between(good, bad)
	if err != nil {
		return nil, err
	}
	isPruned := s.rec.State().IsPruned
	dir, _ := s.paths.inside(string(req.Cwd))
	var states []bisect.State
	var previous *snapshot.Checkpoint
	for _, c := range slices.Concat([]*snapshot.Checkpoint{good}, later) {
		// A checkpoint that gc spared may hold the files of one that it gave up.
		if previous == nil || !sameFiles(previous, c) || isPruned(previous) && !isPruned(c) {
			state := bisect.State{Number: c.Number, Unusable: isPruned(c)}
			if !state.Unusable {
				if state.Unusable, err = lacksDir(s.rec.Trees, c.Tree, dir); err != nil {
					return nil, err
				}
			}
			states = append(states, state)
		}
		previous = c
	}
	if req.Bad != "" {
		return states, nil
	}
	// The first run settles whether the present counts, whatever happens in the sandbox afterwards.
	withPresent := slices.ContainsFunc(req.Runs, func(run api.BisectRun) bool { return run.At == "" })
	if len(req.Runs) == 0 {
		withPresent, err = hasUnsaved(ctx, s, bad)
	}
	if withPresent {
		states = append(states, bisect.State{Number: bisect.Present})
	}
	return states, err
}

// lacksDir reports whether a command certainly cannot enter dir in a fork of tree. It
// may be able to through a symlink, or in a directory that the tree leaves out.
func lacksDir(trees *snapshot.Store, tree snapshot.Entry, dir string) (_ bool, err error) {
	if dir == "" {
		return false, nil
	}
	for name := range strings.SplitSeq(dir, "/") {
		if tree, err = trees.Lookup(tree, name); err != nil {
			return false, err
		}
		if !tree.IsDir() {
			return tree.Type != snapshot.TypeSymlink && tree.Type != snapshot.TypeOpaque, nil
		}
	}
	return false, nil
}

func sameFiles(a, b *snapshot.Checkpoint) bool {
	return a.Tree.Content == b.Tree.Content && slices.Equal(snapshot.ContainerTrees(a.Containers), snapshot.ContainerTrees(b.Containers))
}

// hasUnsaved reports whether the sandbox or one of its containers has changed since head.
func hasUnsaved(ctx context.Context, s *sandbox, head *snapshot.Checkpoint) (bool, error) {
	states, err := s.containersAt(ctx, "")
	if err != nil {
		return false, err
	}
	if keys, err := containers.Differing(s.rec.Trees, head.Containers, states); err != nil || len(keys) > 0 {
		return len(keys) > 0, err
	}
	present, err := s.work.Present(ctx)
	if err != nil {
		return false, err
	}
	return changeset.Differs(ctx, s.rec.Trees, head.Tree, present, nil)
}
