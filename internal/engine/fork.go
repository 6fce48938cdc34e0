package engine

import (
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// Fork makes a sandbox from a state of another.
func (e *Engine) Fork(ctx context.Context, req api.ForkRequest) (api.Sandbox, error) {
	return reading(ctx, e, "fork", req.Target, func(ctx context.Context, parent *sandbox) (api.Sandbox, error) {
		if err := errors.Join(names.Check("sandbox", req.Name), parent.work.RequireHistory("fork")); err != nil {
			return api.Sandbox{}, err
		}
		b := blueprint{Setup: parent.rec.State().Setup, name: req.Name, cwd: req.Cwd, dir: req.Dir}
		isolation := strategy.Snapshot
		if req.Copy {
			isolation = strategy.CopyOnWrite
			b.Strategy, b.Plugin, b.MaxSize = isolation, nil, 0
		}
		if parent.rec.InPlace() {
			b.Strategy, b.OwnGit = isolation, true
			notify.Notef(ctx, "%s has no isolation; its fork has, by the strategy %s", parent.name, b.Strategy)
		}
		s, err := e.establish(ctx, b, func(home string) (origin, error) {
			from, err := parent.forkPoint(ctx, req.At)
			if err == nil {
				err = parent.adaptGitToFork(ctx, b.Setup, home, &from.first)
			}
			return from, err
		})
		if err != nil {
			return api.Sandbox{}, err
		}
		return s.describe(), nil
	})
}

// forkPoint returns the start of a fork at rev, or with "" at the present state.
func (s *sandbox) forkPoint(ctx context.Context, rev string) (from origin, err error) {
	// The lock keeps a commit or an update from coming between tree and base.
	if err := s.lockForChange(ctx); err != nil {
		return from, err
	}
	defer s.unlock()
	first := snapshot.Checkpoint{Message: "fork of " + s.name}
	var at history.Revision
	if rev == "" {
		// Containers come first, since reading them may bring their results into the workspace.
		if first.Containers, err = s.containers.States(ctx); err != nil {
			return from, err
		}
		at, err = s.outline(ctx, "")
	} else {
		at, err = s.history.Revision(rev)
		first.Message += " at " + rev
		// The fork gets a state of every container, so that it never adopts one of its parent's.
		first.Containers = containers.Restored(s.rec.Head().Containers, at.Containers)
	}
	if err != nil {
		return from, err
	}
	first.Conflicts = at.Conflicts
	if first.Base, err = s.history.BaseOfFork(ctx, at); err != nil {
		return from, err
	}
	first.Tree, err = s.forks.withoutLocks(s.rec.Trees, at.Tree, first.Base)
	return origin{first: first, lastIno: s.rec.LastIno(), exact: true}, err
}
