package procs

import (
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
)

type mount = mounttab.Mount

func mountsOf(pid int) []mount {
	mounts, _ := mounttab.Of(pid) // one that has gone, or is another user's, shows nothing
	return mounts
}

// place is a path within a device.
type place struct{ device, path string }

// locate finds path through the innermost of the mounts that match.
func locate(path string, mounts []mount, match func(mount) bool) (found place) {
	depth := 0
	for _, m := range mounts {
		if rest, ok := abspath.Below(m.Point, path); ok && len(m.Point) >= depth && match(m) {
			found, depth = place{m.Device, filepath.Join(m.Root, rest)}, len(m.Point)
		}
	}
	return found
}

// locateDir finds a directory of this process without touching it, if it is a
// mount point: its server may be the caller.
func locateDir(dir string) (place, []mount, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return place{}, nil, err
	}
	mounts := mountsOf(os.Getpid())
	if found := locate(dir, mounts, func(m mount) bool { return m.Point == dir }); found.device != "" {
		return found, mounts, nil
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return place{}, nil, err
	}
	return locate(dir, mounts, func(mount) bool { return true }), mounts, nil
}

// relative returns the path of file from p, if it lies there.
func (p place) relative(file place) (string, bool) {
	if p.device == "" || p.device != file.device {
		return "", false
	}
	return abspath.Below(p.path, file.path)
}
