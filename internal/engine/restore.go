package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Restore puts a state back, whole or at some paths, while mounted.
func (e *Engine) Restore(ctx context.Context, req api.RestoreRequest) (api.Outcome, error) {
	return changing(ctx, e, "restore", req.Target, func(ctx context.Context, s *sandbox) (out api.Outcome, err error) {
		if err := cmp.Or(api.RefuseEmpty(req.Paths), checkHunks(s, req.Hunks)); err != nil {
			return out, err
		}
		if len(req.Hunks) > 0 && req.Rev != history.BaseRev {
			return out, api.Errorf(api.ErrInvalid, "hunks are parts of what is uncommitted, so they go only with the revision \"base\"")
		}
		rev, err := s.history.Revision(req.Rev)
		if err != nil {
			return out, err
		}
		paths, err := s.paths.allOrInContainers(req.Cwd, req.Paths)
		if err != nil {
			return out, err
		}
		whole := len(paths)+len(req.Hunks) == 0
		if s.rec.InPlace() && !req.Force && (whole || slices.Contains(paths, "")) {
			return out, api.Errorf(api.ErrNeedsForce, "%s has no isolation, so this would rewind your real files in %s\n"+
				"Name the paths to restore, or use --force.", s.name, phrase.Quote(s.rec.Source()))
		}
		r := restoring{s: s, rev: rev, hunks: req.Hunks, message: restoreMessage(req, paths)}
		var t record.Transition
		if whole {
			t, err = r.whole(ctx)
		} else {
			t, err = r.some(ctx, paths)
		}
		if err != nil {
			return out, err
		}

		// The restore is done. What follows only comments on it, and cannot fail it.
		out = s.outcome(t)
		if rewound, _ := changeset.GitRewound(ctx, s.rec.Trees, t.Before.Tree, t.Tree); rewound {
			notify.Notef(ctx, "git's branches and index went back too; \"snapfs restore %d\" returns to where they were", t.Before.Number)
		}
		if req.Changes {
			if out.Diff, err = s.diff(ctx, api.DiffRequest{Of: strconv.Itoa(t.After.Number)}); err != nil {
				notify.Notef(ctx, "cannot list what the restore changed: %v", err)
			}
		}
		if req.Summary {
			out.Summary = s.history.Summary(ctx, t.After)
		}
		return out, nil
	})
}

func restoreMessage(req api.RestoreRequest, paths []string) string {
	message := strings.Join(append([]string{"restore", req.Rev}, phrase.QuoteAll(paths)...), " ")
	if len(req.Hunks) == 0 {
		return message
	}
	dropped := "drop " + phrase.Count(len(req.Hunks), "hunk")
	if len(paths) == 0 {
		return dropped
	}
	return message + ", and " + dropped
}

// restoring is one restore.
type restoring struct {
	s       *sandbox
	rev     history.Revision
	message string
	// hunks are the ids of those to drop.
	hunks []string
	// undoes is the number of the step that it rolls back, if it does.
	undoes int
}

func (r restoring) label(c *snapshot.Checkpoint) { c.Message, c.Undoes = r.message, r.undoes }

func (r restoring) whole(ctx context.Context) (record.Transition, error) {
	s, rev := r.s, r.rev
	if s.work.Can().SelfManaged {
		return s.work.Delegate().Restore(ctx, rev.Checkpoint, r.label)
	}
	plan := func(c *snapshot.Checkpoint) (err error) {
		r.label(c)
		c.Tree, c.Conflicts, c.Containers = rev.Tree, rev.Conflicts, containers.Restored(c.Containers, rev.Containers)
		c.Base, err = s.history.BaseAfterRestore(ctx, c, rev)
		return err
	}
	s.work.WalkNext("a whole restore")
	endProcesses := rev.Checkpoint == nil // Only a rollback ends those in containers.
	t, err := s.containers.Rewrite(ctx, snapshot.KindRestore, endProcesses, plan, s.rewrite)
	if err != nil {
		return t, err
	}
	return t, s.containers.Revive(ctx)
}

func (r restoring) some(ctx context.Context, paths []string) (record.Transition, error) {
	s := r.s
	if err := s.work.RequireHistory("restore by path"); err != nil {
		return record.Transition{}, err
	}
	paths, inside := containers.SplitPaths(paths)
	plan := func(c *snapshot.Checkpoint) (err error) {
		r.label(c)
		if len(r.hunks) > 0 {
			left, err := s.rec.Merger().WithoutHunks(ctx, c.Base, c.Tree, r.hunks)
			if err != nil {
				return explainHunks(err)
			}
			c.Tree = left.Tree
		}
		c.Containers, err = containers.RestoredPaths(ctx, s.rec.Merger(), c.Containers, r.rev.Containers, inside)
		if err != nil || len(paths) == 0 {
			return err
		}
		return r.planFiles(ctx, c, paths)
	}
	return s.containers.Rewrite(ctx, snapshot.KindRestore, false, plan, s.rewrite)
}

// planFiles restores some paths of the workspace in the draft c.
func (r restoring) planFiles(ctx context.Context, c *snapshot.Checkpoint, named []string) error {
	m := r.s.rec.Merger()
	// A database's journals go with it, and the base and the conflicts must follow.
	paths, err := m.WithCompanions(named, c.Tree, r.rev.Tree)
	if err != nil {
		return err
	}
	present := changeset.Sides{Base: c.Base, Sandbox: c.Tree}
	if c.Tree, err = m.RestorePaths(ctx, c.Tree, r.rev.Tree, named); err != nil {
		return err
	}
	base, err := r.s.history.BaseAfterRestore(ctx, c, r.rev)
	if err != nil {
		return err
	}
	if base != c.Base {
		if c.Base, err = m.RestoreBase(ctx, present, changeset.Sides{Base: base, Sandbox: r.rev.Tree}, paths); err != nil {
			return err
		}
	}
	c.Conflicts = append(
		history.FilterConflicts(c.Conflicts, func(path string) bool { return !withinAny(path, paths) }),
		history.FilterConflicts(r.rev.Conflicts, func(path string) bool { return withinAny(path, paths) })...)
	return nil
}
