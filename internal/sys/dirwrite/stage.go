package dirwrite

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// inRuns calls fn for each item, in parallel. Neighbours share a cursor.
func inRuns[T any](a *applier, items []T, fn func(c *dirfd.Cursor, item T) error) error {
	run := 1 + len(items)/fewSyncs
	return a.pool.Each((len(items)+run-1)/run, func(i int) error {
		c := a.cursor()
		defer c.Close()
		for _, item := range items[i*run : min(len(items), (i+1)*run)] {
			if err := fn(c, item); err != nil {
				return err
			}
		}
		return nil
	})
}

// vanished reports that a path no longer leads through directories.
func vanished(err error) bool { return isAny(err, unix.ENOENT, unix.ENOTDIR, unix.ELOOP) }

// isDeleted reports whether an open directory has been removed, as "git gc" removes empty ones.
func isDeleted(dir dirfd.FD) bool {
	st, err := dir.Stat()
	return err != nil || st.Nlink == 0
}

// stage writes and syncs all that is new. It is the only phase that needs room
// on the disk, or files from the store.
func (a *applier) stage() error {
	puts := slices.DeleteFunc(slices.Clone(a.steps), func(s *step) bool { return s.action != put })
	if err := a.offerLinks(puts); err != nil {
		return err
	}
	if len(puts) > fewSyncs {
		a.sync.count = fewSyncs
	}
	err := inRuns(a, puts, func(c *dirfd.Cursor, s *step) error {
		at, err := locate(c, s.path)
		if vanished(err) {
			return errMoved(s.dir.path)
		}
		if err != nil {
			return err
		}
		s.staged, at.name = true, a.hidden(s.path, staged)
		err = a.write(at, snapshot.Join(s.dir.path, at.name), &s.to)
		if vanished(err) && isDeleted(at.dir) {
			return errMoved(s.dir.path)
		}
		return err
	})
	if err == nil {
		err = a.finishLinks()
	}
	a.steps = slices.DeleteFunc(a.steps, func(s *step) bool {
		return s.to.Type == snapshot.TypeFIFO && slices.Contains(a.skipped, snapshot.Warning{Path: s.path, Reason: reasonNoNode})
	})
	return a.sync.wait(err)
}
