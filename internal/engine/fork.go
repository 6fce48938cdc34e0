package engine

import (
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// Fork makes a sandbox from a state of another.
func (e *Engine) Fork(ctx context.Context, req api.ForkRequest) (api.Sandbox, error) {
	return reading(ctx, e, "fork", req.Target, func(ctx context.Context, parent *sandbox) (api.Sandbox, error) {
		if err := errors.Join(names.Check("sandbox", req.Name), parent.ownsState("fork")); err != nil {
			return api.Sandbox{}, err
		}
		r := resource{setup: parent.now().setup}
		if parent.inPlace() {
			r.Strategy = strategy.Snapshot
			notify.Notef(ctx, "%s has no isolation; its fork has, by the strategy %s", parent.name, r.Strategy)
		}
		s, err := e.establish(ctx, req.Name, req.Cwd, req.Dir, r, func() (origin, error) {
			return parent.forkPoint(ctx, req.At)
		})
		if err != nil {
			return api.Sandbox{}, err
		}
		return s.describe(), nil
	})
}

func (s *sandbox) forkPoint(ctx context.Context, rev string) (origin, error) {
	// The lock keeps a commit or an update from coming between tree and base.
	if err := s.begin(ctx); err != nil {
		return origin{}, err
	}
	defer s.unlock()
	var containers []snapshot.Container
	var err error
	if rev == "" {
		if containers, err = s.containersNow(ctx, survey{}); err != nil {
			return origin{}, err
		}
	}
	at, err := s.revisionOrPresent(ctx, rev)
	if err != nil {
		return origin{}, err
	}
	if at.base, err = s.baseOfFork(ctx, at); err != nil {
		return origin{}, err
	}
	if at.tree, err = gitstate.WithoutLocks(s.trees, at.tree, at.base); err != nil {
		return origin{}, err
	}
	message := "fork of " + s.name
	if rev != "" {
		message += " at " + rev
	}
	first := snapshot.Checkpoint{Message: message, Tree: at.tree, Base: at.base, Conflicts: at.conflicts}
	if first.Containers = containers; rev != "" {
		first.Containers = s.containersOfFork(at)
	}
	return origin{first: first, lastIno: s.lastIno.Load(), exact: true}, nil
}
