package gate

import (
	"context"
	"maps"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	docker "github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/container"
)

// freeName gives the container another name if the one that it asks for is taken.
// Compose finds it by its labels, and its network still knows it by the old name.
func (g *Gate) freeName(ctx context.Context, req *request) error {
	mode := &req.HostConfig.NetworkMode
	if renamed := g.renamed[mode.ConnectedContainer()]; renamed != "" {
		*mode = docker.NetworkMode("container:" + renamed)
	}
	if req.name == "" {
		return nil
	}
	holder, err := g.api.ContainerInspect(ctx, req.name)
	if cerrdefs.IsNotFound(err) {
		return nil
	}
	// A name such as "db" also finds a container whose id starts that way.
	if err != nil || holder.Name != "/"+req.name {
		return err
	}
	free := g.rules.Project + "-" + req.name
	g.rules.Note("the name %s is taken, so the container of %s is called %s", req.name, req.service, free)
	g.renamed[req.name], req.name = free, free
	return nil
}

// freePorts lets the engine choose a port of the host in place of each that another container has.
func (g *Gate) freePorts(ctx context.Context, req *request) error {
	wanted := req.HostConfig.PortBindings
	if len(wanted) == 0 {
		return nil
	}
	taken, err := g.takenPorts(ctx)
	if err != nil {
		return err
	}
	for _, inside := range slices.Sorted(maps.Keys(wanted)) {
		for i, outside := range wanted[inside] {
			port := outside.HostPort + "/" + inside.Proto()
			if holder := taken[port]; holder != "" {
				g.rules.Note("the port %s is taken by the container %s, so %s gets a free one, which \"docker ps\" shows", port, holder, req.service)
				wanted[inside][i].HostPort = ""
			}
		}
	}
	return nil
}

// takenPorts maps ports of the host, as in 80/tcp, to the names of the containers that have them.
// A sandbox's container counts even while it is stopped, since any command may start it.
func (g *Gate) takenPorts(ctx context.Context) (map[string]string, error) {
	all, err := g.api.ContainerList(ctx, docker.ListOptions{All: true})
	if err != nil {
		return nil, err
	}
	taken := map[string]string{}
	for _, c := range all {
		project := container.ProjectOf(c.Labels)
		if project == g.rules.Project || project == "" && c.State != docker.StateRunning {
			continue
		}
		info, err := g.api.ContainerInspect(ctx, c.ID)
		if cerrdefs.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for inside, bindings := range info.HostConfig.PortBindings {
			for _, outside := range bindings {
				if outside.HostPort != "" && outside.HostPort != "0" {
					taken[outside.HostPort+"/"+inside.Proto()] = strings.TrimPrefix(info.Name, "/")
				}
			}
		}
	}
	return taken, nil
}
