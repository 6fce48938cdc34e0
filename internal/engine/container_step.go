package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// prepareEnvironment routes a command, and readies its container. It returns
// the environment's name, and the key of its box unless that is the host.
func (s *sandbox) prepareEnvironment(ctx context.Context, x *api.Execution, dir string) (name, key string, err error) {
	if x == nil {
		return string(routing.Host), "", nil
	}
	r, err := s.route(ctx, x.In, dir)
	if err != nil {
		return "", "", err
	}
	if x.Network != "" && r.env.Kind != routing.Image {
		return "", "", api.Errorf(api.ErrInvalid, "--network is for a container made from an image, and this would run in %s\nLeave it out, or use --in image:REF.", r.env)
	}
	if r.env.Kind == routing.Host {
		if s.isContainer() {
			return "", "", api.Errorf(api.ErrUnsupported, "the sandbox %s is a container, and has no directory on the host\nLeave out --in.", s.name)
		}
		return r.env.String(), "", nil
	}
	s.e.docks.working.RLock()
	defer s.e.docks.working.RUnlock()
	boxes, err := s.boxes()
	if err != nil {
		return "", "", err
	}
	b := new(boxes[r.key()])
	if b.ID != "" {
		if err = s.wake(ctx, b, x.Network); errors.Is(err, errStartOver) {
			b, err = s.makeBox(ctx, r, *x, *b)
		}
	} else if err = s.e.dropBox(ctx, *b); err == nil {
		b, err = s.makeBox(ctx, r, *x, box{})
	}
	if err == nil {
		err = s.exchange(ctx, b)
	}
	return r.env.String(), r.key(), err
}

// errReplaced reports that another container has the name of a box's.
var errReplaced = errors.New("has been replaced by one of another image, which these checkpoints do not fit")

// outOfReach reports whether a failure of reach leaves a container that can be
// neither read nor made again for now. The workspace stays usable.
func outOfReach(err error) bool {
	return errors.Is(err, container.ErrUnreachable) || errors.Is(err, container.ErrPaused) || errors.Is(err, errReplaced)
}

// reach connects b to its container. If that has gone, the error is ErrGone.
func (s *sandbox) reach(ctx context.Context, b *box) error {
	dock, err := s.e.dock(ctx, b.Endpoint)
	if err != nil {
		return err
	}
	if b.c != nil {
		if err := b.c.Refresh(ctx); !errors.Is(err, container.ErrGone) {
			return err
		}
	}
	c, err := dock.Open(ctx, s.trees, b.ID)
	if err == nil {
		c.Settings = b.Settings
	} else if errors.Is(err, container.ErrGone) {
		// Its owner may have made it again, or we may have crashed while doing so.
		if c, err = dock.Open(ctx, s.trees, b.Settings.Name); err == nil && c.Settings.Image != b.Settings.Image {
			err = api.Errorf(api.ErrUnsupported, "the container %s %w\nMake a new sandbox for it, or rename it.", b.Settings.Name, errReplaced)
		} else if err == nil {
			c.Settings.Copy, b.Copied = b.Settings.Copy, snapshot.Entry{}
			err = s.refuseSourceBinds(c)
		}
	}
	if err != nil {
		b.c = nil
		return err
	}
	c.Recall(b.First.Now)
	if state := stateOf(s.head().Containers, b.key); state != nil && state.Image == b.Settings.Image {
		c.Recall(state.Now)
	}
	b.c = c
	return s.putBox(b)
}

// wake makes sure that b's container runs, and sees the sandbox.
func (s *sandbox) wake(ctx context.Context, b *box, network string) error {
	err := s.reach(ctx, b)
	if errors.Is(err, container.ErrGone) {
		if b.Borrowed {
			return api.Errorf(api.ErrNotFound, "%w\n\"snapfs restore %d\" makes it again, as it was at that checkpoint.", err, s.head().Number)
		}
		notify.Notef(ctx, "the container of %s has gone; making it again from checkpoint %d", b.key, s.head().Number)
		err = s.reviveBox(ctx, b, s.recorded(*b).Now)
	}
	if err == nil && !b.c.Running() {
		err = s.startServices(ctx, b)
	}
	if err != nil {
		return err
	}
	if next, changed := s.wantedSettings(b, network); changed {
		if slices.ContainsFunc(s.e.stepsOf(s), func(st *step) bool { return st.container == b.key }) {
			return api.Errorf(api.ErrBusy, "a step is running in %s, which would have to be made again for that\nWait for it to end.", b.key)
		}
		layer, err := s.indexBox(ctx, b)
		if err != nil {
			return err
		}
		if err := s.remade(b, b.c.Remake(ctx, next, layer)); err != nil {
			return err
		}
	}
	// A container keeps the mount that it was started with, dead or alive.
	if b.Bound != "" && s.space.isMount() && !b.seesMount {
		if err := b.c.Halt(ctx); err != nil {
			return err
		}
	}
	if err := b.c.Start(ctx); err != nil {
		return err
	}
	b.seesMount = true
	return s.putBox(b)
}

// startServices starts what Compose runs beside b's container, as after a reboot.
func (s *sandbox) startServices(ctx context.Context, b *box) error {
	if b.Project == nil {
		return nil
	}
	dock, err := s.e.dock(ctx, b.Endpoint)
	if err != nil {
		return err
	}
	return dock.StartServices(ctx, *b.Project, b.ID)
}

// wantedSettings returns b's, for where the sandbox stands now and for a network.
func (s *sandbox) wantedSettings(b *box, network string) (next container.Settings, changed bool) {
	next = b.Settings
	if b.Bound != "" && b.Bound != s.now().Path {
		next.Rebind(string(b.Bound), s.path())
		changed = true
	}
	if network != "" && network != string(next.Host.NetworkMode) {
		next.SetNetwork(network)
		changed = true
	}
	return next, changed
}

// remade saves b after an attempt to make its container again, which may have
// got halfway, and passes the attempt's error on.
func (s *sandbox) remade(b *box, err error) error {
	if b.c.ID() != "" && b.c.ID() != b.ID {
		b.Copied, b.seesMount = snapshot.Entry{}, s.space.attached()
		if b.Bound != "" {
			b.Bound = s.now().Path
		}
	}
	if b.c.ID() == "" {
		b.c = nil
	}
	return errors.Join(err, s.putBox(b))
}
