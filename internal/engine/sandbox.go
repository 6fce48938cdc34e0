package engine

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/events"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/notes"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/stale"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// sandbox is one named view of a source: its parts, and the lock that lets one
// call at a time change it.
type sandbox struct {
	e    *Engine
	name string
	// unreadable is why its record could not be loaded. It can then only be removed.
	unreadable error
	// tagsErr is why some of its later tags could not be loaded.
	tagsErr error

	rec        *record.Handle
	work       *workspace.Workspace
	history    *history.History
	containers *containers.Set
	notes      *notes.Book
	events     *events.Source
	quota      *gc.Quota
	paths      treePaths
	staleness  stale.Hint
	previews   previews
	forks      forkScan
	// checked is set in a trial that holds the result of a commit.
	checked atomic.Pointer[checkedCommit]

	// op is held, by sending, through each call that changes the history, the
	// source or the mount. It is a channel so that waiting can be cancelled.
	op chan struct{}
}

func (s *sandbox) lock(ctx context.Context) error {
	select {
	case s.op <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.rec.Gone() {
		s.unlock()
		return api.Errorf(api.ErrNotFound, "the sandbox %s has been removed", s.name)
	}
	return nil
}

func (s *sandbox) unlock() { <-s.op }

// lockForChange is lock for a call that builds on the history. It first completes
// a landing that was interrupted, since that still has a checkpoint to add.
func (s *sandbox) lockForChange(ctx context.Context) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	err := s.resumeLanding(ctx)
	if err != nil {
		s.unlock()
	}
	return err
}

func (s *sandbox) resumeLanding(ctx context.Context) error {
	landing := s.rec.State().Landing
	if landing == nil {
		return nil
	}
	// Mounting makes sure that the directory at the sandbox's path is really its own.
	if string(landing.Dir) == s.rec.Path() && !s.rec.InPlace() {
		if err := s.work.Mount(ctx, s.rec.Path()); err != nil {
			return err
		}
	}
	if err := s.e.dirs.Resume(ctx, s.rec); err != nil {
		return err
	}
	s.work.SetProblem("", nil)
	return nil
}

// needsOwner reports whether the sandbox would suffer if this process left: it
// has a mount, or state such as a transaction that lives only here.
func (s *sandbox) needsOwner() bool {
	return s.work.IsMounted() || s.work.Can().Ledger && s.unreadable == nil && s.work.Loss() == nil
}

func (s *sandbox) describe() api.Sandbox {
	st := s.rec.State()
	out := api.Sandbox{
		Name: s.name, ID: s.rec.ID(), Source: st.Source, Path: st.Path, Strategy: st.Strategy, Type: st.Type,
		Created: st.Created, ResourceID: st.ResourceID, Mounted: s.work.Attached(),
		Problem: advice.Scope{Store: s.e.advisedStore, Sandbox: s.name}.Complete(s.work.Problem()),
	}
	if st.Head != nil {
		out.Head = st.Head.Number
	}
	return out
}

// shutDown leaves the sandbox saved and unmounted, when the engine closes.
func (s *sandbox) shutDown() error {
	ctx := context.Background()
	if s.unreadable != nil || s.lock(ctx) != nil {
		return nil
	}
	defer s.unlock()
	if s.rec.State().Trial {
		return discardTrial(ctx, s)
	}
	defer s.work.Close()
	err := s.e.steps.AbandonAll(ctx, s.rec)
	if s.work.IsMounted() {
		err = errors.Join(err, s.unmount(ctx))
	}
	return err
}

// importSource returns the sandbox's source as it is now.
func (s *sandbox) importSource(ctx context.Context) (snapshot.Entry, error) {
	source, err := s.lockSource(ctx)
	if err != nil {
		return snapshot.Entry{}, err
	}
	defer source.Unlock()
	return s.importLocked(ctx, source)
}

// lockSource keeps other imports and landings out of the source. The caller must
// not read the workspace meanwhile, whose directory may lie in it.
func (s *sandbox) lockSource(ctx context.Context) (*realdir.Locked, error) {
	return s.e.dirs.LockSource(ctx, s.rec.State().Setup, s.rec.Path())
}

func (s *sandbox) importLocked(ctx context.Context, source *realdir.Locked) (snapshot.Entry, error) {
	if s.rec.Source() == "" {
		return snapshot.Entry{}, api.Errorf(api.ErrUnsupported, "%s came from a remote, and has no source on this machine\n"+
			"Give it one with \"snapfs pull URL NAME --source DIR\", or take its files out with \"snapfs export\".", s.name)
	}
	tree, err := source.Import(ctx, s.rec.State().Filter)
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.ErrNotFound, "the source %s is gone\nPut it back, or take the sandbox's files out with \"snapfs export\".",
			phrase.Quote(s.rec.Source()))
	}
	return tree, err
}

// outline resolves a revision whose files are only to be listed. "" is the present.
func (s *sandbox) outline(ctx context.Context, rev string) (history.Revision, error) {
	if rev != "" {
		return s.history.Outline(rev)
	}
	tree, err := s.work.Present(ctx)
	head := s.rec.Head()
	return history.Revision{Tree: tree, Base: head.Base, Conflicts: head.Conflicts}, err
}

// filesAt returns the tree of a revision whose files are to be read. "" is the present.
func (s *sandbox) filesAt(ctx context.Context, rev string) (snapshot.Entry, error) {
	if s.work.Can().Ledger {
		return snapshot.Entry{}, s.work.RequireHistory("files")
	}
	if rev != "" {
		at, err := s.history.Revision(rev)
		return at.Tree, err
	}
	if err := s.containers.FetchResultsToRead(ctx); err != nil {
		return snapshot.Entry{}, err
	}
	return s.work.Present(ctx)
}

// containersAt returns the containers' states at a revision. "" is the present.
func (s *sandbox) containersAt(ctx context.Context, rev string) ([]snapshot.Container, error) {
	if rev == "" {
		return s.containers.StatesToRead(ctx)
	}
	at, err := s.history.Outline(rev)
	return at.Containers, err
}
