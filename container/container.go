package container

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Container is one container. [Container.Run] and [Container.Live] may be called
// at any time; all other methods one at a time.
type Container struct {
	// Settings is kept up to date when the container is made again.
	Settings Settings

	e     *Engine
	trees *snapshot.Store
	info  container.InspectResponse
	// mounts are the paths that are not the container's own, as paths of a tree.
	mounts []string

	mu    sync.Mutex // guards id and index against the two concurrent methods
	id    string
	index index
}

// Open takes up an existing container by its name or id.
func (e *Engine) Open(ctx context.Context, trees *snapshot.Store, name string) (*Container, error) {
	c := &Container{e: e, trees: trees}
	if err := c.become(ctx, name); err != nil {
		return nil, err
	}
	c.Settings = settingsOf(&c.info)
	c.Settings.pin(c.info.Mounts)
	return c, nil
}

// Create makes a container and starts it. If that fails, nothing is left.
func (e *Engine) Create(ctx context.Context, trees *snapshot.Store, s Settings) (*Container, error) {
	id, err := e.create(ctx, s, s.Name)
	if err != nil {
		return nil, e.explain(ctx, "make the container "+s.Name, err)
	}
	c := &Container{Settings: s, e: e, trees: trees}
	if err = c.become(ctx, id); err == nil {
		c.Settings.pin(c.info.Mounts)
		err = c.Start(ctx)
	}
	if err != nil {
		// Volumes that the settings pin count as named, and stay.
		return nil, errors.Join(err, e.discard(context.WithoutCancel(ctx), id, true))
	}
	return c, nil
}

func (e *Engine) create(ctx context.Context, s Settings, name string) (string, error) {
	if err := e.checkParts(ctx, s); err != nil {
		return "", err
	}
	// The image's name is used only while it still refers to the same image.
	if s.Config.Image == "" {
		s.Config.Image = s.Image
	} else if img, err := e.api.ImageInspect(ctx, s.Config.Image); err != nil || img.ID != s.Image {
		s.Config.Image = s.Image
	}
	// Older engines take one network at first.
	first, others := &network.NetworkingConfig{}, maps.Clone(s.Networks)
	primary := s.Host.NetworkMode.NetworkName()
	if s.Host.NetworkMode.IsDefault() {
		delete(others, "bridge")
	} else if n := others[primary]; n != nil {
		first.EndpointsConfig = map[string]*network.EndpointSettings{primary: n}
		delete(others, primary)
	}
	// A request that is cut short could still leave a container, of unknown id.
	made, err := e.api.ContainerCreate(context.WithoutCancel(ctx), &s.Config, &s.Host, first, nil, name)
	if err != nil {
		return "", err
	}
	for other, n := range others {
		if err := e.api.NetworkConnect(ctx, other, made.ID, n); err != nil {
			return "", errors.Join(err, e.discard(context.WithoutCancel(ctx), made.ID, true))
		}
	}
	return made.ID, nil
}

// checkParts fails if the image or the network is missing. Docker would miss the
// network only at the start, when the container to be replaced is already gone.
func (e *Engine) checkParts(ctx context.Context, s Settings) error {
	_, err := e.api.ImageInspect(ctx, s.Image)
	if cerrdefs.IsNotFound(err) {
		return fmt.Errorf("%w %s, which has been removed\nBring the same one back with \"docker pull\" or \"docker load\"", ErrNoImage, cmp.Or(s.Config.Image, s.Image))
	}
	if mode := s.Host.NetworkMode; err == nil && !e.podman && mode != "" && mode.IsUserDefined() {
		if _, err = e.api.NetworkInspect(ctx, string(mode), network.InspectOptions{}); cerrdefs.IsNotFound(err) {
			return fmt.Errorf("there is no network %q\n\"docker network ls\" lists them", mode)
		}
	}
	return err
}

// become points c at another container, and forgets what was indexed of the last.
func (c *Container) become(ctx context.Context, name string) error {
	if err := c.inspect(ctx, name); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.id, c.mounts = c.info.ID, nil
	c.index = index{layer: snapshot.Layer{Image: c.index.layer.Image, Files: c.index.layer.Image}}
	return nil
}

func (c *Container) inspect(ctx context.Context, name string) error {
	info, err := c.e.api.ContainerInspect(ctx, name)
	switch {
	case cerrdefs.IsNotFound(err):
		return fmt.Errorf("%w: %s", ErrGone, name)
	case err != nil:
	case info.ContainerJSONBase == nil, info.State == nil, info.Config == nil, info.HostConfig == nil:
		err = errors.New("the engine's answer is incomplete")
	case info.State.Paused:
		return fmt.Errorf("%w\nRun \"docker unpause %s\"", ErrPaused, strings.TrimPrefix(info.Name, "/"))
	default:
		c.info = info
	}
	return c.e.explain(ctx, "inspect the container "+name, err)
}

// ID is the container's id. It changes when the container is made again.
func (c *Container) ID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.id
}

// ImageName is what the container's image was called when it was made.
func (c *Container) ImageName() string { return c.info.Config.Image }

// Refresh asks the engine how the container is. If it was removed, the error is
// [ErrGone].
func (c *Container) Refresh(ctx context.Context) error { return c.inspect(ctx, c.id) }

// Running reports whether the container ran when it was last looked at.
func (c *Container) Running() bool { return c.info.State.Running }

// Start starts the container, unless it is running.
func (c *Container) Start(ctx context.Context) (err error) {
	if c.Running() {
		return nil
	}
	if c.Settings.idle() {
		err = c.upload(ctx, func(w *tar.Writer) error { return c.e.archiveProgram(w, idler) })
	}
	if err == nil {
		err = c.e.api.ContainerStart(ctx, c.id, container.StartOptions{})
	}
	if err != nil {
		return c.e.explain(ctx, "start the container "+c.Settings.Name, err)
	}
	return c.Refresh(ctx)
}

// Halt ends the container's processes. A container that would remove itself if
// it stopped is restarted instead.
func (c *Container) Halt(ctx context.Context) (err error) {
	if !c.Running() {
		return nil
	}
	// What the user's own container serves may have data in a volume to put in order.
	grace := container.StopOptions{Timeout: new(2)}
	if c.Settings.idle() {
		grace.Timeout = new(0)
	}
	if c.info.HostConfig.AutoRemove {
		err = c.restart(ctx, grace)
	} else {
		err = c.e.api.ContainerStop(ctx, c.id, grace)
	}
	if err != nil {
		return c.e.explain(ctx, "stop the container "+c.Settings.Name, err)
	}
	return c.Refresh(ctx)
}

// restart stops and starts the container. Docker before 23 now and then removes a
// self-removing one instead, which is [ErrGone]. Its anonymous volumes would go
// too, so a twin that never runs holds them meanwhile.
func (c *Container) restart(ctx context.Context, grace container.StopOptions) (err error) {
	if !c.info.HostConfig.AutoRemove {
		return c.e.api.ContainerRestart(ctx, c.id, grace)
	}
	twin, err := c.e.create(ctx, c.Settings, spareName(c.Settings.Name))
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	defer func() { err = errors.Join(err, c.e.discard(ctx, twin, false)) }()
	if err = c.e.api.ContainerRestart(ctx, c.id, grace); err == nil {
		return nil
	}
	if now, failure := c.e.api.ContainerInspect(ctx, c.id); unlessMissing(failure) != nil || failure == nil && now.State.Running {
		return err
	}
	return cmp.Or(c.e.discard(ctx, c.id, false), ErrGone)
}

// spareName names a container that stands beside the one of that name for a moment.
func spareName(name string) string { return name + "-" + strings.ToLower(rand.Text()[:6]) }

// Remove removes the container of these settings, with the volumes that were
// made for it alone. It is for containers that snapfs made.
func (e *Engine) Remove(ctx context.Context, id string, s Settings) error {
	e.readers.release(id)
	err := e.discard(ctx, id, true)
	for _, volume := range s.Volumes {
		// One that another container uses stays.
		if failure := e.api.VolumeRemove(ctx, volume, false); !cerrdefs.IsConflict(failure) {
			err = errors.Join(err, unlessMissing(failure))
		}
	}
	return e.explain(ctx, "remove the container "+s.Name, err)
}

// discard removes a container at once, and returns when it has gone.
func (e *Engine) discard(ctx context.Context, id string, volumes bool) error {
	if e.podman {
		// Podman would wait for it to end by itself. This fails if it is not running.
		_ = e.api.ContainerKill(ctx, id, "KILL")
	}
	for giveUp := time.Now().Add(5 * time.Minute); ; {
		err := e.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: volumes})
		// A conflict means that it is removing itself, which takes long for a large one.
		if !cerrdefs.IsConflict(err) || time.Now().After(giveUp) {
			return unlessMissing(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Live lists the trees that only c holds, for the collector.
func (c *Container) Live() []snapshot.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := []snapshot.Entry{c.index.layer.Image, c.index.layer.Files, c.index.upper}
	return slices.DeleteFunc(all, func(e snapshot.Entry) bool { return !e.Exists() })
}
