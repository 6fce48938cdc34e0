package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

func stateOf(states []snapshot.Container, key string) *snapshot.Container {
	if i := slices.IndexFunc(states, func(c snapshot.Container) bool { return c.Environment == key }); i >= 0 {
		return &states[i]
	}
	return nil
}

// layerAt returns the layer that a container had among states. Before its first
// use, that is the one in which it was found.
func layerAt(states []snapshot.Container, of snapshot.Container) snapshot.Layer {
	if state := stateOf(states, of.Environment); state != nil {
		return state.Now
	}
	return of.Start
}

// recorded returns the state of b's container as the history last has it.
func (s *sandbox) recorded(b box) snapshot.Container {
	if state := stateOf(s.head().Containers, b.key); state != nil {
		return *state
	}
	return b.First
}

// A survey says which containers to look at, and what more to do with them.
type survey struct {
	// only, unless empty, is the key of the one.
	only string
	// halt ends their processes first; commit gives each state an image.
	halt, commit bool
	// fresh says that one with a copy of the workspace has only just been indexed.
	fresh bool
	// copies leaves out those without a copy of the workspace.
	copies bool
}

// containersNow returns the state of every container. One that has gone is as
// it was last recorded, and so, with a warning, is one that cannot be read.
func (s *sandbox) containersNow(ctx context.Context, how survey) ([]snapshot.Container, error) {
	boxes, err := s.usableBoxes()
	if err != nil || len(boxes) == 0 {
		return s.head().Containers, err
	}
	s.e.docks.working.RLock()
	defer s.e.docks.working.RUnlock()
	states := slices.Clone(s.head().Containers)
	for _, b := range boxes {
		if stateOf(states, b.key) == nil {
			states = append(states, b.First)
		}
		if how.only != "" && how.only != b.key || how.copies && b.Settings.Copy == "" {
			continue
		}
		err := s.look(ctx, &b, stateOf(states, b.key), how)
		if outOfReach(err) {
			notify.Notef(ctx, "warning: what changed in %s after checkpoint %d is left out for now: %v", b.key, s.head().Number, err)
		} else if err != nil && !errors.Is(err, container.ErrGone) {
			return nil, err
		}
	}
	return states, nil
}

// containersAfter is containersNow for a step, which is recorded come what may.
func (s *sandbox) containersAfter(ctx context.Context, st *step) []snapshot.Container {
	if st.container != "" {
		states, err := s.containersNow(ctx, survey{only: st.container})
		if err == nil {
			return states
		}
		notify.Notef(ctx, "warning: what the step changed in %s is left for a later checkpoint: %v", st.container, err)
	}
	return s.head().Containers
}

// look brings state up to date with b's container.
func (s *sandbox) look(ctx context.Context, b *box, state *snapshot.Container, how survey) error {
	if err := s.reach(ctx, b); err != nil {
		return err
	}
	if how.halt {
		if err := b.c.Halt(ctx); err != nil {
			return err
		}
	}
	var layer snapshot.Layer
	var err error
	if how.fresh && b.Settings.Copy != "" {
		layer, err = b.c.Indexed()
	} else {
		layer, err = s.indexBox(ctx, b)
	}
	if err != nil {
		return err
	}
	if same, err := container.Alike(s.trees, state.Now, layer); err != nil {
		return err
	} else if !same || state.Image != b.First.Image {
		state.Snapshot = ""
	}
	state.Now, state.Image, state.Uncovered = layer, b.First.Image, b.First.Uncovered
	if b.Borrowed {
		state.Start = b.First.Start // never what a pull says
	}
	if !how.commit {
		return nil
	}
	noteUncovered(ctx, *state)
	dock, err := s.e.dock(ctx, b.Endpoint)
	if err != nil || dock.HasSnapshot(ctx, state.Snapshot) {
		return err
	}
	if state.Snapshot, err = dock.Snapshot(ctx, s.trees, state.Image, layer); err != nil {
		state.Snapshot = ""
		notify.Notef(ctx, "warning: the checkpoint has the files of %s, but no image of them: %v", b.key, err)
	}
	return ctx.Err()
}

// saveContainers durably adds the containers' unsaved changes to the history, if
// they have any, and returns their states.
func (s *sandbox) saveContainers(ctx context.Context, how survey, before string) ([]snapshot.Container, error) {
	states, err := s.containersNow(ctx, how)
	if err != nil {
		return nil, err
	}
	unsaved, err := s.differing(s.head().Containers, states)
	if err != nil || len(unsaved) == 0 {
		return states, err
	}
	_, err = s.checkpoint(ctx, snapshot.KindAuto, func(c *snapshot.Checkpoint) { c.Message, c.Containers = "unsaved work before "+before, states })
	return states, errors.Join(err, s.e.store.Sync())
}

// differing lists the keys of the containers whose files are not in after as in before.
func (s *sandbox) differing(before, after []snapshot.Container) (keys []string, err error) {
	for _, state := range after {
		same, err := container.Alike(s.trees, layerAt(before, state), state.Now)
		if err != nil {
			return nil, err
		}
		if !same {
			keys = append(keys, state.Environment)
		}
	}
	return keys, nil
}

// containers is nil for the base, at which every container is as it was found.
func (r revision) containers() []snapshot.Container {
	if r.checkpoint == nil {
		return nil
	}
	return r.checkpoint.Containers
}

// describeContainers adds a checkpoint's images, and what it does not cover.
func describeContainers(out *api.Checkpoint, states []snapshot.Container) {
	for _, state := range states {
		if strings.HasPrefix(state.Snapshot, container.SnapshotPrefix) {
			out.Images = append(out.Images, state.Snapshot)
		}
		out.NotCovered = append(out.NotCovered, state.Uncovered...)
	}
}
