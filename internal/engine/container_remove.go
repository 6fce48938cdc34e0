package engine

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// dropBox removes b's container, unless it is the user's.
func (e *Engine) dropBox(ctx context.Context, b box) error {
	if b.Borrowed || b.ID == "" && b.Project == nil {
		return nil
	}
	dock, err := e.dock(ctx, b.Endpoint)
	if err == nil && b.ID != "" {
		err = dock.Remove(ctx, b.ID, b.Settings)
	}
	if err == nil && b.Project != nil {
		err = dock.RemoveProject(ctx, *b.Project)
	}
	return err
}

// haltBound stops the containers that hold the sandbox's mount, which is about to end.
func (s *sandbox) haltBound(ctx context.Context) {
	boxes, _ := s.usableBoxes() // whoever uses them next hears of that
	for _, b := range boxes {
		if b.Bound == "" || !s.space.isMount() || !b.seesMount {
			continue
		}
		err := s.reach(ctx, &b)
		if err == nil {
			err = b.c.Halt(ctx)
		}
		b.seesMount = false
		if err = errors.Join(err, s.putBox(&b)); err != nil && !errors.Is(err, container.ErrGone) {
			notify.Notef(ctx, "warning: cannot stop the container of %s: %v", b.key, err)
		}
	}
}

// dropContainers removes what was made for a sandbox that has been forgotten.
// What cannot be removed now is left to the collector.
func (s *sandbox) dropContainers(ctx context.Context) {
	boxes, err := s.boxes()
	if len(boxes) == 0 && (s.unreadable != nil || len(s.head().Containers) == 0) {
		return
	}
	err = errors.Join(err, s.dropSnapshots(ctx, boxes))
	// Last, since a devcontainer's image cannot go before its snapshots.
	for _, b := range boxes {
		if b.Borrowed && b.Settings.Copy != "" {
			s.takeCopyOut(ctx, b)
		}
		err = errors.Join(err, s.e.dropBox(ctx, b))
	}
	if err == nil && len(boxes) > 0 {
		err = os.Remove(s.boxFile())
	}
	if err != nil {
		notify.Notef(ctx, "warning: containers or images of %s are left for \"snapfs gc\": %v", s.name, err)
	}
}

// dropSnapshots removes the images that no other sandbox names.
func (s *sandbox) dropSnapshots(ctx context.Context, boxes map[string]box) error {
	unneeded := map[string]bool{}
	needed, err := s.e.containerNames()
	if err = errors.Join(err, s.addContainerNames(unneeded)); err != nil {
		return err
	}
	maps.DeleteFunc(unneeded, func(name string, _ bool) bool {
		return needed[name] || !strings.HasPrefix(name, container.SnapshotPrefix)
	})
	var rec docksRecord
	if len(boxes) == 0 {
		// A fork that has run nothing does not know the engine of what it inherited.
		rec, err = s.e.readDocks()
	}
	for _, b := range boxes {
		if !slices.Contains(rec.Endpoints, b.Endpoint) {
			rec.Endpoints = append(rec.Endpoints, b.Endpoint)
		}
	}
	for _, at := range rec.Endpoints {
		for name := range unneeded {
			dock, failure := s.e.dock(ctx, at)
			if failure == nil {
				failure = dock.RemoveSnapshot(ctx, name)
			}
			if err = errors.Join(err, failure); failure != nil {
				break
			}
		}
	}
	return err
}

func (s *sandbox) takeCopyOut(ctx context.Context, b box) {
	err := s.reach(ctx, &b)
	if err == nil {
		_, err = b.c.Index(ctx)
	}
	if err == nil {
		runs := b.c.Running()
		if err = b.c.RemoveCopy(ctx); !runs {
			err = errors.Join(err, b.c.Halt(ctx))
		}
	}
	if err != nil && !errors.Is(err, container.ErrGone) {
		notify.Notef(ctx, "warning: a copy of the workspace is left at %s in %s: %v", b.Settings.Copy, b.key, err)
	}
}

// containerNames returns the names of all the containers, images and files of
// boxes that sandboxes need.
func (e *Engine) containerNames() (map[string]bool, error) {
	names := map[string]bool{}
	for _, s := range e.all() {
		if err := s.addContainerNames(names); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (s *sandbox) addContainerNames(names map[string]bool) error {
	boxes, err := s.boxes()
	if err = errors.Join(err, s.unreadable); err != nil {
		return err
	}
	names[s.boxFile()] = true
	for _, b := range boxes {
		names[b.Settings.Name], names[b.First.Snapshot] = true, true
	}
	for c, err := range s.trees.History(s.head()) {
		// A container never leaves a history, so none lies further back.
		if err != nil || len(c.Containers) == 0 {
			return err
		}
		for _, state := range c.Containers {
			names[state.Snapshot] = true
		}
	}
	return nil
}

// sweepContainers removes the containers and images that this store made and
// no sandbox needs. A failure costs only a warning.
func (e *Engine) sweepContainers(ctx context.Context) {
	rec, err := e.readDocks()
	if err == nil && len(rec.Endpoints) > 0 {
		err = e.sweepDocks(ctx, rec.Endpoints)
	}
	if err != nil {
		notify.Notef(ctx, "warning: unused containers and images may be left: %v", err)
	}
}

func (e *Engine) sweepDocks(ctx context.Context, endpoints []container.Endpoint) error {
	// An engine that does not answer is waited for before others are kept out.
	docks, unreached := e.dockAll(ctx, endpoints)
	if !e.docks.working.TryLock() {
		return errors.New("a sandbox is busy with its containers; try again later")
	}
	defer e.docks.working.Unlock()
	needed, err := e.containerNames()
	if err != nil {
		return err
	}
	err = unreached
	for _, dock := range docks {
		err = errors.Join(err, dock.Sweep(ctx, needed))
	}
	dir := filepath.Join(e.dir, containersDir)
	files, failure := os.ReadDir(dir)
	err = errors.Join(err, failure)
	for _, entry := range files {
		file := filepath.Join(dir, entry.Name())
		if needed[file] || !strings.HasSuffix(file, ".json") {
			continue
		}
		boxes, failure := readBoxes(file)
		for _, b := range boxes {
			failure = errors.Join(failure, e.dropBox(ctx, b))
		}
		if failure == nil {
			failure = os.Remove(file)
		}
		err = errors.Join(err, failure)
	}
	return err
}
