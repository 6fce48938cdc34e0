package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Remove deletes a sandbox with its history.
func (e *Engine) Remove(ctx context.Context, req api.RemoveRequest) (api.Sandbox, error) {
	return choosing(ctx, e, "remove the sandbox", req.Target, func(ctx context.Context, s *sandbox) (api.Sandbox, error) {
		if err := s.lock(ctx); err != nil {
			return api.Sandbox{}, err
		}
		defer s.unlock()
		err := s.remove(ctx, req.Force)
		return s.describe(), err
	})
}

func (s *sandbox) remove(ctx context.Context, force bool) error {
	if err := s.giveUpCalls(ctx); err != nil {
		notify.Notef(ctx, "warning: %v", err)
	}
	if err := s.refuseIfInUse(force); err != nil {
		return err
	}
	// Nobody has looked at the files of a sandbox that is half made or half removed.
	s.condemned = force || !s.now().Doomed
	defer func() { s.condemned = false }()
	if s.now().Doomed {
		return s.clearAway(ctx, force)
	}
	if err := s.resume(ctx); err != nil {
		if !force {
			return err
		}
		notify.Notef(ctx, "warning: %v", err)
	}
	check := func() error { return nil }
	if !force && !s.inPlace() { // in place, the changes stay
		check = func() error { return s.refuseIfUncommitted(ctx) }
		// Every file is read before it is deleted, whatever its times say.
		if err := s.e.dropImport(importRef(cacheName(s.path(), s.now().Exclude))); err != nil {
			return err
		}
	}
	if err := check(); err != nil {
		return err
	}
	wasMounted := s.isMounted()
	s.haltBound(ctx)
	if d := s.layered(); d != nil && wasMounted && !force {
		if err := d.saveLayers(ctx); err != nil {
			return err
		}
	}
	if err := s.space.detach(ctx); err != nil {
		return err
	}
	// Again, for what was written between the first look and the unmount.
	err := check()
	if err == nil {
		err = s.destroy(context.WithoutCancel(ctx), force)
	}
	if err != nil && wasMounted && !s.removed && !s.now().Doomed {
		err = errors.Join(err, s.space.attach(context.WithoutCancel(ctx)))
	}
	return err
}

func (s *sandbox) refuseIfUncommitted(ctx context.Context) error {
	if err := cmp.Or(s.unreadable, s.e.store.Doubt()); err != nil {
		return api.Errorf(api.ErrNeedsForce, "%s cannot be read, and may hold uncommitted changes: %w\nRemove it anyway with --force.", s.name, err)
	}
	paths, err := s.uncommitted(ctx)
	if errors.Is(err, api.ErrLost) && s.hasLedger() {
		return nil
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s may hold uncommitted changes, which only --force discards: %w", s.name, err)
	}
	if err != nil || len(paths) == 0 {
		return err
	}
	return api.Errorf(api.ErrNeedsForce, "%s has %s%s\nKeep them with \"snapfs commit\", or discard them with \"snapfs rm --force\".",
		s.name, phrase.Count(len(paths), "uncommitted change"), bullets(quoteAll(paths)))
}

// uncommitted lists what removing the sandbox would lose.
func (s *sandbox) uncommitted(ctx context.Context) (paths []string, err error) {
	if d := s.delegate(); d != nil {
		changes, err := d.diff(ctx)
		for _, c := range changes {
			paths = append(paths, cmp.Or(c.Path, c.Statement))
		}
		return paths, err
	}
	if err := s.fetchResults(ctx); err != nil {
		return nil, err
	}
	present, err := s.present(ctx)
	if err != nil {
		return nil, err
	}
	if d, ok := s.space.(*dirSpace); ok {
		if err := d.refuseIfUnread(present); err != nil {
			return nil, err
		}
	}
	return changeset.Uncommitted(ctx, s.trees, s.head().Base, present)
}

// clearAway deletes a sandbox that is half made or half removed.
func (s *sandbox) clearAway(ctx context.Context, force bool) error {
	if err := s.space.detach(ctx); err != nil {
		return err
	}
	return s.destroy(ctx, force)
}

// destroy deletes a detached sandbox. With force, it forgets one whose
// strategy cannot clear it away.
func (s *sandbox) destroy(ctx context.Context, force bool) error {
	if _, isView := s.space.(*viewSpace); !isView && s.unreadable == nil && !s.now().Doomed {
		// On a full disk, removal is the way to make room.
		if err := s.amend(func(st *state) { st.Doomed = true }); err != nil && !errors.Is(err, syscall.ENOSPC) {
			return err
		}
	}
	if err := s.space.discard(ctx); err != nil {
		if !force {
			return fmt.Errorf("%w\nWith --force the sandbox is forgotten all the same", err)
		}
		notify.Notef(ctx, "warning: parts of %s may be left behind: %v", s.name, err)
	}
	if err := s.forget(ctx); err != nil {
		return err
	}
	s.dropContainers(ctx)
	return nil
}

func (s *sandbox) forget(ctx context.Context) error {
	s.pub.Lock()
	err := s.e.store.DeleteRef(sandboxRefs + s.name)
	s.removed = err == nil
	s.pub.Unlock()
	if err != nil {
		return err
	}
	s.space.close()
	if s.delegate() == nil && !s.inPlace() && s.now().CopiedFrom == "" {
		vacate(ctx, s.now().place)
	}
	s.leaveGarbage()
	s.e.mu.Lock()
	delete(s.e.sandboxes, s.name)
	s.e.mu.Unlock()
	return s.e.store.Sync()
}
