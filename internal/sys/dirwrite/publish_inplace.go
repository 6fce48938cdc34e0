package dirwrite

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

func (a *applier) takeAdjust(at place, s *step) error {
	// The mode comes last: it is what tells Resume that the step is done.
	set := func(at place, e *snapshot.Entry) error {
		fd, err := at.dir.OpenFile(at.name)
		if isAny(err, unix.EACCES) {
			return errors.Join(a.setTimes(at, e), a.chmodAt(at, e.Perm))
		}
		if err != nil {
			return failed("open", at.path, err)
		}
		defer fd.Close()
		if err = a.setTimes(at, e); err == nil {
			err = a.chmod(fd, at.path, e.Perm)
		}
		if err != nil {
			return err
		}
		return a.sync.add(at.dir, fd, at.path)
	}
	st, err := at.dir.Lstat(at.name)
	if err != nil || st.Nlink > 1 {
		return errMoved(s.path)
	}
	found := snapshot.FromStat(&st)
	a.onUndo(s, func(_ *dirfd.Cursor, at place) error { return set(at, &found) })
	return set(at, &s.to)
}

func (a *applier) takeAdjustDir(c *dirfd.Cursor, s *step) error {
	fd, err := c.Dir(s.path)
	if err != nil {
		return failed("open", s.path, err)
	}
	if !s.dir.managed {
		return failed("change the mode or attributes of", s.path, unix.EPERM)
	}
	found, err := snapshot.ReadXattrs(fd)
	if err != nil {
		return failed("read the attributes of", s.path, err)
	}
	for _, name := range differingXattrs(s.from.Xattrs, s.to.Xattrs) {
		// Opening a directory up has changed its access control list.
		if name != accessList && !sameXattr(found, s.from.Xattrs, name) && !sameXattr(found, s.to.Xattrs, name) {
			return errMoved(s.path)
		}
	}
	a.onUndo(s, func(c *dirfd.Cursor, _ place) error {
		return a.setDirAttrs(c, s.path, s.to.Xattrs, s.from.Xattrs, s.dir.oldPerm)
	})
	return a.setDirAttrs(c, s.path, s.from.Xattrs, s.to.Xattrs, s.to.Perm)
}

const accessList = "system.posix_acl_access"

// setDirAttrs leaves the directory open to us until [applier.finish].
func (a *applier) setDirAttrs(c *dirfd.Cursor, path string, from, to snapshot.Xattrs, perm uint32) error {
	fd, err := c.Dir(path)
	if err != nil {
		return failed("open", path, err)
	}
	if err := a.setXattrs(fd, path, from, to); err != nil {
		return err
	}
	return a.chmod(fd, path, perm|0o700)
}

func (a *applier) takeRemoveDir(at place, s *step) error {
	if s.inGitDir() || at.name == ".git" {
		if err := a.unlockGit(s.path); err != nil {
			return err
		}
	}
	err := a.rmdir(at)
	if isAny(err, unix.ENOENT) {
		return nil
	}
	if isAny(err, unix.ENOTEMPTY, unix.EEXIST, unix.EBUSY) {
		if s.to.Exists() && !a.resume {
			return failed("replace", s.path, fmt.Errorf("the directory holds something excluded, or %w", ErrMoved))
		}
		a.kept = append(a.kept, snapshot.Warning{Path: s.path, Reason: "the directory holds something that is not to be removed"})
		return nil
	}
	if err != nil {
		return err
	}
	s.dir.home.dirty = true
	a.onUndo(s, func(c *dirfd.Cursor, at place) error {
		if err := a.mkdir(at); err != nil {
			return err
		}
		if _, err := a.own(at, &s.from); err != nil {
			return err
		}
		s.dir.managed = true
		return a.setDirAttrs(c, s.path, snapshot.Xattrs{}, s.from.Xattrs, s.dir.oldPerm)
	})
	return nil
}
