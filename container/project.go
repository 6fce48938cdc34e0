package container

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// Project marks what another program made for snapfs, as the devcontainer
// program and Compose do.
type Project struct {
	// Name is random. It is Compose's project name, and the value of [LabelProject].
	Name string `json:"name"`
	// Images is part of the names of the images that are built for it, beside
	// those that Compose names after the project.
	Images string `json:"images,omitempty"`
}

// LabelProject is the label of a project's main container.
const LabelProject = "snapfs.project"

// ServiceOf returns what messages call a project's container that has these labels.
func ServiceOf(labels map[string]string) string {
	return cmp.Or(labels["com.docker.compose.service"], "the devcontainer")
}

// ProjectPrefix starts the name of every project.
const ProjectPrefix = "snapfs-"

// ProjectOf returns the name of the project that has a container with these labels, or "".
func ProjectOf(labels map[string]string) string {
	if composed := labels[labelComposed]; strings.HasPrefix(composed, ProjectPrefix) {
		return composed
	}
	return labels[LabelProject]
}

// Compose gives its images the first label too, and only its containers the second.
const (
	labelComposed = "com.docker.compose.project"
	labelConfig   = "com.docker.compose.config-hash"
)

// members lists a project's containers. One that the user ran from an image of
// theirs has that image's labels, and is not among them.
func (e *Engine) members(ctx context.Context, p Project) (members []container.Summary, err error) {
	for _, labels := range [][2]string{{LabelProject, LabelProject}, {labelComposed, labelConfig}} {
		containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", labels[0]+"="+p.Name))})
		if err != nil {
			return nil, err
		}
		for _, c := range containers {
			img, err := e.api.ImageInspect(ctx, c.ImageID)
			if unlessMissing(err) != nil {
				return nil, err
			}
			own := c.Labels[labels[1]]
			listed := slices.ContainsFunc(members, func(other container.Summary) bool { return other.ID == c.ID })
			if !listed && own != "" && (img.Config == nil || img.Config.Labels[labels[1]] != own) {
				members = append(members, c)
			}
		}
	}
	return members, nil
}

// StartServices starts a project's stopped containers, but for its main one. One
// that does not start costs a warning.
func (e *Engine) StartServices(ctx context.Context, p Project, main string) error {
	stopped, err := e.members(ctx, p)
	stopped = slices.DeleteFunc(stopped, func(c container.Summary) bool { return c.ID == main || c.State != container.StateExited })
	var failures error
	// One may need another's network, so there are rounds for as long as any starts.
	for before := 0; len(stopped) != before; {
		before, failures = len(stopped), nil
		stopped = slices.DeleteFunc(stopped, func(c container.Summary) bool {
			err := e.api.ContainerStart(ctx, c.ID, container.StartOptions{})
			failures = errors.Join(failures, err)
			return err == nil
		})
	}
	if len(stopped) > 0 {
		notify.Notef(ctx, "warning: a service of the devcontainer did not start: %v", failures)
	}
	return e.explain(ctx, "start the devcontainer's services", err)
}

// removeNetwork spares a network that a container still has. The engine only
// minds those that run, and the others could never be started again.
func (e *Engine) removeNetwork(ctx context.Context, n network.Summary) error {
	users, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("network", n.Name))})
	if err != nil || len(users) > 0 {
		return err
	}
	return e.api.NetworkRemove(ctx, n.ID)
}

// RemoveProject removes a project's containers, networks, volumes and images.
func (e *Engine) RemoveProject(ctx context.Context, p Project) (err error) {
	check := func(failure error) { err = errors.Join(err, unlessMissing(failure)) }
	composed := filters.NewArgs(filters.Arg("label", labelComposed+"="+p.Name))
	members, failure := e.members(ctx, p)
	check(failure)
	for _, c := range members {
		check(e.discard(ctx, c.ID, true))
	}
	networks, failure := e.api.NetworkList(ctx, network.ListOptions{Filters: composed})
	check(failure)
	for _, n := range networks {
		check(e.removeNetwork(ctx, n))
	}
	volumes, failure := e.api.VolumeList(ctx, volume.ListOptions{Filters: filters.NewArgs(filters.Arg("name", p.Name))})
	check(failure)
	for _, v := range volumes.Volumes {
		// A volume with a name of its own is meant to outlive the project.
		if strings.HasPrefix(v.Name, p.Name) {
			check(e.api.VolumeRemove(ctx, v.Name, false))
		}
	}
	images, failure := e.api.ImageList(ctx, image.ListOptions{})
	check(failure)
	for _, img := range images {
		for _, name := range img.RepoTags {
			short := name[strings.LastIndexByte(name, '/')+1:]
			if strings.HasPrefix(short, p.Name) || p.Images != "" && strings.Contains(short, p.Images) {
				check(e.untag(ctx, name))
			}
		}
	}
	return e.explain(ctx, "remove the devcontainer", err)
}
