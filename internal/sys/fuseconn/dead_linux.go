package fuseconn

import (
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"golang.org/x/sys/unix"
)

// ClearDead detaches the mounts of type fuse.fsType at dir whose server is gone.
// It stops at a live one or at another filesystem.
func ClearDead(dir, fsType string) error {
	dir, err := resolve(dir)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	for err == nil {
		var top string
		if top, err = typeAt(dir); err != nil || top != "fuse."+fsType || !dead(dir) {
			break
		}
		err = unmount(dir)
	}
	if err != nil {
		return fmt.Errorf("clear a dead mount: %w", err)
	}
	return nil
}

// DeadMounts lists the mounts of type fuse.fsType, of those that this user may
// enter, whose server is gone.
func DeadMounts(fsType string) (dirs []string) {
	table, _ := mounttab.Own() // without one, nothing was mounted
	for _, m := range table {
		if m.Type == "fuse."+fsType && dead(m.Point) {
			dirs = append(dirs, m.Point)
		}
	}
	return dirs
}

// dead asks with statfs, the one call that the kernel never answers from a cache.
func dead(dir string) bool {
	err := unix.Statfs(dir, new(unix.Statfs_t))
	return errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED)
}

// typeAt returns the type of the topmost mount at dir, if it is a mount point.
func typeAt(dir string) (string, error) {
	device, err := deviceOf(dir)
	if err != nil {
		return "", err
	}
	table, err := mounttab.Own()
	for _, m := range table {
		if m.Device == mounttab.Device(device) && m.Point == dir {
			return m.Type, nil
		}
	}
	return "", err
}
