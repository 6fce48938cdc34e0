package engine

import (
	"cmp"
	"context"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Commit merges a sandbox's changes into its source: all of them or none.
func (e *Engine) Commit(ctx context.Context, req api.CommitRequest) (api.Outcome, error) {
	return changing(ctx, e, "commit", req.Target, func(ctx context.Context, s *sandbox) (out api.Outcome, err error) {
		if err := cmp.Or(api.RefuseEmpty(req.Paths), checkHunks(s, req.Hunks)); err != nil {
			return out, err
		}
		if req.Branch != nil && len(req.Hunks) > 0 {
			return out, api.Errorf(api.ErrInvalid, "a branch gets all of the work, and not some hunks\nDrop the others first, with \"snapfs rollback -p\".")
		}
		if req.Branch != nil {
			return s.commitToBranch(ctx, req)
		}
		if req.Message != "" {
			return out, api.Errorf(api.ErrInvalid, "a message is for the git commit on a branch\nName one with --branch, or leave the message out.")
		}
		if s.work.Can().SelfManaged {
			if len(req.Paths) > 0 || req.Force {
				return out, s.work.RequireHistory("commit by path or by force")
			}
			t, changes, err := s.work.Delegate().Commit(ctx, req.DryRun)
			out = s.outcome(t)
			out.Changes = changes
			return out, err
		}
		if err := s.work.RequireDirectory(); err != nil {
			return out, err
		}
		if err := s.containers.FetchResults(ctx); err != nil {
			return out, err
		}
		c := committing{s: s, req: req}
		if c.paths, err = s.paths.all(req.Cwd, req.Paths); err != nil {
			return out, err
		}
		err = s.changeSource(ctx, func(source *realdir.Locked, present snapshot.Entry) (err error) {
			out, err = c.attempt(ctx, source, present)
			return err
		})
		return out, err
	})
}

// committing is one commit. Without paths or hunks it is of all changes.
type committing struct {
	s     *sandbox
	req   api.CommitRequest
	paths []string
}

// attempt plans the commit against the source as it is now, and lands it.
func (m committing) attempt(ctx context.Context, source *realdir.Locked, present snapshot.Entry) (out api.Outcome, err error) {
	s, head := m.s, m.s.rec.Head()
	c := record.Next(head, snapshot.KindCommit, present)
	notes, err := m.plan(ctx, source, &c)
	if err != nil {
		return out, err
	}
	diff, err := s.history.List(ctx, c.Source.Before, c.Source.After)
	if err != nil {
		return out, err
	}
	baseMoves, err := changeset.Differs(ctx, s.rec.Trees, head.Base, c.Base, nil)
	if err != nil {
		return out, err
	}
	var t record.Transition
	if !m.req.DryRun && (baseMoves || len(diff.Changes) > 0 || len(c.Conflicts) < len(head.Conflicts)) {
		if t, err = s.land(ctx, source, c); err != nil {
			return out, err
		}
	}
	notify.All(ctx, notes)
	if !s.rec.InPlace() {
		s.noteReturning(ctx, c.Source.Before, c.Source.After, "and that this commit brings back")
	}
	s.warnOfOwnPath(ctx, c.Source.Before, c.Source.After)
	out = s.outcome(t)
	out.Diff = diff
	return out, nil
}

// plan gives the draft c its change to the source, its new base and the conflicts that remain.
func (m committing) plan(ctx context.Context, locked *realdir.Locked, c *snapshot.Checkpoint) (notes []string, err error) {
	s, paths := m.s, m.paths
	// A mistyped path would silently select nothing.
	if unknown := s.history.Lacking(c.Base, s.history.Lacking(c.Tree, paths)); len(unknown) > 0 {
		return nil, api.Errorf(api.ErrNotFound, "the sandbox %s has no %s\n\"snapfs diff --name-status\" lists what changed.",
			s.name, phrase.Quote(unknown[0]))
	}
	unlocked, err := gitstate.WithoutLocks(s.rec.Trees, c.Tree, c.Base)
	if err != nil {
		return nil, err
	}
	chosen, err := selectChanges(ctx, s.rec.Merger(), c.Base, unlocked, paths, m.req.Hunks)
	if err != nil {
		return nil, err
	}
	// A commit below a path in conflict, or of a part of it, would decide that conflict too.
	if err := s.history.RefuseUnresolved(ctx, history.FilterConflicts(c.Conflicts, chosen.touches), c.Tree, m.req.Force); err != nil {
		return nil, err
	}
	sides := changeset.Sides{Base: c.Base, Sandbox: chosen.tree, Source: chosen.tree}
	if !s.rec.InPlace() {
		if sides.Source, err = s.importLocked(ctx, locked); err != nil {
			return nil, err
		}
	}
	merged, err := s.rec.Merger().Commit(ctx, sides, changeset.CommitOptions{Paths: chosen.mergePaths, Force: m.req.Force})
	if err != nil {
		return nil, err
	}
	if n := len(merged.Conflicts); n > 0 {
		wayOut, err := s.wayOutOfConflict(sides, merged.Conflicts)
		if err != nil {
			return nil, err
		}
		return nil, history.ConflictError(merged.Conflicts,
			phrase.Count(n, "path")+" changed in both the sandbox and "+phrase.Quote(s.rec.Source()), wayOut)
	}
	if err := locked.CheckLanding(merged.Tree); err != nil {
		return nil, err
	}
	c.Source = &snapshot.SourceChange{Before: sides.Source, After: merged.Tree}
	if s.rec.InPlace() {
		// The changes are in the source already, and a commit only accepts them.
		c.Source = &snapshot.SourceChange{Before: c.Base, After: merged.Base}
	}
	c.Base = merged.Base
	c.Conflicts = history.FilterConflicts(c.Conflicts, func(path string) bool { return !chosen.lands(path) })
	return merged.Notes, nil
}
