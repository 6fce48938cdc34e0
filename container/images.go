package container

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/snapfs-go/snapfs/snapshot"
)

// SnapshotPrefix begins the name of every snapshot. No public registry is ever
// asked for such a name.
const SnapshotPrefix = "localhost/snapfs/"

func (e *Engine) repository() string { return SnapshotPrefix + e.store }

func (e *Engine) owns(image string) bool { return strings.HasPrefix(image, e.repository()+":") }

// HasSnapshot reports whether an image is a snapshot of this store, and is there.
func (e *Engine) HasSnapshot(ctx context.Context, name string) bool {
	if !e.owns(name) {
		return false
	}
	_, err := e.api.ImageInspect(ctx, name)
	return err == nil
}

// RemoveSnapshot removes an image if it is a snapshot of this store.
func (e *Engine) RemoveSnapshot(ctx context.Context, name string) error {
	if !e.owns(name) {
		return nil
	}
	return e.explain(ctx, "remove the image "+name, e.untag(ctx, name))
}

// Snapshot commits an image with the given one's settings and the layer's
// files, and returns its name.
func (e *Engine) Snapshot(ctx context.Context, trees *snapshot.Store, imageID string, layer snapshot.Layer) (string, error) {
	tag := strings.ToLower(rand.Text()[:12])
	name := e.repository() + ":" + tag
	return name, e.explain(ctx, "commit an image", e.commit(ctx, trees, e.Idle("twin-"+tag, imageID, "none"), layer, name))
}

func (e *Engine) commit(ctx context.Context, trees *snapshot.Store, s Settings, layer snapshot.Layer, name string) (err error) {
	original, err := e.api.ImageInspect(ctx, s.Image)
	if err != nil {
		return err
	}
	s.Host.Init = nil
	id, err := e.create(ctx, s, s.Name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.discard(context.WithoutCancel(ctx), id, true)) }()
	twin := &Container{Settings: s, e: e, trees: trees}
	if err := twin.become(ctx, id); err != nil {
		return err
	}
	if err := twin.findMounts(ctx); err != nil {
		return err
	}
	p := &plan{trees: trees, spared: twin.mounts, same: twin.exact}
	if err := p.compare("", layer.Image, layer.Files); err != nil {
		return err
	}
	if len(p.removals) > 0 {
		p.removals = append(p.removals, idler[1:])
	}
	if err := twin.apply(ctx, p); err != nil {
		return err
	}
	config := &container.Config{Entrypoint: []string{}, Cmd: []string{}}
	if original.Config != nil {
		config.Entrypoint = append(config.Entrypoint, original.Config.Entrypoint...)
		config.Cmd = append(config.Cmd, original.Config.Cmd...)
		config.Healthcheck = original.Config.Healthcheck
	}
	// Docker reads the command from Config, and Podman from Changes.
	opts := container.CommitOptions{Reference: name, Config: config}
	if e.podman {
		opts.Changes = []string{instruction("ENTRYPOINT", config.Entrypoint) + "\n" + instruction("CMD", config.Cmd)}
	}
	_, err = e.api.ContainerCommit(ctx, id, opts)
	return err
}

func instruction(name string, args []string) string {
	list, _ := json.Marshal(args) // strings always encode
	return name + " " + string(list)
}

// Sweep removes this store's idle containers and snapshots, but for those whose
// names are to be kept. Nothing else of the store may use the engine meanwhile.
func (e *Engine) Sweep(ctx context.Context, keep map[string]bool) error {
	e.readers.stopAll()
	ours := filters.NewArgs(filters.Arg("label", labelStore+"="+e.store))
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	for _, c := range containers {
		if name := c.Labels[labelName]; slices.Contains(c.Names, "/"+name) && !keep[name] {
			err = errors.Join(err, e.discard(ctx, c.ID, true))
		}
	}
	images, failure := e.api.ImageList(ctx, image.ListOptions{Filters: ours})
	err = errors.Join(err, failure)
	for _, img := range images {
		for _, name := range img.RepoTags {
			if e.owns(name) && !keep[name] {
				err = errors.Join(err, e.untag(ctx, name))
			}
		}
	}
	return e.explain(ctx, "remove unused containers and images", err)
}

// untag removes a name, and with the last one its image. An image that a
// container uses stays, and so do the images that it was made from.
func (e *Engine) untag(ctx context.Context, name string) error {
	_, err := e.api.ImageRemove(ctx, name, image.RemoveOptions{})
	if cerrdefs.IsConflict(err) {
		return nil
	}
	return unlessMissing(err)
}
