package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// rewriteAll is rewrite for the workspace and the containers together: plan may
// also replace the states in the draft's Containers. One that has gone comes back
// only if the plan changes it.
func (s *sandbox) rewriteAll(ctx context.Context, kind snapshot.Kind, halt bool, plan func(*snapshot.Checkpoint) error) (t transition, err error) {
	boxes, err := s.usableBoxes()
	if err != nil {
		return t, err
	}
	// Those that run now are to run afterwards, and those out of reach must not have to change.
	running, unreachable := map[string]bool{}, map[string]error{}
	var started []*container.Container
	for _, b := range boxes {
		switch err := s.reach(ctx, &b); {
		case outOfReach(err):
			unreachable[b.key] = err
		case err == nil && b.c.Running():
			running[b.key], started = true, append(started, b.c)
		case err == nil:
			running[b.key] = false
		}
	}
	present, err := s.saveContainers(ctx, survey{halt: halt}, string(kind))
	if err == nil {
		t, err = s.rewrite(ctx, kind, func(c *snapshot.Checkpoint) error {
			c.Containers = slices.Clone(present)
			if err := plan(c); err != nil {
				return err
			}
			keys, err := s.differing(present, c.Containers)
			for _, key := range keys {
				if _, planned := running[key]; !planned {
					running[key] = true // it has gone, and is needed after all
				}
				err = errors.Join(err, unreachable[key])
			}
			return err
		})
	}
	if err != nil {
		for _, c := range started {
			err = errors.Join(err, c.Start(context.WithoutCancel(ctx)))
		}
		return t, err
	}
	return t, s.bringAll(ctx, running)
}

// reviveAll makes the containers again that have gone.
func (s *sandbox) reviveAll(ctx context.Context) error {
	boxes, err := s.usableBoxes()
	gone := map[string]bool{}
	for _, b := range boxes {
		if errors.Is(s.reach(ctx, &b), container.ErrGone) {
			gone[b.key] = true
		}
	}
	return errors.Join(err, s.bringAll(ctx, gone))
}

// bringAll gives the containers of these keys the states that the history has
// for them, and leaves each running or not.
func (s *sandbox) bringAll(ctx context.Context, running map[string]bool) error {
	if len(running) == 0 {
		return nil
	}
	// The history already says that it is done.
	ctx = context.WithoutCancel(ctx)
	s.e.docks.working.RLock()
	defer s.e.docks.working.RUnlock()
	boxes, err := s.usableBoxes()
	for _, b := range boxes {
		if runs, ok := running[b.key]; ok {
			if failure := s.bring(ctx, &b, s.recorded(b).Now, runs); failure != nil {
				err = errors.Join(err, fmt.Errorf("checkpoint %d is recorded, but %s is not in that state: %w\n\"snapfs restore %[1]d\" tries again",
					s.head().Number, b.key, failure))
			}
		}
	}
	return err
}

// bring gives b's container a state and the present workspace, and leaves it running or not.
func (s *sandbox) bring(ctx context.Context, b *box, want snapshot.Layer, runs bool) error {
	err := s.reach(ctx, b)
	// The engine looks for a bound directory whenever it touches the container.
	if b.Bound != "" && (err == nil || errors.Is(err, container.ErrGone)) && !s.space.attached() {
		if err := s.mountAt(ctx, s.path()); err != nil {
			return err
		}
		runs = false
		defer func() { s.setProblem("unmount", s.unmount(ctx)) }()
	}
	if err == nil && !runs {
		err = s.startServices(ctx, b) // it may be started to delete files
	}
	if errors.Is(err, container.ErrGone) {
		if err = s.reviveBox(ctx, b, want); errors.Is(err, errStartOver) {
			return nil // the next command does, with the state that the history has
		}
	} else if next, moved := s.wantedSettings(b, ""); err == nil && moved {
		err = s.remade(b, b.c.Remake(ctx, next, want))
	} else if err == nil {
		err = s.remade(b, b.c.Restore(ctx, want))
	}
	if err == nil {
		err = s.exchange(ctx, b)
	}
	// Even after a failure, since it may be the user's server.
	switch {
	case b.c == nil:
		return err
	case runs:
		return cmp.Or(err, b.c.Start(ctx))
	}
	return cmp.Or(err, b.c.Halt(ctx))
}

// errStartOver reports a container of snapfs's own that has gone together with
// its image or its project, as after a prune. It must be made like a new one.
var errStartOver = errors.New("the container must be made anew")

func (s *sandbox) reviveBox(ctx context.Context, b *box, want snapshot.Layer) error {
	dock, err := s.e.dock(ctx, b.Endpoint)
	if err == nil {
		err = s.startServices(ctx, b)
	}
	if err != nil {
		return err
	}
	next, _ := s.wantedSettings(b, "")
	b.c, err = dock.Revive(ctx, s.trees, next, want)
	err = s.remade(b, err)
	if err == nil || b.Borrowed || outOfReach(err) || ctx.Err() != nil || b.Project == nil && !errors.Is(err, container.ErrNoImage) {
		return err
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	notify.Notef(ctx, "%s must be made anew, with the files of its checkpoints, since this failed: %s", b.key, cause)
	// Without its settings, so that its volumes stay.
	return cmp.Or(dock.Remove(ctx, b.ID, container.Settings{Name: b.Settings.Name}), errStartOver)
}

// restoreContainers gives the draft's containers the states that they had at rev.
func restoreContainers(c *snapshot.Checkpoint, rev revision) {
	for i, state := range c.Containers {
		c.Containers[i].Now, c.Containers[i].Snapshot = state.Start, ""
		if then := stateOf(rev.containers(), state.Environment); then != nil {
			c.Containers[i].Now, c.Containers[i].Snapshot = then.Now, then.Snapshot
		}
	}
}

// containersOfFork returns the states at rev of all the sandbox's containers, so
// that a fork never takes a container that is this sandbox's.
func (s *sandbox) containersOfFork(rev revision) []snapshot.Container {
	c := snapshot.Checkpoint{Containers: slices.Clone(s.head().Containers)}
	restoreContainers(&c, rev)
	return c.Containers
}

// reverseContainers takes what the target did to containers out of the draft.
func (u *undoing) reverseContainers(ctx context.Context, c *snapshot.Checkpoint) error {
	s := u.s
	keys, err := s.differing(u.parent.Containers, u.target.Containers)
	if err != nil {
		return err
	}
	for _, key := range keys {
		after, state := stateOf(u.target.Containers, key), stateOf(c.Containers, key)
		if state == nil {
			continue
		}
		l, err := container.Align(s.trees, layerAt(u.parent.Containers, *after), after.Now, state.Now)
		if err != nil {
			return err
		}
		// With nothing since, it is exact, owners and times too.
		alone, err := container.Alike(s.trees, l[1], l[2])
		if state.Now, state.Snapshot = l[0], ""; err == nil && !alone {
			inside := undoing{s: s, parent: u.parent, target: u.target, prefix: "/"}
			state.Now.Files, err = inside.reverse(ctx, l[0].Files, l[1].Files, l[2].Files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restoreContainerPaths gives paths in the draft's containers the files that they had at rev.
func (s *sandbox) restoreContainerPaths(ctx context.Context, c *snapshot.Checkpoint, rev revision, paths []string) error {
	m := s.merger()
	m.InPlace = false
	for _, at := range paths {
		known := false
		for i, state := range c.Containers {
			l, err := container.Align(s.trees, state.Now, layerAt(rev.containers(), state))
			if err == nil {
				l[0].Files, err = m.RestorePaths(ctx, l[0].Files, l[1].Files, []string{at})
			}
			if errors.Is(err, changeset.ErrNoPath) {
				continue
			} else if err != nil {
				return err
			}
			c.Containers[i].Now, c.Containers[i].Snapshot, known = l[0], "", true
		}
		if !known {
			return errUnchangedInContainers("/" + at)
		}
	}
	return nil
}
