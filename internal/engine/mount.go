package engine

import (
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

// Mount brings a sandbox back as it was left. One that is mounted stays so.
func (e *Engine) Mount(ctx context.Context, req api.MountRequest) (api.Sandbox, error) {
	return changing(ctx, e, "mount", req.Target, func(ctx context.Context, s *sandbox) (api.Sandbox, error) {
		path, err := e.wantedDir(req.Cwd, req.Dir, s.source())
		if err != nil {
			return api.Sandbox{}, err
		}
		if path == "" {
			path = s.path()
		}
		if path != s.path() && !s.space.isMount() {
			return api.Sandbox{}, api.Errorf(api.ErrUnsupported, "a sandbox of the strategy %s cannot move\nLeave out DIR, or make a fork there.", s.now().Strategy)
		}
		if req.MaxSize > 0 && s.now().Strategy != strategy.Snapshot {
			return api.Sandbox{}, errNoAllowance()
		}
		if s.isMounted() && (path != s.path() || req.AllowOther && !s.now().AllowOther) {
			return api.Sandbox{}, api.Errorf(api.ErrBusy, "%s is already mounted at %s\nRun \"snapfs unmount -s %[1]s\" first.",
				s.name, phrase.Quote(s.path()))
		}
		old := s.now().setup
		err = s.amend(func(st *state) {
			st.AllowOther = st.AllowOther || req.AllowOther
			if req.MaxSize != 0 {
				st.MaxSize = max(req.MaxSize, 0)
			}
		})
		if err == nil {
			if err = s.mountAt(ctx, path); err != nil {
				// A setting that this machine refuses must not stick.
				err = errors.Join(err, s.amend(func(st *state) { st.setup = old }))
			}
		}
		return s.describe(), err
	})
}

// mountAt makes sure that the sandbox is usable.
func (s *sandbox) mountAt(ctx context.Context, path string) error {
	if d, ok := s.space.(*dirSpace); ok {
		if err := d.reach(ctx); err != nil {
			return err
		}
	}
	if s.space.attached() {
		s.noteStrays(ctx)
		return nil
	}
	if !s.space.isMount() {
		if err := s.space.attach(ctx); err != nil {
			return err
		}
		return s.amend(func(st *state) { st.Mounted = true })
	}
	c, err := s.e.claimPath(s.name, path)
	if err != nil {
		return err
	}
	defer s.e.release(c)
	if err := fusefs.ClearDead(path); err != nil {
		return err
	}
	if err = s.attachAt(ctx, path); err == nil {
		s.setProblem("", nil)
		s.noteStrays(ctx)
	}
	return err
}

func (s *sandbox) attachAt(ctx context.Context, path string) error {
	old := s.now().record
	moved := path != string(old.Path)
	var where place
	var err error
	if moved {
		where, err = place{Path: api.Text(path)}.TakeEmpty()
		s.covered.Store(nil)
	} else {
		where, err = s.takeMountPoint(ctx)
	}
	if err != nil {
		return err
	}
	// Recorded first, so that a crash leaves no mount that nobody knows of.
	if !old.Mounted || where != old.place {
		if err := s.amend(func(st *state) { st.place, st.Mounted = where, true }); err != nil {
			return err
		}
	}
	if err := s.space.attach(ctx); err != nil {
		if moved {
			where.Vacate()
		}
		return errors.Join(err, s.amend(func(st *state) { st.place, st.Mounted = old.place, old.Mounted }))
	}
	if moved {
		vacate(ctx, old.place)
	}
	return nil
}

// Unmount saves a sandbox and takes it out of sight.
func (e *Engine) Unmount(ctx context.Context, req api.UnmountRequest) (api.Sandbox, error) {
	return changing(ctx, e, "unmount", req.Target, func(ctx context.Context, s *sandbox) (api.Sandbox, error) {
		err := errors.Join(s.giveUpCalls(ctx), s.refuseIfInUse(req.Force))
		if err == nil {
			// While it cannot be saved, the mount is the only way to the data.
			err = s.flush(ctx)
		}
		if err == nil {
			err = s.unmount(context.WithoutCancel(ctx))
			s.noteStrays(ctx)
		}
		return s.describe(), err
	})
}

func (s *sandbox) unmount(ctx context.Context) error {
	s.haltBound(ctx)
	var saveErr, detachErr error
	if d := s.layered(); d != nil {
		// An overlay is read through its mount. A failure loses nothing, since the layers stay.
		saveErr = d.saveLayers(ctx)
		detachErr = d.detach(ctx)
	} else {
		detachErr = s.space.detach(ctx)
		_, saveErr = s.present(ctx)
	}
	if saveErr != nil {
		return errors.Join(detachErr, saveErr)
	}
	return errors.Join(detachErr, s.amend(func(st *state) { st.Mounted = detachErr != nil }))
}
