package containers

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// HaltBound stops the containers that use the sandbox's mount, which is about to end.
func (s *Set) HaltBound(ctx context.Context) {
	made, _ := s.made() // The next call that uses a container reports this failure.
	for _, in := range made {
		if in.Bound == "" || !s.ws.IsMount() || !in.seesMount {
			continue
		}
		err := in.connect(ctx)
		if in.Project != nil && (err == nil || isGone(err)) {
			err = in.stopBound(ctx)
		} else if err == nil {
			err = in.c.Halt(ctx)
		}
		in.seesMount, in.anchors = false, nil
		if err := errors.Join(err, in.save()); err != nil && !isGone(err) {
			notify.Notef(ctx, "warning: cannot stop the container of %s: %v", in.key, err)
		}
	}
}

// Remove removes what was made for a sandbox that the store no longer lists.
// What cannot be removed now is left to [Engines.Sweep], with a warning.
func (s *Set) Remove(ctx context.Context) {
	all, failures := s.instances()
	if len(all) == 0 && (s.sandbox.Unreadable != nil || len(s.rec.Head().Containers) == 0) {
		return
	}
	// The snapshots go first, since a devcontainer's image cannot be removed before them.
	failures = errors.Join(failures, s.removeSnapshots(ctx, all))
	for _, in := range all {
		if in.Borrowed && in.hasCopy() {
			if err := in.removeCopy(ctx); err != nil && !isGone(err) {
				notify.Notef(ctx, "warning: a copy of the workspace is left at %s in %s: %v", in.Settings.Copy, in.key, err)
			}
		}
		failures = errors.Join(failures, s.engines.remove(ctx, in))
	}
	if failures == nil && len(all) > 0 {
		failures = errors.Join(os.RemoveAll(s.stage()), os.Remove(s.file()))
	}
	if failures != nil {
		notify.Notef(ctx, "warning: containers or images of %s are left for \"snapfs gc\": %v", s.rec.Name, failures)
	}
}

// removeSnapshots removes the sandbox's images that no other sandbox names.
func (s *Set) removeSnapshots(ctx context.Context, all map[string]instance) (failures error) {
	unneeded := map[string]bool{}
	needed, err := s.engines.neededNames()
	if err := errors.Join(err, s.addNames(unneeded)); err != nil {
		return err
	}
	maps.DeleteFunc(unneeded, func(name string, _ bool) bool {
		return needed[name] || !strings.HasPrefix(name, container.SnapshotPrefix)
	})
	var used usedEngines
	if len(all) == 0 {
		// A fork that has run nothing does not know which engine has what it inherited.
		used, failures = s.engines.readUsed()
	}
	for _, in := range all {
		if !slices.Contains(used.Endpoints, in.Endpoint) {
			used.Endpoints = append(used.Endpoints, in.Endpoint)
		}
	}
	for _, at := range used.Endpoints {
		for name := range unneeded {
			engine, err := s.engines.connect(ctx, at)
			if err == nil {
				err = engine.RemoveSnapshot(ctx, name)
			}
			if err != nil {
				failures = errors.Join(failures, err)
				break
			}
		}
	}
	return failures
}

// removeCopy takes the copy of the workspace out of the container. One that was stopped stays so.
func (in *instance) removeCopy(ctx context.Context) error {
	if err := in.connect(ctx); err != nil {
		return err
	}
	if _, err := in.c.Index(ctx); err != nil {
		return err
	}
	if in.c.Running() {
		return in.c.RemoveCopy(ctx)
	}
	return errors.Join(in.c.RemoveCopy(ctx), in.c.Halt(ctx))
}

// remove removes an instance's container and project, unless they are the user's.
func (e *Engines) remove(ctx context.Context, in instance) error {
	if in.Borrowed || in.ID == "" && in.Project == nil {
		return nil
	}
	engine, err := e.connect(ctx, in.Endpoint)
	if err != nil {
		return err
	}
	if in.ID != "" {
		if err := engine.Remove(ctx, in.ID, in.Settings); err != nil {
			return err
		}
	}
	if in.Project == nil {
		return nil
	}
	return engine.RemoveProject(ctx, *in.Project)
}

// neededNames returns the names of all the containers, images and private files that sandboxes need.
func (e *Engines) neededNames() (map[string]bool, error) {
	names := map[string]bool{}
	for _, s := range e.sets() {
		if err := s.addNames(names); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (s *Set) addNames(names map[string]bool) error {
	all, err := s.instances()
	if err := errors.Join(err, s.sandbox.Unreadable); err != nil {
		return err
	}
	names[s.file()], names[s.stage()] = true, true
	for _, in := range all {
		names[in.Settings.Name], names[in.First.Snapshot] = true, true
	}
	for c, err := range s.rec.Trees.History(s.rec.Head()) {
		// A container never leaves a history, so no earlier checkpoint has one either.
		if err != nil || len(c.Containers) == 0 {
			return err
		}
		for _, state := range c.Containers {
			names[state.Snapshot] = true
		}
	}
	return nil
}

// Sweep removes the containers and images that this store made and no sandbox
// needs. A failure costs only a warning.
func (e *Engines) Sweep(ctx context.Context) {
	if err := e.sweep(ctx); err != nil {
		notify.Notef(ctx, "warning: unused containers and images may be left: %v", err)
	}
}

func (e *Engines) sweep(ctx context.Context) (failures error) {
	used, err := e.readUsed()
	if err != nil || len(used.Endpoints) == 0 {
		return err
	}
	// Connecting comes before the lock, so that an engine which does not answer holds up no sandbox.
	var reached []*container.Engine
	for _, at := range used.Endpoints {
		engine, err := e.connect(ctx, at)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		reached = append(reached, engine)
	}
	if !e.sweeping.TryLock() {
		return errors.New("a sandbox is busy with its containers; try again later")
	}
	defer e.sweeping.Unlock()
	needed, err := e.neededNames()
	if err != nil {
		return err
	}
	for _, engine := range reached {
		failures = errors.Join(failures, engine.Sweep(ctx, needed))
	}
	entries, err := os.ReadDir(e.path(""))
	for _, entry := range entries {
		switch file := e.path(entry.Name()); {
		case needed[file]:
		case strings.HasSuffix(file, ".json"):
			failures = errors.Join(failures, e.removeOrphan(ctx, file))
		case strings.HasSuffix(file, stageSuffix):
			failures = errors.Join(failures, os.RemoveAll(file)) // This does not follow the link.
		}
	}
	return errors.Join(failures, err)
}

// removeOrphan removes the file of a sandbox that has gone, after the containers that it lists.
func (e *Engines) removeOrphan(ctx context.Context, file string) error {
	var all map[string]instance
	err := readPrivate(file, &all)
	for _, in := range all {
		err = errors.Join(err, e.remove(ctx, in))
	}
	if err != nil {
		return err
	}
	return os.Remove(file)
}
