package container

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
)

// Service is one of a project's containers.
type Service struct {
	ID string
	// Name is as [ServiceOf] gives it.
	Name    string
	Running bool
	// Mounts are as [Container.HostMounts] gives them.
	Mounts []Mount
	// NetworkOf is the id of the service whose network this one uses, if any.
	NetworkOf string
}

// StartedAt differs for each time that the container was started.
func (c *Container) StartedAt() string { return c.info.State.StartedAt }

// Services lists a project's containers, its main one too.
func (e *Engine) Services(ctx context.Context, p Project) ([]Service, error) {
	const doing = "list the devcontainer's services"
	members, err := e.members(ctx, p)
	if err != nil {
		return nil, e.explain(ctx, doing, err)
	}
	var services []Service
	ids := map[string]string{} // by id and by name
	for _, member := range members {
		info, err := e.api.ContainerInspect(ctx, member.ID)
		if cerrdefs.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, e.explain(ctx, doing, err)
		}
		mounts, err := e.hostMounts(ctx, info)
		if err != nil {
			return nil, e.explain(ctx, doing, err)
		}
		ids[strings.TrimPrefix(info.Name, "/")], ids[info.ID] = info.ID, info.ID
		services = append(services, Service{
			ID: info.ID, Name: ServiceOf(member.Labels), Running: info.State.Running,
			Mounts: mounts, NetworkOf: info.HostConfig.NetworkMode.ConnectedContainer(),
		})
	}
	for i, s := range services {
		services[i].NetworkOf = ids[s.NetworkOf]
	}
	slices.SortFunc(services, func(a, b Service) int { return strings.Compare(a.Name, b.Name) })
	return services, nil
}

// StartService starts a service, unless it is running.
func (e *Engine) StartService(ctx context.Context, s Service) error {
	return e.explain(ctx, "start "+s.Name, e.api.ContainerStart(ctx, s.ID, container.StartOptions{}))
}

// StopServices stops services, each with the time that its settings give it.
func (e *Engine) StopServices(ctx context.Context, services []Service) error {
	failures := make([]error, len(services))
	var together sync.WaitGroup
	for i, s := range services {
		together.Go(func() {
			failures[i] = e.explain(ctx, "stop "+s.Name, unlessMissing(e.api.ContainerStop(ctx, s.ID, container.StopOptions{})))
		})
	}
	together.Wait()
	return errors.Join(failures...)
}

// Shared is something through which a project and another container reach each other's data.
type Shared struct {
	// What names it, as in "the volume cache".
	What string
	// Container is the other one's name, and Project that of its project, if snapfs made it.
	Container, Project string
}

// Shared lists the writable volumes that a project has in common with any other
// container, and the writable binds and the networks that it has in common with another project.
func (e *Engine) Shared(ctx context.Context, p Project) (shared []Shared, err error) {
	all, err := e.api.ContainerList(ctx, container.ListOptions{All: true})
	if err != nil {
		return nil, e.explain(ctx, "list the containers", err)
	}
	var own []string
	for _, c := range all {
		if ProjectOf(c.Labels) == p.Name {
			own = append(own, sharable(c)...)
		}
	}
	for _, c := range all {
		project := ProjectOf(c.Labels)
		if project == p.Name || len(c.Names) == 0 {
			continue
		}
		for _, what := range sharable(c) {
			if slices.Contains(own, what) {
				shared = append(shared, Shared{what, strings.TrimPrefix(c.Names[0], "/"), project})
			}
		}
	}
	return shared, nil
}

func sharable(c container.Summary) (all []string) {
	inProject := ProjectOf(c.Labels) != ""
	for _, m := range c.Mounts {
		switch {
		case m.RW && m.Type == mount.TypeVolume:
			all = append(all, "the volume "+m.Name)
		case m.RW && m.Type == mount.TypeBind && inProject:
			all = append(all, "the bind of "+m.Source)
		}
	}
	if !inProject || c.NetworkSettings == nil {
		return all
	}
	for _, name := range slices.Sorted(maps.Keys(c.NetworkSettings.Networks)) {
		if !slices.Contains([]string{"bridge", "podman", "none"}, name) {
			all = append(all, fmt.Sprintf("the network %s (where a service's address may lead to either)", name))
		}
	}
	return all
}
