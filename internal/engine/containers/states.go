package containers

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// stateOf returns the element of states that has the key, or nil.
func stateOf(states []snapshot.Container, key string) *snapshot.Container {
	i := slices.IndexFunc(states, func(c snapshot.Container) bool { return c.Environment == key })
	if i < 0 {
		return nil
	}
	return &states[i]
}

// layerAt returns the layer that a container has in states. If they are from
// before its first use, that is the layer in which it was found.
func layerAt(states []snapshot.Container, of snapshot.Container) snapshot.Layer {
	if state := stateOf(states, of.Environment); state != nil {
		return state.Now
	}
	return of.Start
}

// Differing lists the keys of the containers whose files differ between before and after.
func Differing(trees *snapshot.Store, before, after []snapshot.Container) (keys []string, err error) {
	for _, state := range after {
		same, err := container.Alike(trees, layerAt(before, state), state.Now)
		if err != nil {
			return nil, err
		}
		if !same {
			keys = append(keys, state.Environment)
		}
	}
	return keys, nil
}

// Describe adds to out the images of a checkpoint's states, and the mounts that they do not cover.
func Describe(out *api.Checkpoint, states []snapshot.Container) {
	for _, state := range states {
		if strings.HasPrefix(state.Snapshot, container.SnapshotPrefix) {
			out.Images = append(out.Images, state.Snapshot)
		}
		out.NotCovered = append(out.NotCovered, state.Uncovered...)
	}
}

// ReadFile copies to w the file that a container had at path in the states then.
// Only a file that has changed at some time up to the present states is stored.
func ReadFile(w io.Writer, trees *snapshot.Store, then, present []snapshot.Container, path string) error {
	for _, state := range present {
		layers, err := container.Align(trees, layerAt(then, state), state.Now)
		if err != nil {
			return err
		}
		file, err := trees.Find(layers[0].Files, path[1:])
		if err != nil {
			return err
		}
		if file.Type == snapshot.TypeFile {
			_, err = io.CopyBuffer(w, trees.Open(file), make([]byte, snapshot.BlockSize))
			return err
		}
	}
	return errUnchanged(path)
}

func errUnchanged(path string) error {
	return api.Errorf(api.ErrNotFound, "%s lies outside the sandbox, and is no file that has changed in its containers\n"+
		"\"snapfs diff --name-status\" lists those.", phrase.Quote(path))
}

// Restored returns the present containers with the files that they had in the
// states then. One that was first used later stays in the list, as it was found,
// so that a fork never borrows a container that belongs to its parent.
func Restored(present, then []snapshot.Container) []snapshot.Container {
	states := slices.Clone(present)
	for i, state := range states {
		states[i].Now, states[i].Snapshot = state.Start, ""
		if old := stateOf(then, state.Environment); old != nil {
			states[i].Now, states[i].Snapshot = old.Now, old.Snapshot
		}
	}
	return states
}

// RestoredPaths is Restored for only some paths, as [SplitPaths] returns them.
func RestoredPaths(
	ctx context.Context, m changeset.Merger, present, then []snapshot.Container, inside []string,
) ([]snapshot.Container, error) {
	m.InPlace = false
	states := slices.Clone(present)
	for _, path := range inside {
		found := false
		for i, state := range states {
			layers, err := container.Align(m.Trees, state.Now, layerAt(then, state))
			if err != nil {
				return nil, err
			}
			now := layers[0]
			now.Files, err = mergeWithOwners(m.Trees, []snapshot.Entry{now.Files, layers[1].Files}, func(roots []snapshot.Entry) (snapshot.Entry, error) {
				return m.RestorePaths(ctx, roots[0], roots[1], []string{path})
			})
			if errors.Is(err, changeset.ErrNoPath) {
				continue
			}
			if err != nil {
				return nil, err
			}
			states[i].Now, states[i].Snapshot = now, ""
			found = true
		}
		if !found {
			return nil, errUnchanged("/" + path)
		}
	}
	return states, nil
}

// Undone returns the present states without the changes between before and after.
// It calls reverse for the files of each container that has changed again since.
func Undone(
	trees *snapshot.Store, before, after, present []snapshot.Container,
	reverse func(before, after, present snapshot.Entry) (snapshot.Entry, error),
) ([]snapshot.Container, error) {
	keys, err := Differing(trees, before, after)
	if err != nil {
		return nil, err
	}
	states := slices.Clone(present)
	for _, key := range keys {
		changed, state := stateOf(after, key), stateOf(states, key)
		if state == nil {
			continue
		}
		layers, err := container.Align(trees, layerAt(before, *changed), changed.Now, state.Now)
		if err != nil {
			return nil, err
		}
		nothingSince, err := container.Alike(trees, layers[1], layers[2])
		if err != nil {
			return nil, err
		}
		state.Now, state.Snapshot = layers[0], ""
		if nothingSince {
			continue // The old layer is exact, with owners and times.
		}
		roots := []snapshot.Entry{layers[0].Files, layers[1].Files, layers[2].Files}
		state.Now.Files, err = mergeWithOwners(trees, roots, func(roots []snapshot.Entry) (snapshot.Entry, error) {
			return reverse(roots[0], roots[1], roots[2])
		})
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}
