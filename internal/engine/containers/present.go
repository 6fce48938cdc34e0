package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// readOptions says which containers to read, and what else to do with them.
type readOptions struct {
	// only, unless empty, is the key of the one container to read.
	only string
	// onlyCopies leaves out the containers that have no copy of the workspace.
	onlyCopies bool
	// halt ends their processes first, and images gives each state an image.
	halt, images bool
	// prepared says that Prepare has just indexed a container that has a copy.
	prepared bool
}

// States returns the present state of every container. One that has gone is as
// it was last recorded, and so, with a warning, is one that cannot be reached.
func (s *Set) States(ctx context.Context) ([]snapshot.Container, error) {
	return s.read(ctx, readOptions{})
}

// StatesWithImages is States that also makes an image of each state.
func (s *Set) StatesWithImages(ctx context.Context) ([]snapshot.Container, error) {
	return s.read(ctx, readOptions{images: true})
}

// ReadContainer is States that reads only one container, and takes the others as recorded.
func (s *Set) ReadContainer(ctx context.Context, key string) ([]snapshot.Container, error) {
	return s.read(ctx, readOptions{only: key})
}

// StatesToRead is States for a caller without the lock, which it takes only if there are containers.
func (s *Set) StatesToRead(ctx context.Context) ([]snapshot.Container, error) {
	if made, err := s.made(); err != nil || len(made) == 0 {
		return s.rec.Head().Containers, err
	}
	if err := s.sandbox.Lock(ctx); err != nil {
		return nil, err
	}
	defer s.sandbox.Unlock()
	return s.States(ctx)
}

// FetchResults merges into the workspace what has changed in its copies outside
// any step, such as what a server has written.
func (s *Set) FetchResults(ctx context.Context) error {
	_, err := s.read(ctx, readOptions{onlyCopies: true})
	return err
}

// FetchResultsToRead is FetchResults for a caller without the lock, which it takes only if there are copies.
func (s *Set) FetchResultsToRead(ctx context.Context) error {
	made, err := s.made()
	if err != nil || !slices.ContainsFunc(made, func(in instance) bool { return in.hasCopy() }) {
		return err
	}
	if err := s.sandbox.Lock(ctx); err != nil {
		return err
	}
	defer s.sandbox.Unlock()
	return s.FetchResults(ctx)
}

// SaveUnsaved durably adds the containers' unsaved changes, if any, to the history.
// The checkpoint's message ends with before.
func (s *Set) SaveUnsaved(ctx context.Context, before string) error {
	_, err := s.saveUnsaved(ctx, readOptions{}, before)
	return err
}

// SaveContainer is SaveUnsaved for the one container that Prepare has just made ready.
func (s *Set) SaveContainer(ctx context.Context, key, before string) error {
	_, err := s.saveUnsaved(ctx, readOptions{only: key, prepared: true}, before)
	return err
}

func (s *Set) saveUnsaved(ctx context.Context, opts readOptions, before string) ([]snapshot.Container, error) {
	states, err := s.read(ctx, opts)
	if err != nil {
		return nil, err
	}
	unsaved, err := Differing(s.rec.Trees, s.rec.Head().Containers, states)
	if err != nil || len(unsaved) == 0 {
		return states, err
	}
	_, err = s.ws.Checkpoint(ctx, snapshot.KindAuto, func(c *snapshot.Checkpoint) {
		c.Message, c.Containers = "unsaved work before "+before, states
	})
	return states, errors.Join(err, s.rec.Store.Sync())
}

func (s *Set) read(ctx context.Context, opts readOptions) ([]snapshot.Container, error) {
	made, err := s.made()
	if err != nil || len(made) == 0 {
		return s.rec.Head().Containers, err
	}
	s.engines.sweeping.RLock()
	defer s.engines.sweeping.RUnlock()
	states := slices.Clone(s.rec.Head().Containers)
	for _, in := range made {
		if stateOf(states, in.key) == nil {
			states = append(states, in.First)
		}
		if opts.only != "" && opts.only != in.key || opts.onlyCopies && !in.hasCopy() {
			continue
		}
		err := in.readInto(ctx, stateOf(states, in.key), opts)
		if isUnreachable(err) {
			notify.Notef(ctx, "warning: what changed in %s after checkpoint %d is left out for now: %v", in.key, s.rec.Head().Number, err)
		} else if err != nil && !isGone(err) {
			return nil, err
		}
	}
	return states, nil
}

// readInto brings state up to date with the container.
func (in *instance) readInto(ctx context.Context, state *snapshot.Container, opts readOptions) (err error) {
	if err := in.connect(ctx); err != nil {
		return err
	}
	// Whenever the engine touches a container, it makes the anchors that it cannot find.
	if s := in.set; in.Anchored && !s.ws.Attached() {
		if err := s.ws.Mount(ctx, s.rec.Path()); err != nil {
			return fmt.Errorf("%w: %w", errNoMount, err)
		}
		defer s.sandbox.Unmount(ctx)
	}
	if opts.halt {
		if err := in.c.Halt(ctx); err != nil {
			return err
		}
	}
	var layer snapshot.Layer
	if opts.prepared && in.hasCopy() {
		layer, err = in.c.Indexed()
	} else {
		layer, err = in.index(ctx)
	}
	if err != nil {
		return err
	}
	same, err := container.Alike(in.set.rec.Trees, state.Now, layer)
	if err != nil {
		return err
	}
	if !same || state.Image != in.First.Image {
		state.Snapshot = ""
	}
	state.Now, state.Image, state.Uncovered = layer, in.First.Image, in.First.Uncovered
	if in.Borrowed {
		state.Start = in.First.Start // A pull must not decide what a rollback does to the user's container.
	}
	if !opts.images {
		return nil
	}
	noteUncovered(ctx, *state)
	if in.engine.HasSnapshot(ctx, state.Snapshot) {
		return nil
	}
	if state.Snapshot, err = in.engine.Snapshot(ctx, in.set.rec.Trees, state.Image, layer); err != nil {
		state.Snapshot = ""
		notify.Notef(ctx, "warning: the checkpoint has the files of %s, but no image of them: %v", in.key, err)
	}
	return ctx.Err()
}
