package dirwrite

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// seal gives a new file or directory its attributes. The order matters: a change
// of owner clears setuid bits and capabilities, and setting an extended
// attribute takes the permission to write.
func (w *writer) seal(at place, fd dirfd.FD, e *snapshot.Entry) error {
	perm, err := w.own(at, e)
	if err == nil {
		err = w.setTimes(at, e)
	}
	if err == nil {
		err = w.setXattrs(fd, at.path, snapshot.Xattrs{}, e.Xattrs)
	}
	if err == nil {
		err = w.chmod(fd, at.path, perm)
	}
	if err != nil {
		return err
	}
	if e.IsDir() {
		return w.sync.add(fd, fd, at.path)
	}
	return w.sync.add(at.dir, fd, at.path)
}

// own sets the owner, if we are root. It returns the mode to set, which loses its
// setuid and setgid bits if the owner could not be set.
func (w *writer) own(at place, e *snapshot.Entry) (perm uint32, err error) {
	if w.euid != 0 {
		return e.Perm, nil
	}
	err = w.do("chown", at.path, func() error {
		return unix.Fchownat(int(at.dir), at.name, int(e.UID), int(e.GID), unix.AT_SYMLINK_NOFOLLOW)
	})
	if isAny(err, unix.EPERM) || unsupported(err) { // a user namespace, or a file server that distrusts root
		w.skip(at.path, fmt.Sprintf("its owner cannot be set to %d:%d", e.UID, e.GID))
		return e.Perm &^ (unix.S_ISUID | unix.S_ISGID), nil
	}
	return e.Perm, err
}

// setXattrs changes the attributes in which from and to differ. One that the
// filesystem, or our privilege, does not allow is reported and left out.
func (w *writer) setXattrs(fd dirfd.FD, path string, from, to snapshot.Xattrs) error {
	for _, name := range differingXattrs(from, to) {
		value, keep := to.Get(name)
		err := w.do("set attribute", path, func() error {
			if keep {
				return unix.Fsetxattr(int(fd), name, []byte(value), 0)
			}
			return unix.Fremovexattr(int(fd), name)
		})
		privileged := !strings.HasPrefix(name, "user.")
		switch {
		case err == nil || isAny(err, dirfd.ErrNoXattr):
		case unsupported(err) || privileged && isAny(err, unix.EPERM, unix.EACCES):
			w.skip(path, fmt.Sprintf("its extended attribute %q cannot be set here", name))
		default:
			return err
		}
	}
	return nil
}

// differingXattrs puts access control lists last, since they change the mode.
func differingXattrs(a, b snapshot.Xattrs) []string {
	var names, acls []string
	add := func(name string) {
		if strings.HasPrefix(name, "system.") {
			acls = append(acls, name)
		} else {
			names = append(names, name)
		}
	}
	for name := range a.All() {
		if _, ok := b.Get(name); !ok {
			add(name)
		}
	}
	for name := range b.All() {
		if !sameXattr(a, b, name) {
			add(name)
		}
	}
	return append(names, acls...)
}

func sameXattr(a, b snapshot.Xattrs, name string) bool {
	x, inA := a.Get(name)
	y, inB := b.Get(name)
	return inA == inB && x == y
}
