package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Commit merges a sandbox's changes into its source: all of them or none.
func (e *Engine) Commit(ctx context.Context, req api.CommitRequest) (api.Outcome, error) {
	return changing(ctx, e, "commit", req.Target, func(ctx context.Context, s *sandbox) (out api.Outcome, err error) {
		if err := api.RefuseEmpty(req.Paths); err != nil {
			return out, err
		}
		if d := s.delegate(); d != nil {
			return d.commit(ctx, req)
		}
		if err := s.hasDirectory(); err != nil {
			return out, err
		}
		if err := s.fetchResults(ctx); err != nil {
			return out, err
		}
		paths, err := s.treePaths(req.Cwd, req.Paths)
		if err != nil {
			return out, err
		}
		ctx, release, err := e.holdDir(ctx, s.source())
		if err != nil {
			return out, err
		}
		defer release()
		err = replanning(func() (err error) {
			out, err = s.commitOnce(ctx, paths, req)
			return err
		})
		return out, err
	})
}

// commitOnce plans a commit against the source as it is now, and lands it.
func (s *sandbox) commitOnce(ctx context.Context, paths []string, req api.CommitRequest) (out api.Outcome, err error) {
	c, notes, err := s.planCommit(ctx, paths, req.Force)
	if err != nil {
		return out, err
	}
	diff, err := s.listChanges(ctx, c.Source.Before, c.Source.After)
	if err != nil {
		return out, err
	}
	baseMoves, err := changeset.Differs(ctx, s.trees, s.head().Base, c.Base, nil)
	if err != nil {
		return out, err
	}
	out.Previous = s.head().Number
	if !req.DryRun && (baseMoves || len(diff.Changes) > 0 || len(c.Conflicts) < len(s.head().Conflicts)) {
		if out, err = s.changeSource(ctx, c); err != nil {
			return out, err
		}
	}
	noteAll(ctx, notes)
	out.Diff = diff
	return out, nil
}

// planCommit drafts a commit's checkpoint.
func (s *sandbox) planCommit(ctx context.Context, paths []string, force bool) (c snapshot.Checkpoint, notes []string, err error) {
	present, err := s.present(ctx)
	if err != nil {
		return c, nil, err
	}
	c = following(s.head(), snapshot.KindCommit, present)
	if err := s.requireKnown(paths, present, c.Base); err != nil {
		return c, nil, err
	}
	if slices.Contains(paths, "") {
		paths = nil
	}
	named, err := s.merger().WithCompanions(paths, present, c.Base)
	if err != nil {
		return c, nil, err
	}
	chosen := func(path string) bool { return len(paths) == 0 || withinAny(path, named) }
	// A commit below a path in conflict would decide that conflict too.
	touched := func(path string) bool {
		return chosen(path) || slices.ContainsFunc(paths, func(p string) bool { return snapshot.Within(p, path) })
	}
	if err := s.refuseUnresolved(ctx, filterConflicts(c.Conflicts, touched), present, force); err != nil {
		return c, nil, err
	}
	source := present
	if !s.inPlace() {
		if source, err = s.importSource(ctx); err != nil {
			return c, nil, err
		}
	}
	unlocked, err := gitstate.WithoutLocks(s.trees, present, c.Base)
	if err != nil {
		return c, nil, err
	}
	merged, err := s.merger().Commit(ctx, changeset.Sides{Base: c.Base, Sandbox: unlocked, Source: source},
		changeset.CommitOptions{Paths: paths, Force: force})
	if err != nil {
		return c, nil, err
	}
	if len(merged.Conflicts) > 0 {
		return c, nil, conflictError(
			fmt.Sprintf("%s changed in both the sandbox and %s", phrase.Count(len(merged.Conflicts), "path"), phrase.Quote(s.source())),
			merged.Conflicts, `Run "snapfs update" to merge them in the sandbox, then commit again.`)
	}
	c.Source = &snapshot.SourceChange{Before: source, After: merged.Tree}
	if s.inPlace() {
		// The changes are in the source already, and a commit only accepts them.
		c.Source = &snapshot.SourceChange{Before: c.Base, After: merged.Base}
	}
	c.Base = merged.Base
	c.Conflicts = filterConflicts(c.Conflicts, func(path string) bool { return !chosen(path) })
	return c, merged.Notes, nil
}

// requireKnown catches a mistyped path, which would silently select nothing.
func (s *sandbox) requireKnown(paths []string, trees ...snapshot.Entry) error {
	for _, path := range paths {
		known := false
		for _, tree := range trees {
			e, err := s.trees.Find(tree, path)
			if err != nil {
				return err
			}
			known = known || e.Visible()
		}
		if !known {
			return api.Errorf(api.ErrNotFound, "the sandbox %s has no %s\n\"snapfs diff --name-status\" lists what changed.", s.name, phrase.Quote(path))
		}
	}
	return nil
}

// changeSource lands c.Source in the source and records c, whose Tree is the
// sandbox's present one.
func (s *sandbox) changeSource(ctx context.Context, c snapshot.Checkpoint) (out api.Outcome, err error) {
	if err := s.requireSound(ctx, c.Source.Before, c.Source.After); err != nil {
		return out, err
	}
	var t transition
	if t.before, err = s.holding(ctx, s.head(), c.Tree, string(c.Kind)); err != nil {
		return out, err
	}
	c.Time = time.Now()
	if t.after, err = s.trees.Append(t.before, c); err != nil {
		return out, err
	}
	if s.inPlace() {
		err = s.amend(func(st *state) { st.head = t.after })
	} else {
		err = s.land(ctx, landing{Dir: s.now().Source, From: c.Source.Before, To: c.Source.After}, t.after)
	}
	if err != nil {
		return out, err
	}
	return t.outcome(), nil
}
