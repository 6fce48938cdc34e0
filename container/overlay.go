package container

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/snapshot"
)

// overlay is the directories of a container's overlayfs, on the engine's machine.
type overlay struct {
	Upper string
	// Lower has the image's layers, topmost first.
	Lower []string
}

func (o overlay) all() []string { return append([]string{o.Upper}, o.Lower...) }

// check fails unless this process sees all of the directories.
func (o overlay) check() error {
	for _, dir := range o.all() {
		if _, err := os.Stat(dir); err != nil {
			return err
		}
	}
	return nil
}

// homes lists the directories in which the engine keeps these layers and their
// like. Every engine keeps a layer at HOME/ID/diff or HOME/ID/fs.
func (o overlay) homes() (homes []string) {
	for _, dir := range o.all() {
		homes = append(homes, path.Dir(path.Dir(dir)))
	}
	slices.Sort(homes)
	return slices.Compact(homes)
}

// findOverlay returns the container's directories, or else [errNoDirectory] with the reason.
func (c *Container) findOverlay(ctx context.Context) (overlay, error) {
	data := c.info.GraphDriver.Data
	switch {
	case c.e.remapped, c.e.podman && c.info.HostConfig.UsernsMode != "":
		return overlay{}, fmt.Errorf("%w: it has a user namespace of its own", errNoDirectory)
	case c.e.driver == "overlayfs":
		return c.findMountedOverlay(ctx)
	case c.e.driver != "overlay2" && c.e.driver != "overlay", data["UpperDir"] == "", data["LowerDir"] == "":
		return overlay{}, fmt.Errorf("%w: the engine's storage driver is %s", errNoDirectory, c.e.driver)
	}
	return overlay{Upper: data["UpperDir"], Lower: strings.Split(data["LowerDir"], ":")}, nil
}

// findMountedOverlay is for containerd's image store, where only the table of mounts names the directories.
func (c *Container) findMountedOverlay(ctx context.Context) (overlay, error) {
	elsewhere := fmt.Errorf("%w: the engine uses containerd's image store, and its mounts cannot be seen from here", errNoDirectory)
	if !c.e.endpoint.Local() {
		return overlay{}, elsewhere
	}
	if dirs, found := c.overlayInTables(ctx); found {
		return dirs, nil
	}
	// The engine mounts a stopped container for as long as an export of it is open.
	export, err := c.e.api.ContainerExport(ctx, c.id)
	if err != nil {
		return overlay{}, err
	}
	defer export.Close()
	if dirs, found := c.overlayInTables(ctx); found {
		return dirs, nil
	}
	return overlay{}, elsewhere
}

// overlayInTables looks for the container's root among the mounts that this process
// sees, and those of the engine and the container. A rootless engine has its own.
func (c *Container) overlayInTables(ctx context.Context) (dirs overlay, found bool) {
	for _, pid := range []int{os.Getpid(), c.e.pid(ctx), c.info.State.Pid} {
		// The process may have gone, or its number be that of a virtual machine's.
		mounts, _ := mounttab.Of(pid)
		isContainer := pid == c.info.State.Pid && slices.ContainsFunc(mounts, func(m mounttab.Mount) bool {
			return m.Point == "/etc/hostname" && path.Base(path.Dir(m.Root)) == c.id
		})
		for _, m := range mounts {
			if path.Base(m.Point) != c.id && (!isContainer || m.Point != "/") {
				continue
			}
			if dirs = parseOverlay(m.Overlay); dirs.Upper != "" {
				return dirs, true
			}
		}
	}
	return overlay{}, false
}

// pid returns the id of the process that listens at the engine's socket, or else zero.
func (e *Engine) pid(ctx context.Context) int {
	conn, err := e.api.Dialer()(ctx)
	if err != nil {
		return 0
	}
	defer conn.Close()
	peer, _ := wire.PeerOf(conn) // A failure leaves it zero.
	return peer.PID
}

// parseOverlay reads the options of an overlayfs, as a table of mounts has them.
func parseOverlay(options string) (dirs overlay) {
	for option := range strings.SplitSeq(options, ",") {
		name, value, _ := strings.Cut(option, "=")
		// The kernel writes a space, a comma and their like in octal, as Go does.
		if text, err := strconv.Unquote(`"` + value + `"`); err == nil {
			value = text
		}
		switch name {
		case "upperdir":
			dirs.Upper = value
		case "lowerdir":
			dirs.Lower = strings.Split(value, ":")
		case "lowerdir+":
			dirs.Lower = append(dirs.Lower, value)
		}
	}
	for i, dir := range dirs.Lower {
		// To fit many layers into the options, containerd names them from their common home.
		if !path.IsAbs(dir) {
			dirs.Lower[i] = path.Join(dirs.Upper, "../..", dir)
		}
	}
	return dirs
}

// marks is how the names begin of the extended attributes that an overlayfs keeps for itself.
type marks string

const (
	trustedMarks marks = "trusted.overlay."
	// userMarks are those of the option userxattr, which a rootless engine needs.
	userMarks marks = "user.overlay."
)

func (m marks) opaque() string { return string(m) + "opaque" }

func whiteout(e snapshot.Entry) bool { return e.Type == snapshot.TypeChar && e.Rdev == 0 }

// hides reports whether nothing of the layers below shows through e.
func (m marks) hides(e snapshot.Entry) bool {
	opaque, _ := e.Xattrs.Get(m.opaque())
	return e.Exists() && !e.IsDir() || opaque == "y"
}

// indirect reports whether e's content lies elsewhere, as it may with the
// options metacopy and redirect_dir.
func (m marks) indirect(e snapshot.Entry) bool {
	if e.Xattrs.Size() == 0 {
		return false
	}
	_, metacopy := e.Xattrs.Get(string(m) + "metacopy")
	_, redirect := e.Xattrs.Get(string(m) + "redirect")
	return metacopy || redirect
}

// plain returns e without the attributes that belong to the engine.
func (m marks) plain(e snapshot.Entry) snapshot.Entry {
	for name := range e.Xattrs.All() {
		if strings.HasPrefix(name, string(m)) || strings.HasPrefix(name, "trusted.") || name == "security.selinux" {
			e.Xattrs = e.Xattrs.Without(name)
		}
	}
	return e
}
