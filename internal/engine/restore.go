package engine

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Restore puts a state back, whole or at some paths, while mounted.
func (e *Engine) Restore(ctx context.Context, req api.RestoreRequest) (api.Outcome, error) {
	return changing(ctx, e, "restore", req.Target, func(ctx context.Context, s *sandbox) (out api.Outcome, err error) {
		if err := api.RefuseEmpty(req.Paths); err != nil {
			return out, err
		}
		rev, err := s.revision(req.Rev)
		if err != nil {
			return out, err
		}
		paths, err := s.anyPaths(req.Cwd, req.Paths)
		if err != nil {
			return out, err
		}
		if s.inPlace() && !req.Force && (len(paths) == 0 || slices.Contains(paths, "")) {
			return out, api.Errorf(api.ErrNeedsForce,
				"%s has no isolation, so this would rewind your real files in %s\nName the paths to restore, or use --force.",
				s.name, phrase.Quote(s.source()))
		}
		var t transition
		message := strings.Join(append([]string{"restore", req.Rev}, quoteAll(paths)...), " ")
		if len(paths) == 0 {
			t, err = s.restoreWhole(ctx, rev, func(c *snapshot.Checkpoint) { c.Message = message })
		} else if err = s.ownsState("restore by path"); err == nil {
			t, err = s.rewriteAll(ctx, snapshot.KindRestore, false, func(c *snapshot.Checkpoint) error {
				c.Message = message
				paths, inside := splitPaths(paths)
				if err := s.restoreContainerPaths(ctx, c, rev, inside); err != nil || len(paths) == 0 {
					return err
				}
				return s.restorePaths(ctx, c, rev, paths)
			})
		}
		if err != nil {
			return out, err
		}
		out = t.outcome()
		// The restore is done; what follows only comments on it.
		if rewound, _ := changeset.GitRewound(ctx, s.trees, t.before.Tree, t.tree); rewound {
			notify.Notef(ctx, "git's branches and index went back too; \"snapfs restore %d\" returns to where they were", t.before.Number)
		}
		if req.Changes {
			if out.Diff, err = s.diff(ctx, api.DiffRequest{Of: strconv.Itoa(t.after.Number)}); err != nil {
				notify.Notef(ctx, "cannot list what the restore changed: %v", err)
			}
		}
		if req.Summary {
			out.Summary = s.summaryOrNote(ctx, t.after)
		}
		return out, nil
	})
}

func (s *sandbox) restoreWhole(ctx context.Context, rev revision, fill func(*snapshot.Checkpoint)) (transition, error) {
	if d := s.delegate(); d != nil {
		return d.rewind(ctx, rev, fill)
	}
	// Only a rollback ends the containers' processes.
	t, err := s.rewriteAll(ctx, snapshot.KindRestore, rev.checkpoint == nil, func(c *snapshot.Checkpoint) (err error) {
		restoreContainers(c, rev)
		fill(c)
		c.Tree, c.Conflicts = rev.tree, rev.conflicts
		c.Base, err = s.restoredBase(ctx, c, rev)
		return err
	})
	if err != nil {
		return t, err
	}
	return t, s.reviveAll(ctx)
}

func (s *sandbox) restorePaths(ctx context.Context, c *snapshot.Checkpoint, rev revision, paths []string) (err error) {
	m, named := s.merger(), paths
	// The base and the conflicts must follow all that the files do.
	if paths, err = m.WithCompanions(named, c.Tree, rev.tree); err != nil {
		return err
	}
	if c.Tree, err = m.RestorePaths(ctx, c.Tree, rev.tree, named); err != nil {
		return err
	}
	base, err := s.restoredBase(ctx, c, rev)
	if err != nil {
		return err
	}
	if base != c.Base {
		if c.Base, err = m.TakePaths(ctx, c.Base, base, paths); err != nil {
			return err
		}
	}
	restored := func(path string) bool { return withinAny(path, paths) }
	c.Conflicts = append(
		filterConflicts(c.Conflicts, func(path string) bool { return !restored(path) }),
		filterConflicts(rev.conflicts, restored)...)
	return nil
}
