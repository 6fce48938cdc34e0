package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

var (
	// errReplaced reports that a container of another image has taken an instance's name.
	errReplaced = errors.New("has been replaced by one of another image, which these checkpoints do not fit")
	// errStartOver reports that a container which snapfs made has gone together with
	// its image or its project, as after a prune. It must be made like a new one.
	errStartOver = errors.New("the container must be made anew")
	// errNoMount reports that a sandbox cannot be mounted for the moment in which its container is read.
	errNoMount = errors.New("the engine needs the sandbox's mount")
)

// isUnreachable reports whether err means that a container can be neither read
// nor made again for now. The workspace stays usable.
func isUnreachable(err error) bool {
	return errors.Is(err, container.ErrUnreachable) || errors.Is(err, container.ErrPaused) ||
		errors.Is(err, errReplaced) || errors.Is(err, errNoMount)
}

func isGone(err error) bool { return errors.Is(err, container.ErrGone) }

// recorded returns the container's layer as the history last has it.
func (in *instance) recorded() snapshot.Layer {
	return cmp.Or(stateOf(in.set.rec.Head().Containers, in.key), &in.First).Now
}

// isRunning asks the engine and changes nothing. It takes any failure for a no.
func (in *instance) isRunning(ctx context.Context) bool {
	engine, err := in.set.engines.connect(ctx, in.Endpoint)
	if err != nil {
		return false
	}
	c, err := engine.Open(ctx, in.set.rec.Trees, in.ID)
	return err == nil && c.Running()
}

// connect sets in.engine, and then sets in.c to the container as it is now or fails with ErrGone.
func (in *instance) connect(ctx context.Context) (err error) {
	if in.engine, err = in.set.engines.connect(ctx, in.Endpoint); err != nil {
		return err
	}
	if in.Staged {
		if err := in.set.pointLink(); err != nil {
			return err
		}
	}
	if in.c != nil {
		if err := in.c.Refresh(ctx); !isGone(err) {
			return err
		}
	}
	if in.c, err = in.open(ctx); err != nil {
		return err
	}
	in.c.Recall(in.First.Now)
	if state := stateOf(in.set.rec.Head().Containers, in.key); state != nil && state.Image == in.Settings.Image {
		in.c.Recall(state.Now)
	}
	return in.save()
}

// open finds the container by its id, or else by its name: its owner may have
// made it again, or snapfs may have crashed while doing so.
func (in *instance) open(ctx context.Context) (*container.Container, error) {
	c, err := in.engine.Open(ctx, in.set.rec.Trees, in.ID)
	if err == nil {
		c.Settings = in.Settings
		return c, nil
	}
	if !isGone(err) {
		return nil, err
	}
	if c, err = in.engine.Open(ctx, in.set.rec.Trees, in.Settings.Name); err != nil {
		return nil, err
	}
	// A devcontainer may have a plain name, which the user or a fork has taken since.
	if in.Project != nil && container.ProjectOf(c.Settings.Config.Labels) != in.Project.Name {
		return nil, fmt.Errorf("%w: %s", container.ErrGone, in.Settings.Name)
	}
	if c.Settings.Image != in.Settings.Image {
		return nil, api.Errorf(api.ErrUnsupported,
			"the container %s %w\nMake a new sandbox for it, or rename it.", in.Settings.Name, errReplaced)
	}
	c.Settings.Copy, in.Copied = in.Settings.Copy, snapshot.Entry{}
	if err := in.set.refuseSourceBinds(ctx, c); err != nil {
		return nil, err
	}
	return c, nil
}

// start makes sure that the container runs and sees the sandbox. A network that
// is not "" replaces the container's.
func (in *instance) start(ctx context.Context, network string) error {
	s := in.set
	err := in.connect(ctx)
	if isGone(err) {
		head := s.rec.Head().Number
		if in.Borrowed {
			return api.Errorf(api.ErrNotFound, "%w\n\"snapfs restore %d\" makes it again, as it was at that checkpoint.", err, head)
		}
		notify.Notef(ctx, "the container of %s has gone; making it again from checkpoint %d", in.key, head)
		err = in.revive(ctx, in.recorded())
	}
	if err != nil {
		return err
	}
	if next, changed := in.wantedSettings(network); changed {
		if s.sandbox.StepRunsIn(in.key) {
			return api.Errorf(api.ErrBusy,
				"a step is running in %s, which would have to be made again for that\nWait for it to end.", in.key)
		}
		layer, err := in.index(ctx)
		if err != nil {
			return err
		}
		if err := in.readyProject(ctx, true); err != nil {
			return err
		}
		if err := in.saveRemade(in.c.Remake(ctx, next, layer)); err != nil {
			return err
		}
	}
	if err := in.resume(ctx, true); err != nil {
		return err
	}
	return in.reprobe(ctx)
}

// boundPath is what Bound should be now.
func (in *instance) boundPath() string {
	if in.Staged {
		return in.set.link()
	}
	return in.set.rec.Path()
}

// wantedSettings returns the settings for the sandbox's present path and for a network.
func (in *instance) wantedSettings(network string) (next container.Settings, changed bool) {
	next = in.Settings
	if path := in.boundPath(); in.Bound != "" && string(in.Bound) != path {
		next.Rebind(string(in.Bound), path)
		changed = true
	}
	if network != "" && network != string(next.Host.NetworkMode) {
		next.SetNetwork(network)
		changed = true
	}
	return next, changed
}

// saveRemade saves the instance after an attempt to make its container again,
// which may have got halfway. Its result includes the attempt's error.
func (in *instance) saveRemade(attempt error) error {
	if id := in.c.ID(); id == "" {
		in.c = nil
	} else if id != in.ID {
		in.Copied, in.seesMount = snapshot.Entry{}, in.set.ws.Attached()
		if in.Bound != "" {
			in.Bound = api.Text(in.boundPath())
		}
	}
	return errors.Join(attempt, in.save())
}

// revive makes a container that has gone again, with the files of want.
func (in *instance) revive(ctx context.Context, want snapshot.Layer) (err error) {
	if err := in.readyProject(ctx, true); err != nil {
		return err
	}
	next, _ := in.wantedSettings("")
	in.c, err = in.engine.Revive(ctx, in.set.rec.Trees, next, want)
	err = in.saveRemade(err)
	if err == nil || in.Borrowed || isUnreachable(err) || ctx.Err() != nil {
		return err
	}
	if in.Project == nil && !errors.Is(err, container.ErrNoImage) {
		return err
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	notify.Notef(ctx, "%s must be made anew, with the files of its checkpoints, since this failed: %s", in.key, cause)
	// Only the name is given, so that the container's volumes stay.
	return cmp.Or(in.engine.Remove(ctx, in.ID, container.Settings{Name: in.Settings.Name}), errStartOver)
}

// restore gives the container its recorded state and the present workspace, and
// leaves it running or not.
func (in *instance) restore(ctx context.Context, run bool) error {
	s, want := in.set, in.recorded()
	err := in.connect(ctx)
	// The engine looks for a bound directory whenever it touches the container.
	temporary := in.Bound != "" && (err == nil || isGone(err)) && !s.ws.Attached()
	if temporary {
		if err := s.ws.Mount(ctx, s.rec.Path()); err != nil {
			return err
		}
		defer s.sandbox.Unmount(ctx)
		run = false
	}
	if err == nil {
		if err := in.readyProject(ctx, run); err != nil {
			return err
		}
	}
	switch next, moved := in.wantedSettings(""); {
	case isGone(err):
		err = in.revive(ctx, want)
	case err == nil && moved:
		err = in.saveRemade(in.c.Remake(ctx, next, want))
	case err == nil:
		err = in.saveRemade(in.c.Restore(ctx, want))
	}
	if errors.Is(err, errStartOver) {
		return nil // The next command makes it, in the state that the history has.
	}
	if err == nil {
		err = in.syncCopy(ctx)
	}
	// The container is started even after a failure, since it may be the user's server.
	switch {
	case in.c == nil:
		return err
	case run:
		return cmp.Or(err, in.resume(ctx, true))
	case temporary:
		return cmp.Or(err, in.c.Halt(ctx))
	}
	return cmp.Or(err, in.c.Halt(ctx), in.resume(ctx, false))
}

// index reads the container's files, and merges what has changed in its copy of
// the workspace into the sandbox.
func (in *instance) index(ctx context.Context) (snapshot.Layer, error) {
	layer, err := in.c.Index(ctx)
	if err != nil {
		return layer, err
	}
	copied, err := in.c.Copy()
	if err != nil || !in.Copied.Exists() {
		return layer, err
	}
	switch {
	case !copied.IsDir():
		// A copy that has gone as a whole does not mean that its files were deleted.
		copied = snapshot.Entry{}
	case copied.Content == in.Copied.Content:
		return layer, nil
	default:
		if err := in.mergeCopy(ctx, copied); err != nil {
			return layer, err
		}
	}
	in.Copied = copied
	return layer, in.save()
}

// mergeCopy makes the changes from in.Copied to copied in the workspace. If that
// overwrites the workspace's own changes, a checkpoint keeps them.
func (in *instance) mergeCopy(ctx context.Context, copied snapshot.Entry) error {
	s := in.set
	errNothingNew := errors.New("nothing new")
	err := s.ws.Replace(ctx, func(present snapshot.Entry) (none record.Transition, err error) {
		back := container.CopyBack{Trees: s.rec.Trees, NewIno: s.rec.NewIno}
		tree, err := back.Merge(in.Copied, copied, present)
		if err != nil {
			return none, err
		}
		if tree == present {
			return none, errNothingNew
		}
		head := s.rec.Head()
		if len(back.Overwritten) > 0 {
			if head, err = s.ws.WithUnsaved(ctx, head, present, "results from a container"); err != nil {
				return none, err
			}
			notify.Notef(ctx, "these changed both in %s and in the sandbox, whose side is kept in checkpoint %d:%s",
				in.key, head.Number, phrase.Paths(back.Overwritten))
		}
		return record.Transition{Before: head, After: head, Tree: tree}, nil
	})
	if errors.Is(err, errNothingNew) {
		return nil
	}
	return err
}

// hasCopy reports whether the container has a copy of the workspace in place of a bind.
func (in *instance) hasCopy() bool { return in.Settings.Copy != "" }

// syncCopy makes the workspace and the container's copy of it equal, if there is one.
func (in *instance) syncCopy(ctx context.Context) error {
	if !in.hasCopy() {
		return nil
	}
	if _, err := in.index(ctx); err != nil {
		return err
	}
	present, err := in.set.ws.Present(ctx)
	if err != nil {
		return err
	}
	err = in.c.CopyIn(ctx, present, in.User, func() error {
		// A copy that is cut short must not be taken for the container's work.
		in.Copied = snapshot.Entry{}
		return in.save()
	})
	if err != nil || in.Copied.Exists() {
		return err
	}
	in.Copied = present
	return in.save()
}
