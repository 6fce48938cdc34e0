package container

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Mount is a volume, a bound directory or a tmpfs of a container.
type Mount struct {
	// Source is a path of the engine's machine for a bind, and otherwise empty.
	Source   string
	Target   string
	Writable bool
}

// Mounts lists what is mounted in the container by its settings.
func (c *Container) Mounts() []Mount { return mountsOf(&c.info) }

func mountsOf(info *container.InspectResponse) (mounts []Mount) {
	for _, m := range info.Mounts {
		if m.Type != mount.TypeBind {
			m.Source = ""
		}
		mounts = append(mounts, Mount{m.Source, path.Clean(m.Destination), m.RW})
	}
	for target := range info.HostConfig.Tmpfs {
		mounts = append(mounts, Mount{Target: path.Clean(target), Writable: true})
	}
	slices.SortFunc(mounts, func(a, b Mount) int { return strings.Compare(a.Target, b.Target) })
	return mounts
}

// HostMounts is [Container.Mounts], in which a volume that is only another name for
// a directory of the engine's machine counts as a bind of that.
func (c *Container) HostMounts(ctx context.Context) ([]Mount, error) {
	mounts, err := c.e.hostMounts(ctx, c.info)
	return mounts, c.e.explain(ctx, "inspect the volumes of "+c.Settings.Name, err)
}

func (e *Engine) hostMounts(ctx context.Context, info container.InspectResponse) ([]Mount, error) {
	info.Mounts = slices.Clone(info.Mounts)
	for i, m := range info.Mounts {
		if m.Type != mount.TypeVolume {
			continue
		}
		volume, err := e.api.VolumeInspect(ctx, m.Name)
		if unlessMissing(err) != nil {
			return nil, err
		}
		if dir := VolumeDirectory(volume.Options); dir != "" {
			info.Mounts[i].Type, info.Mounts[i].Source = mount.TypeBind, dir
		}
	}
	return mountsOf(&info), nil
}

// VolumeDirectory returns the directory that a volume with these options binds, or "".
func VolumeDirectory(options map[string]string) string {
	if !strings.Contains(options["o"], "bind") || !path.IsAbs(options["device"]) {
		return ""
	}
	return path.Clean(options["device"])
}

// findMounts works out which paths are not the container's own.
func (c *Container) findMounts(ctx context.Context) error {
	if c.mounts != nil {
		return nil
	}
	mounts := []string{
		"proc", "sys", "dev", "etc/hosts", "etc/hostname", "etc/resolv.conf", "etc/mtab", ".dockerenv",
		"sbin/docker-init", "usr/sbin/docker-init", "usr/bin/docker-init", "run/.containerenv", "run/podman-init", idler[1:], remover[1:],
	}
	if c.e.podman {
		mounts = append(mounts, "run/secrets")
	}
	for _, m := range c.Mounts() {
		real, _, err := c.Resolve(ctx, m.Target)
		if err != nil {
			return err
		}
		mounts = append(mounts, real[1:])
	}
	c.mounts = mounts
	return nil
}

// Resolve follows the symlinks of an absolute path in the container, and
// reports whether anything is there.
func (c *Container) Resolve(ctx context.Context, abs string) (real string, exists bool, err error) {
	real, exists = "/", true
	for name := range strings.SplitSeq(strings.Trim(abs, "/"), "/") {
		if real = path.Join(real, name); !exists {
			continue
		}
		stat, err := c.e.api.ContainerStatPath(ctx, c.ID(), real)
		if exists = err == nil; !exists && !cerrdefs.IsNotFound(err) {
			return "", false, c.e.explain(ctx, "look up "+real+" in the container", err)
		}
		if stat.Mode&fs.ModeSymlink != 0 && path.IsAbs(stat.LinkTarget) {
			real = stat.LinkTarget
		}
	}
	return real, exists, nil
}

// Mounted reports whether an absolute path without symlinks lies in a mount.
func (c *Container) Mounted(ctx context.Context, abs string) (bool, error) {
	err := c.findMounts(ctx)
	return inAny(abs[1:], c.mounts), err
}

// inAny reports whether path is one of dirs or lies below one.
func inAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return snapshot.Within(path, dir) })
}

// holdsAny reports whether one of paths is dir or lies below it.
func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return snapshot.Within(path, dir) })
}
