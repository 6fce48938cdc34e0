package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Confinement takes both mounts and Landlock. Read-only mounts refuse what
// Landlock does not see (modes, owners, times), and can protect a directory
// inside a writable one. Landlock refuses writes to devices, changes to the
// mounts, and the ways round them through other processes in /proc.

// layer is one mount over a read-only world.
type layer struct {
	kind     layerKind
	from, at string
}

// At one path, the later kind ends up on top.
type layerKind int

const (
	writable layerKind = iota
	readOnly
	sandbox
	hidden
)

func confine(req *Request) error {
	rules, err := newRuleset()
	if err != nil {
		return forbiddenError{err}
	}
	layers := planLayers(req)
	if err := mountLayers(req, layers); err != nil {
		return err
	}
	for _, l := range layers {
		if l.kind == writable || l.kind == sandbox {
			if err := rules.allow(l.at); err != nil {
				return fmt.Errorf("allow writes to %s: %w", phrase.Quote(l.at), err)
			}
		}
	}
	rules.allowDevicesAndStreams()
	// The keeper's other threads stay unconfined, so the command must not trace it.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return forbiddenError{err}
	}
	if err := rules.enforce(); err != nil {
		return forbiddenError{fmt.Errorf("enforce Landlock: %w", err)}
	}
	return nil
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return abspath.Within(path, dir) })
}

// planLayers returns the mounts to make, outermost first.
func planLayers(req *Request) []layer {
	var layers []layer
	// What lies inside the source is covered by the sandbox, and needs no mount.
	add := func(kind layerKind, path string) {
		if !abspath.Within(path, req.Source) {
			layers = append(layers, layer{kind, path, path})
		}
	}
	add(sandbox, req.Sandbox)
	protected := slices.Concat(req.ReadOnly, req.Hidden)
	if req.Source != "" {
		layers = append(layers, layer{sandbox, req.Sandbox, req.Source})
	}
	for _, path := range req.ReadOnly {
		if !withinAny(path, req.Hidden) {
			add(readOnly, path)
		}
	}
	for _, path := range req.Hidden {
		if parent := filepath.Dir(path); !withinAny(parent, req.Hidden) {
			add(hidden, path)
		}
	}
	// A protected directory could be carried off by renaming one above it.
	// Mount points cannot be renamed, so those become mount points.
	allowed := slices.Clone(req.Writable)
	for _, l := range layers {
		for dir := filepath.Dir(l.at); dir != "/" && withinAny(dir, req.Writable); dir = filepath.Dir(dir) {
			allowed = append(allowed, dir)
		}
	}
	for _, path := range allowed {
		if !withinAny(path, protected) {
			add(writable, path)
		}
	}
	slices.SortFunc(layers, func(a, b layer) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.kind, b.kind)) })
	return slices.Compact(layers)
}

func mountLayers(req *Request, layers []layer) error {
	// Copies are taken first, while everything is still writable and in sight.
	trees := make([]int, len(layers))
	for i, l := range layers {
		if l.kind == hidden {
			continue
		}
		tree, err := unix.OpenTree(unix.AT_FDCWD, l.from, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return mountError(l.at, err)
		}
		defer func() { _ = unix.Close(tree) }()
		trees[i] = tree
	}
	// A mount on top of the root would not be seen.
	if layers[0].at != "/" || layers[0].kind != writable {
		if err := makeReadOnly("/", unix.AT_RECURSIVE); err != nil {
			return err
		}
	}
	for i, l := range layers {
		if l.kind == sandbox && l.at == req.Source {
			if err := mountLabel(req); err != nil {
				return err
			}
		}
		if err := l.mount(trees[i]); err != nil {
			return err
		}
	}
	for _, l := range layers {
		if l.kind == hidden {
			if err := makeReadOnly(l.at, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l layer) mount(tree int) error {
	switch {
	case l.at == "/" && l.kind == writable:
		return nil
	case l.kind == hidden:
		return mountError(l.at, unix.Mount("snapfs-hidden", l.at, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"))
	case l.kind == sandbox:
		// Beneath a hidden directory its mount point is missing.
		if err := os.MkdirAll(l.at, 0o755); err != nil {
			return mountError(l.at, errors.Unwrap(err))
		}
	}
	if err := unix.MoveMount(tree, "", unix.AT_FDCWD, l.at, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return mountError(l.at, err)
	}
	if l.kind == readOnly {
		return makeReadOnly(l.at, unix.AT_RECURSIVE)
	}
	return nil
}

func makeReadOnly(path string, flags uint) error {
	return mountError(path, unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
}
