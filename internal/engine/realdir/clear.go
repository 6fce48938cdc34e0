package realdir

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Clear deletes all that is in dir, read-only directories too. It follows no
// symlink, not even one that stands in dir's place, and deletes nothing while
// something is mounted inside. A missing dir is no error.
func Clear(dir string) error {
	return deleteIn(dir, func(fd dirfd.FD) error { return empty(fd, dir) })
}

// deleteIn opens dir for fn to delete in, unless it is missing or holds a mount.
func deleteIn(dir string, fn func(dirfd.FD) error) error {
	fd, err := openToDelete(unix.AT_FDCWD, dir)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	if err != nil {
		return &fs.PathError{Op: "remove", Path: dir, Err: err}
	}
	defer fd.Close()
	mounts, err := fd.Mounts()
	if err != nil {
		return err
	}
	if len(mounts) > 0 {
		first := filepath.Join(dir, slices.Min(slices.Collect(maps.Keys(mounts))))
		return api.Errorf(api.ErrBusy, "something is mounted at %s\nUnmount it, then remove the sandbox again.",
			phrase.Quote(first))
	}
	return fn(fd)
}

// openToDelete opens a directory, and gives its owner the right to delete in it.
func openToDelete(parent dirfd.FD, name string) (dirfd.FD, error) {
	st, err := parent.Lstat(name)
	if err != nil {
		return -1, err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return -1, unix.ENOTDIR
	}
	if st.Mode&0o700 != 0o700 && int(st.Uid) == unix.Geteuid() && st.Uid != 0 {
		// If this fails, the deletion fails too, and reports the cause.
		_ = unix.Fchmodat(int(parent), name, uint32(st.Mode)&0o7777|0o700, 0)
	}
	return parent.OpenDir(name)
}

func empty(dir dirfd.FD, path string) error {
	names, err := dir.Names()
	if err != nil {
		return &fs.PathError{Op: "list", Path: path, Err: err}
	}
	for _, name := range names {
		if err := remove(dir, name, filepath.Join(path, name)); err != nil {
			return err
		}
	}
	return nil
}

func remove(parent dirfd.FD, name, path string) error {
	unlink := func(flags int) error {
		return dirfd.Retry(func() error { return unix.Unlinkat(int(parent), name, flags) })
	}
	dir, err := openToDelete(parent, name)
	if err == nil {
		defer dir.Close()
		if err := empty(dir, path); err != nil {
			return err
		}
		err = unlink(unix.AT_REMOVEDIR)
	} else if errors.Is(err, unix.ENOTDIR) {
		err = unlink(0)
	}
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}
