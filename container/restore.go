package container

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Restore brings the container's filesystem to a state. It changes only what
// differs from the last index, since what processes wrote after that is saved
// nowhere. If that fails it makes the container again, without the copy of the
// workspace. It may start the container.
func (c *Container) Restore(ctx context.Context, want snapshot.Layer) error {
	if !c.index.upper.Exists() {
		if _, err := c.Index(ctx); err != nil {
			return err
		}
	}
	err := c.e.explain(ctx, "restore the container "+c.Settings.Name+" in place", c.replay(ctx, want))
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrUnreachable) {
		notify.Notef(ctx, "making the container again, since this failed: %v", err)
		err = c.Remake(ctx, c.Settings, want)
	}
	return err
}

// Revive makes a container from settings and a state.
func (e *Engine) Revive(ctx context.Context, trees *snapshot.Store, s Settings, want snapshot.Layer) (*Container, error) {
	c := &Container{Settings: s, e: e, trees: trees}
	return c, c.Remake(ctx, s, want)
}

// Remake replaces the container by a running one with these settings and this
// state. The old one goes only once its successor holds its files and volumes.
func (c *Container) Remake(ctx context.Context, s Settings, want snapshot.Layer) error {
	return c.e.explain(ctx, "make the container "+s.Name, c.remake(context.WithoutCancel(ctx), s, want))
}

func (c *Container) remake(ctx context.Context, s Settings, want snapshot.Layer) error {
	old, name := c.id, s.Name
	if old != "" {
		name = spareName(name)
	}
	id, err := c.e.create(ctx, s, name)
	if err != nil {
		return err
	}
	next := &Container{Settings: s, e: c.e, trees: c.trees}
	next.Recall(c.index.layer)
	if err := next.fill(ctx, id, want); err != nil {
		return errors.Join(err, c.e.discard(ctx, id, false))
	}
	if old != "" {
		// Its processes may have data in a volume to put in order; if they cannot be
		// stopped, they are killed next.
		_ = c.Halt(ctx)
		if err := c.e.discard(ctx, old, false); err != nil {
			return errors.Join(err, c.e.discard(ctx, id, false))
		}
		err = c.e.api.ContainerRename(ctx, id, s.Name)
	}
	if err := errors.Join(err, c.become(ctx, id)); err != nil {
		return err
	}
	c.Settings = s
	c.Settings.pin(c.info.Mounts)
	if err := c.scan(ctx); err != nil {
		return err
	}
	if err := c.replay(ctx, want); err != nil {
		return err
	}
	return c.Start(ctx)
}

// fill makes c stand for a new container, and gives it the files of want. What is
// to be deleted needs a start, for which the old container may be in the way.
func (c *Container) fill(ctx context.Context, id string, want snapshot.Layer) error {
	if err := c.become(ctx, id); err != nil {
		return err
	}
	if err := c.scan(ctx); err != nil {
		return err
	}
	todo, err := c.planFor(want, c.exact)
	if err != nil {
		return err
	}
	todo.removals = nil
	return c.apply(ctx, todo)
}

// replay goes from the indexed state to want, and checks the result.
func (c *Container) replay(ctx context.Context, want snapshot.Layer) error {
	from := c.index.layer.Files
	todo, err := c.planFor(want, c.exact)
	if err != nil || todo.empty() {
		return err
	}
	if err := c.apply(ctx, todo); err != nil {
		return err
	}
	if err := c.scan(ctx); err != nil {
		return err
	}
	left, err := c.planFor(want, c.alike)
	if err != nil {
		return err
	}
	// What differs because a process has just written it is that process's doing.
	for _, path := range slices.Concat(slices.Collect(maps.Keys(left.puts)), left.removals) {
		was, err := c.trees.Find(from, path)
		if err != nil {
			return err
		}
		is, err := c.trees.Find(c.index.layer.Files, path)
		if err != nil {
			return err
		}
		if was.Exists() && was.Mtime == is.Mtime && c.alike(was, is) {
			return fmt.Errorf("/%s could not be changed", path)
		}
	}
	return nil
}

func (c *Container) planFor(want snapshot.Layer, same func(a, b snapshot.Entry) bool) (*plan, error) {
	layers, err := Align(c.trees, c.index.layer, want)
	if err != nil {
		return nil, err
	}
	p := &plan{trees: c.trees, spared: c.spared(), same: same}
	return p, p.compare("", layers[0].Files, layers[1].Files)
}

// alike compares all that the index can see of two files, but for their times.
func (c *Container) alike(a, b snapshot.Entry) bool {
	return a.SameData(b) && a.Perm == b.Perm && a.UID == b.UID && a.GID == b.GID && (c.index.byAPI || a.Xattrs == b.Xattrs)
}

// exact is alike with times, to the second if one of them is no finer.
func (c *Container) exact(a, b snapshot.Entry) bool {
	x, y := a.Mtime, b.Mtime
	return c.alike(a, b) && a.Xattrs == b.Xattrs && (a.IsDir() || x.Sec == y.Sec && (x.Nsec == y.Nsec || x.Nsec == 0 || y.Nsec == 0))
}
