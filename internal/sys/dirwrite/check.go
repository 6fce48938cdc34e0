package dirwrite

import (
	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// expect is [applier.holds], with ErrMoved for "no".
func (a *applier) expect(at place, e *snapshot.Entry, strict bool) error {
	same, err := a.holds(at, e, strict)
	if err == nil && !same {
		return errMoved(at.path)
	}
	return err
}

// holds reports whether what is at a place is e, in data and mode, and for a
// directory in all below it. Extended attributes and setuid bits count only if
// strict: in files that we write, the system has a say in them.
func (a *applier) holds(at place, e *snapshot.Entry, strict bool) (bool, error) {
	st, err := at.dir.Lstat(at.name)
	if err != nil {
		if isAny(err, unix.ENOENT) {
			return !e.Exists(), nil
		}
		return false, failed("stat", at.path, err)
	}
	found := snapshot.FromStat(&st)
	switch {
	case found.Type != e.Type || found.Size != e.Size:
		return false, nil
	case e.Type == snapshot.TypeSymlink:
		target, err := at.dir.Readlink(at.name)
		return target == e.Target, failed("readlink", at.path, err)
	case (found.Perm^e.Perm)&0o777 != 0 || strict && found.Perm != e.Perm:
		return false, nil
	case e.IsDir():
		return a.holdsDir(at, e)
	case e.Type != snapshot.TypeFile:
		return true, nil
	}
	// Equal times prove nothing: a write through a mapping may leave them as they were.
	fd, err := at.dir.OpenFile(at.name)
	if isAny(err, unix.EACCES) { // its own mode shuts us out
		return found.Mtime == e.Mtime, nil
	}
	if vanished(err) {
		return false, nil
	}
	if err != nil {
		return false, failed("open", at.path, err)
	}
	defer fd.Close()
	same, err := a.holdsFile(fd, e, strict)
	if err == nil && same { // reading took time
		st, err = at.dir.Lstat(at.name)
		same = untouched(new(snapshot.FromStat(&st)), &found)
	}
	return same, failed("read", at.path, err)
}

// untouched reports whether a file's times, size and inode number are as in e. It
// compares the low 32 bits of the number, which an import always keeps.
func untouched(found, e *snapshot.Entry) bool {
	return found.Ctime == e.Ctime && found.Mtime == e.Mtime && found.Size == e.Size && uint32(found.Ino) == uint32(e.Ino)
}

func (a *applier) holdsFile(fd dirfd.FD, e *snapshot.Entry, strict bool) (bool, error) {
	if strict {
		if found, err := snapshot.ReadXattrs(fd); err != nil || found != e.Xattrs {
			return false, err
		}
	}
	return a.trees.SameBytes(fd, *e)
}

// holdsDir does not mind missing entries: some kinds are never written.
func (a *applier) holdsDir(at place, e *snapshot.Entry) (bool, error) {
	fd, err := at.dir.OpenDir(at.name)
	var names []string
	if err == nil {
		defer fd.Close()
		names, err = list(fd, at.path)
	}
	if isAny(err, unix.EACCES) { // nobody can have put anything there
		return true, nil
	}
	for _, name := range names {
		child, err := a.trees.Lookup(*e, name)
		if err != nil {
			return false, err
		}
		if same, err := a.holds(placeIn(fd, at.path, name), &child, false); err != nil || !same {
			return false, err
		}
	}
	return err == nil, failed("open", at.path, err)
}
