package dirwrite

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// place is a name in an open directory. Its path is the one that the user
// knows, even while the name is a hidden one.
type place struct {
	dir        dirfd.FD
	name, path string
}

func (p place) named(name string) place { return place{p.dir, name, p.path} }

func placeIn(dir dirfd.FD, dirPath, name string) place {
	return place{dir, name, snapshot.Join(dirPath, name)}
}

// locate opens the directory that holds path. The root is "." in itself.
func locate(c *dirfd.Cursor, path string) (place, error) {
	parent, name := snapshot.Split(path)
	dir, err := c.Dir(parent)
	return place{dir, cmp.Or(name, "."), path}, failed("open", parent, err)
}

// ifPresent calls fn with the directory at path, unless that has vanished.
func ifPresent(c *dirfd.Cursor, path string, fn func(dirfd.FD) error) error {
	fd, err := c.Dir(path)
	if vanished(err) {
		return nil
	}
	if err != nil {
		return failed("open", path, err)
	}
	return fn(fd)
}

func failed(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: cmp.Or(path, "."), Err: err}
}

func isAny(err error, errnos ...unix.Errno) bool {
	errno, ok := errors.AsType[unix.Errno](err)
	return ok && slices.Contains(errnos, errno)
}

// unsupported reports whether the filesystem lacks an operation.
func unsupported(err error) bool {
	return isAny(err, unix.EINVAL, unix.ENOSYS, unix.ENOTSUP, unix.EOPNOTSUPP)
}

// ops is the one way by which anything on disk is changed or synced.
type ops struct {
	before func(op, path string) error
}

func (o ops) do(op, path string, call func() error) error {
	if o.before != nil {
		if err := o.before(op, path); err != nil {
			return failed(op, path, err)
		}
	}
	return failed(op, path, dirfd.Retry(call))
}

func (o ops) mkdir(at place) error {
	return o.do("mkdir", at.path, func() error { return unix.Mkdirat(int(at.dir), at.name, 0o700) })
}

func (o ops) rmdir(at place) error {
	return o.do("rmdir", at.path, func() error { return unix.Unlinkat(int(at.dir), at.name, unix.AT_REMOVEDIR) })
}

func (o ops) chmod(fd dirfd.FD, path string, perm uint32) error {
	return o.do("chmod", path, func() error { return unix.Fchmod(int(fd), perm) })
}

func (o ops) chmodAt(at place, perm uint32) error {
	return o.do("chmod", at.path, func() error { return chmodAt(at, perm) })
}

func (o ops) setTimes(at place, e *snapshot.Entry) error {
	atime := cmp.Or(e.Atime, e.Mtime)
	return o.do("set times", at.path, func() error {
		a, errA := unix.TimeToTimespec(atime.Std())
		m, errM := unix.TimeToTimespec(e.Mtime.Std())
		if err := errors.Join(errA, errM); err != nil {
			return err
		}
		return unix.UtimesNanoAt(int(at.dir), at.name, []unix.Timespec{a, m}, unix.AT_SYMLINK_NOFOLLOW)
	})
}

func (o ops) swap(a, b place) error {
	return o.do("swap", a.path, func() error { return renameWith(a, b, renameSwap) })
}

// move renames to a name that must be free.
func (o ops) move(from, to place) error {
	err := o.do("move", from.path, func() error { return renameWith(from, to, renameNoReplace) })
	if !unsupported(err) {
		return err
	}
	return o.do("rename", from.path, func() error {
		if _, err := to.dir.Lstat(to.name); err == nil {
			return unix.EEXIST
		}
		return unix.Renameat(int(from.dir), from.name, int(to.dir), to.name)
	})
}

// discard deletes something that we made or moved aside, if it is there, with
// all below it. A directory of the user's never comes here.
func (o ops) discard(at place) error {
	st, err := at.dir.Lstat(at.name)
	if err != nil {
		if isAny(err, unix.ENOENT) {
			return nil
		}
		return failed("stat", at.path, err)
	}
	e := snapshot.FromStat(&st)
	if !e.IsDir() {
		return o.do("unlink", at.path, func() error { return unix.Unlinkat(int(at.dir), at.name, 0) })
	}
	if e.Perm&0o700 != 0o700 {
		if err := o.chmodAt(at, 0o700); err != nil {
			return err
		}
	}
	fd, err := at.dir.OpenDir(at.name)
	if err != nil {
		return failed("open", at.path, err)
	}
	defer fd.Close()
	if err := o.discardIn(fd, at.path, ""); err != nil {
		return err
	}
	return o.rmdir(at)
}

// discardIn discards the children of dir whose names start with prefix.
func (o ops) discardIn(dir dirfd.FD, path, prefix string) error {
	names, err := list(dir, path)
	for _, name := range names {
		if err == nil && strings.HasPrefix(name, prefix) {
			err = o.discard(placeIn(dir, path, name))
		}
	}
	return err
}

// list leaves the offset of dir alone, so that it can be listed again.
func list(dir dirfd.FD, path string) ([]string, error) {
	fd, err := dir.OpenDir(".")
	if err != nil {
		return nil, failed("open", path, err)
	}
	defer fd.Close()
	names, err := fd.Names()
	return names, failed("list", path, err)
}
