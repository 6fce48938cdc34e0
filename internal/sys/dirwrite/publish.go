package dirwrite

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// publish takes the steps, one by one.
func (a *applier) publish() error {
	c := a.cursor()
	defer c.Close()
	for i, s := range a.steps {
		err := a.ctx.Err()
		if err == nil && i > 0 && needsSync(a.steps[i-1], s) {
			err = a.syncDirs()
		}
		if err == nil && !a.holdsBack(s) {
			err = a.take(c, s)
		}
		if vanished(err) || isAny(err, unix.EEXIST) || a.resume && errors.Is(err, ErrMoved) {
			err = a.moved(s.path)
		}
		if err != nil {
			return err
		}
	}
	if err := a.checkDisplaced(); err != nil {
		return err
	}
	return a.syncDirs()
}

// needsSync reports whether last must be durable before next is carried out.
func needsSync(last, next *step) bool {
	return last.rank != next.rank && (last.rank == rankAddObject || next.rank > rankChangeGit)
}

func (a *applier) take(c *dirfd.Cursor, s *step) error {
	at, err := locate(c, s.path)
	if err != nil {
		return err
	}
	s.dir.dirty = true
	switch s.action {
	case removeDir:
		return a.takeRemoveDir(at, s)
	case adjustDir:
		return a.takeAdjustDir(c, s)
	}
	expected := &s.from
	if expected.IsDir() { // an earlier step has removed it
		expected = new(snapshot.Entry)
	}
	st, err := at.dir.Lstat(at.name)
	if s.action == remove && isAny(err, unix.ENOENT) {
		return nil
	}
	if err := a.expect(at, expected, true); err != nil {
		return err
	}
	switch {
	case s.action == adjust:
		return a.takeAdjust(at, s)
	case s.addsObject():
		// This is never taken back. Git does not write an object that it finds, so
		// a "git add" may rely on it at once.
		return a.move(at.named(a.hidden(s.path, staged)), at)
	case !expected.Exists():
		return a.takeAdd(at, s, a.move)
	}
	return a.displace(c, at, s, snapshot.FromStat(&st))
}

// displace replaces or removes a file that has just been checked. No rename is
// conditional, so it looks again afterwards, and puts back what it did not expect.
func (a *applier) displace(c *dirfd.Cursor, at place, s *step, checked snapshot.Entry) (err error) {
	mark := len(a.undo)
	if s.action == remove {
		err = a.moveAside(c, at, s, s.dir.home)
	} else {
		err = a.takeReplace(c, at, s)
	}
	if err != nil {
		return err
	}
	old, home := at.named(a.hidden(s.path, staged)), s.dir
	if s.aside != nil {
		old, home = place{c.Above(s.aside.depth), a.hidden(s.path, aside), s.path}, s.aside
	}
	st, err := old.dir.Lstat(old.name)
	found := snapshot.FromStat(&st)
	found.Ctime = checked.Ctime // the rename itself changed it
	if err == nil && found == checked {
		if found.Type == snapshot.TypeFile && !s.inGitDir() {
			a.displaced = append(a.displaced, displaced{home.path, old.name, s.path, found.Size, found.Mtime})
		}
		return nil
	}
	if err := a.undoTo(c, mark); err != nil {
		return err
	}
	return errMoved(s.path)
}

// onUndo records how to take back what was done at s's path.
func (a *applier) onUndo(s *step, undo func(c *dirfd.Cursor, at place) error) {
	a.undo = append(a.undo, func(c *dirfd.Cursor) error {
		s.dir.dirty, s.dir.home.dirty = true, true
		at, err := locate(c, s.path)
		if err != nil {
			return err
		}
		return undo(c, at)
	})
}

// takeAdd brings in what was staged, by a move or by a swap.
func (a *applier) takeAdd(at place, s *step, rename func(from, to place) error) error {
	name := a.hidden(s.path, staged)
	if err := rename(at.named(name), at); err != nil {
		return err
	}
	a.onUndo(s, func(_ *dirfd.Cursor, at place) error {
		// It is about to be deleted, and must not take an edit with it.
		err := a.expect(at, &s.to, false)
		if errors.Is(err, ErrMoved) && s.inGitDir() && s.aside == nil {
			// Git writes some files, such as COMMIT_EDITMSG, under no lock. Its version stays.
			return nil
		}
		if err != nil {
			return err
		}
		return rename(at, at.named(name))
	})
	return nil
}

func (a *applier) takeReplace(c *dirfd.Cursor, at place, s *step) error {
	if err := a.takeAdd(at, s, a.swap); !unsupported(err) {
		return err
	}
	if err := a.moveAside(c, at, s, s.dir); err != nil {
		return err
	}
	return a.takeAdd(at, s, a.move)
}

func (a *applier) moveAside(c *dirfd.Cursor, at place, s *step, home *directory) error {
	name := a.hidden(s.path, aside)
	err := a.move(at, place{c.Above(home.depth), name, s.path})
	if isAny(err, unix.EXDEV) && home != s.dir { // a mount, which will stay, lies between
		return a.moveAside(c, at, s, s.dir)
	}
	if err != nil {
		return err
	}
	s.aside, home.dirty = home, true
	a.onUndo(s, func(c *dirfd.Cursor, at place) error {
		err := a.move(place{c.Above(home.depth), name, s.path}, at)
		if err == nil {
			s.aside = nil
		}
		return err
	})
	return nil
}
