package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// removal says how far the deletion of a sandbox may go.
type removal struct {
	// force forgets the sandbox even if its strategy cannot clear it away.
	force bool
	// allFiles says that the user has just asked for it, and knows what it holds.
	// Otherwise only files that the store has too are deleted.
	allFiles bool
}

// Remove deletes a sandbox with its history. Unlike other calls, it also takes one
// that is unreadable or incomplete.
func (e *Engine) Remove(ctx context.Context, req api.RemoveRequest) (api.Sandbox, error) {
	return pinned(ctx, e, "remove the sandbox", req.Sandbox, func(ctx context.Context, _ *gc.Pin) (api.Sandbox, error) {
		s, err := e.sandboxes.choose(req.Target)
		if err != nil {
			return api.Sandbox{}, err
		}
		if err := s.lock(ctx); err != nil {
			return api.Sandbox{}, err
		}
		defer s.unlock()
		err = s.remove(ctx, req.Force)
		return s.describe(), err
	})
}

func (s *sandbox) remove(ctx context.Context, force bool) error {
	if err := s.e.steps.AbandonCalls(ctx, s.rec); err != nil {
		notify.Notef(ctx, "warning: %v", err)
	}
	if err := s.e.steps.RefuseIfInUse(s.rec, force); err != nil {
		return err
	}
	if s.rec.State().Incomplete {
		// An incomplete sandbox cannot be checked for uncommitted files, so only force deletes those.
		return s.clearAway(ctx, removal{force: force, allFiles: force})
	}
	if err := s.resumeLanding(ctx); err != nil {
		if !force {
			return err
		}
		notify.Notef(ctx, "warning: %v", err)
	}
	check := func() error { return nil }
	if !force && !s.rec.InPlace() { // in place, the changes stay
		check = func() error { return s.refuseIfUncommitted(ctx) }
		// Without its cache, the import reads every file whatever its times say.
		if err := s.e.dirs.DropCache(realdir.CacheRef(s.rec.Path(), s.rec.State().Filter)); err != nil {
			return err
		}
	}
	if err := check(); err != nil {
		return err
	}
	wasMounted := s.work.IsMounted()
	s.containers.HaltBound(ctx)
	if err := s.work.Detach(ctx, wasMounted && !force); err != nil {
		return err
	}
	// Again, for what was written between the first look and the unmount.
	err := check()
	if err == nil {
		err = s.destroy(context.WithoutCancel(ctx), removal{force: force, allFiles: true})
	}
	if err != nil && wasMounted && !s.rec.Gone() && !s.rec.State().Incomplete {
		err = errors.Join(err, s.work.Reattach(context.WithoutCancel(ctx)))
	}
	return err
}

func (s *sandbox) refuseIfUncommitted(ctx context.Context) error {
	if err := cmp.Or(s.unreadable, s.e.store.Doubt()); err != nil {
		return api.Errorf(api.ErrNeedsForce, "%s cannot be read, and may hold uncommitted changes: %w\nRemove it anyway with --force.", s.name, err)
	}
	var paths []string
	var err error
	if !s.work.Can().SelfManaged {
		err = s.containers.FetchResults(ctx)
	}
	if err == nil {
		paths, err = s.work.Uncommitted(ctx)
	}
	if err == nil {
		paths, err = s.notOnBranches(ctx, paths)
	}
	switch {
	case errors.Is(err, api.ErrLost) && s.work.Can().Ledger:
		return nil // Its changes went with its connection.
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("%s may hold uncommitted changes, which only --force discards: %w", s.name, err)
	case err != nil || len(paths) == 0:
		return err
	}
	return api.Errorf(api.ErrNeedsForce, "%s has %s%s\nKeep them with \"snapfs commit\", or discard them with \"snapfs rm --force\".",
		s.name, phrase.Count(len(paths), "uncommitted change"), phrase.Paths(paths))
}

// clearAway deletes a sandbox that is half made or half removed.
func (s *sandbox) clearAway(ctx context.Context, how removal) error {
	if err := s.work.Detach(ctx, false); err != nil {
		return err
	}
	return s.destroy(ctx, how)
}

// destroy deletes a detached sandbox: its workspace, its record, then its containers.
func (s *sandbox) destroy(ctx context.Context, how removal) error {
	if !s.work.Can().Served && s.unreadable == nil && !s.rec.State().Incomplete {
		err := s.rec.Update(func(st *record.State) { st.Incomplete = true })
		if err != nil && !errors.Is(err, syscall.ENOSPC) { // On a full disk, removal is the way to make room.
			return err
		}
	}
	if err := s.work.Discard(ctx, how.allFiles); err != nil {
		if !how.force {
			return fmt.Errorf("%w\nWith --force the sandbox is forgotten all the same", err)
		}
		notify.Notef(ctx, "warning: parts of %s may be left behind: %v", s.name, err)
	}
	if err := s.rec.Delete(); err != nil {
		return err
	}
	if err := s.e.steps.DeletePrompts(s.rec); err != nil {
		notify.Notef(ctx, "warning: the prompts of %s are left behind: %v", s.name, err)
	}
	if err := s.notes.Delete(); err != nil {
		notify.Notef(ctx, "warning: the notes of %s are left behind: %v", s.name, err)
	}
	s.work.Close()
	s.work.Vacate(ctx)
	s.e.gc.NoteRemoved(s.rec)
	s.e.sandboxes.remove(s)
	s.events.Announce(api.EventRemoved)
	if err := s.e.store.Sync(); err != nil {
		return err
	}
	s.containers.Remove(ctx)
	return nil
}
