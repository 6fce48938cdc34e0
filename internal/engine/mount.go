package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Mount brings a sandbox back as it was left. One that is mounted stays so.
func (e *Engine) Mount(ctx context.Context, req api.MountRequest) (api.Sandbox, error) {
	return changing(ctx, e, "mount", req.Target, func(ctx context.Context, s *sandbox) (none api.Sandbox, err error) {
		path, err := e.sandboxes.wantedDir(req.Cwd, req.Dir, s.rec.Source())
		if err != nil {
			return none, err
		}
		path = cmp.Or(path, s.rec.Path())
		old, moves := s.rec.State().Setup, path != s.rec.Path()
		switch {
		case moves && !s.work.IsMount():
			return none, api.Errorf(api.ErrUnsupported, "a sandbox of the strategy %s cannot move\nLeave out DIR, or make a fork there.", old.Strategy)
		case req.MaxSize > 0 && !s.work.Can().InStore:
			return none, errNoQuota()
		case s.work.IsMounted() && (moves || req.AllowOther && !old.AllowOther):
			return none, api.Errorf(api.ErrBusy, "%s is already mounted at %s\nRun \"snapfs unmount -s %[1]s\" first.",
				s.name, phrase.Quote(s.rec.Path()))
		}
		err = s.rec.Update(func(st *record.State) {
			st.AllowOther = st.AllowOther || req.AllowOther
			if req.MaxSize != 0 {
				st.MaxSize = max(req.MaxSize, 0)
			}
		})
		if err != nil {
			return none, err
		}
		if err := s.work.Mount(ctx, path); err != nil {
			// A setting that this machine refuses must not stick.
			return none, errors.Join(err, s.rec.Update(func(st *record.State) { st.Setup = old }))
		}
		return s.describe(), nil
	})
}

// Unmount saves a sandbox and takes it out of sight.
func (e *Engine) Unmount(ctx context.Context, req api.UnmountRequest) (api.Sandbox, error) {
	return changing(ctx, e, "unmount", req.Target, func(ctx context.Context, s *sandbox) (none api.Sandbox, err error) {
		if err := errors.Join(e.steps.AbandonCalls(ctx, s.rec), e.steps.RefuseIfInUse(s.rec, req.Force)); err != nil {
			return none, err
		}
		// While the sandbox cannot be saved, its mount is the only way to its data.
		if _, err := s.work.Present(ctx); err != nil {
			return none, err
		}
		if err := e.store.Sync(); err != nil {
			return none, err
		}
		err = s.unmount(context.WithoutCancel(ctx))
		s.work.NoteStrays(ctx)
		return s.describe(), err
	})
}

// unmount first stops the containers that have the mount bound.
func (s *sandbox) unmount(ctx context.Context) error {
	s.containers.HaltBound(ctx)
	return s.work.Unmount(ctx)
}
