package container

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/image"
)

// labelBuilder is all that Compose puts on an image if it builds without BuildKit.
const labelBuilder = "com.docker.compose.image.builder"

// ImageNames maps the names of the engine's images to their ids.
func (e *Engine) ImageNames(ctx context.Context) (map[string]string, error) {
	images, err := e.api.ImageList(ctx, image.ListOptions{})
	names := map[string]string{}
	for _, img := range images {
		for _, name := range img.RepoTags {
			names[name] = img.ID
		}
	}
	return names, e.explain(ctx, "list the images", err)
}

// ReturnNames gives back those of [Engine.ImageNames] that a project's build has taken,
// as Compose does for a service with both "image" and "build". The new image is
// named after the project instead, and so is removed with it.
func (e *Engine) ReturnNames(ctx context.Context, p Project, before map[string]string) (failures error) {
	now, err := e.ImageNames(ctx)
	if err != nil {
		return err
	}
	for name, id := range now {
		former := before[name]
		if former == "" || former == id {
			continue
		}
		// The user may have built it meanwhile.
		if built, err := e.builtFor(ctx, p, id); err != nil || !built {
			failures = errors.Join(failures, unlessMissing(err))
			continue
		}
		own := p.Name + "-built:" + strings.TrimPrefix(id, "sha256:")
		failures = errors.Join(failures, e.api.ImageTag(ctx, id, own), unlessMissing(e.api.ImageTag(ctx, former, name)))
	}
	return e.explain(ctx, "give your images their names back", failures)
}

// builtFor reports whether Compose has built an image for a project.
func (e *Engine) builtFor(ctx context.Context, p Project, id string) (bool, error) {
	img, err := e.api.ImageInspect(ctx, id)
	if err != nil || img.Config == nil {
		return false, err
	}
	if img.Config.Labels[labelComposed] == p.Name {
		return true, nil
	}
	if img.Config.Labels[labelBuilder] == "" {
		return false, nil
	}
	members, err := e.members(ctx, p)
	if err != nil {
		return false, err
	}
	for _, c := range members {
		used, err := e.api.ImageInspect(ctx, c.ImageID)
		if err != nil {
			return false, err
		}
		// The devcontainer program may have put a layer on top, for the user's id.
		if n := len(img.RootFS.Layers); len(used.RootFS.Layers) >= n && slices.Equal(used.RootFS.Layers[:n], img.RootFS.Layers) {
			return true, nil
		}
	}
	return false, nil
}
