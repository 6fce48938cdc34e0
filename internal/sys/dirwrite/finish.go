package dirwrite

import (
	"errors"
	"slices"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

func (a *applier) rollBack() error {
	c := a.cursor()
	defer c.Close()
	if err := a.undoTo(c, 0); err != nil {
		return errors.Join(err, a.unlockGit(""), a.syncDirs())
	}
	return a.finish(false)
}

// undoTo takes back all but the first n changes. Going on past a failure would
// break the order of ranks, and lose an old file that lies under a hidden name.
func (a *applier) undoTo(c *dirfd.Cursor, n int) error {
	for ; len(a.undo) > n; a.undo = a.undo[:len(a.undo)-1] {
		if err := a.undo[len(a.undo)-1](c); err != nil {
			return err
		}
	}
	return nil
}

// finish tidies up, after success or after a rollback. There is no going back
// from here, so it does not heed cancellation, and tries twice.
func (a *applier) finish(landed bool) (err error) {
	for range 2 {
		if err = errors.Join(a.discardHidden(), a.unlockGit("")); err == nil {
			err = a.closeDirs(landed)
		}
		if err = a.sync.wait(err); err == nil {
			break
		}
	}
	return err
}

func (a *applier) discardHidden() error {
	for _, s := range a.steps {
		s.dir.dirty = s.dir.dirty || s.staged
		if s.aside != nil {
			s.aside.dirty = true
		}
	}
	return inRuns(a, a.steps, func(c *dirfd.Cursor, s *step) error {
		discard := func(d *directory, ending string) error {
			name := a.hidden(s.path, ending)
			return ifPresent(c, d.path, func(fd dirfd.FD) error { return a.discard(place{fd, name, s.path}) })
		}
		if s.staged {
			if err := discard(s.dir, staged); err != nil {
				return err
			}
		}
		if s.aside != nil {
			return discard(s.aside, aside)
		}
		return nil
	})
}

// closeDirs gives directories their last modes and times, and syncs them.
// Children come first, since a parent may shut us out.
func (a *applier) closeDirs(landed bool) error {
	c := a.cursor()
	defer c.Close()
	a.expectSyncs()
	for _, d := range slices.Backward(a.dirs) {
		if !d.dirty && !a.plan.Exact {
			continue
		}
		err := ifPresent(c, d.path, func(fd dirfd.FD) error { return a.closeDir(fd, d, landed) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) closeDir(fd dirfd.FD, d *directory, landed bool) error {
	st, err := fd.Stat()
	if err != nil {
		return failed("stat", d.path, err)
	}
	found, perm := snapshot.FromStat(&st), d.oldPerm
	if landed {
		perm = d.newPerm
	}
	if landed && a.plan.Exact && d.to.IsDir() && found.Mtime != d.to.Mtime {
		d.dirty = true
		if a.owns(st.Uid) {
			err = a.setTimes(place{fd, ".", d.path}, &d.to)
		} else {
			a.skip(d.path, "the directory is another user's, and keeps its time")
		}
	}
	if err == nil && d.dirty && d.managed && found.Perm != perm {
		err = a.chmod(fd, d.path, perm)
	}
	if err != nil || !d.dirty {
		return err
	}
	return a.sync.add(fd, fd, d.path)
}

// expectSyncs returns the directories that have changed. If there are many, it has the
// whole filesystem synced in place of each one.
func (a *applier) expectSyncs() []*directory {
	dirty := slices.DeleteFunc(slices.Clone(a.dirs), func(d *directory) bool { return !d.dirty })
	if len(dirty) > fewSyncs {
		a.sync.count = fewSyncs
	}
	return dirty
}

// syncDirs makes the steps so far durable.
func (a *applier) syncDirs() error {
	return a.sync.wait(inRuns(a, a.expectSyncs(), func(c *dirfd.Cursor, d *directory) error {
		return ifPresent(c, d.path, func(fd dirfd.FD) error {
			d.dirty = d.managed // it may yet have to be closed
			return a.sync.add(fd, fd, d.path)
		})
	}))
}
