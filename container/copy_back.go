package container

import "github.com/snapfs-go/snapfs/snapshot"

// sameInCopy compares what survives the way into a container and back.
func sameInCopy(a, b snapshot.Entry) bool {
	apart := a.Mtime.Sec - b.Mtime.Sec
	return a.SameData(b) && (a.Type == snapshot.TypeSymlink || a.Perm == b.Perm) && (a.Type != snapshot.TypeFile || -1 <= apart && apart <= 1)
}

// CopyBack carries what changed in the copy of a workspace into the workspace.
type CopyBack struct {
	Trees *snapshot.Store
	// NewIno gives an inode number that was never used before.
	NewIno func() uint64
	// Overwritten lists the paths that had changed in the workspace too.
	Overwritten []string
}

// Merge returns workspace with the changes from base to copied, which win.
// Files belong to whoever owns what they replace, or else their directory.
func (m *CopyBack) Merge(base, copied, workspace snapshot.Entry) (snapshot.Entry, error) {
	return m.dir("", base, copied, workspace)
}

func (m *CopyBack) dir(path string, base, copied, dir snapshot.Entry) (snapshot.Entry, error) {
	var edits []snapshot.Entry
	err := m.Trees.DiffDir(base, copied, func(was, now snapshot.Entry) error {
		ours, err := m.Trees.Lookup(dir, was.Name)
		if err != nil {
			return err
		}
		next, err := m.entry(snapshot.Join(path, was.Name), was, now, ours, dir)
		if next != ours {
			next.Name = was.Name
			edits = append(edits, next)
		}
		return err
	})
	if err != nil || len(edits) == 0 {
		return dir, err
	}
	if copied.IsDir() {
		dir.Mtime, dir.Ctime = copied.Mtime, copied.Mtime
	}
	return m.Trees.EditDir(dir, edits)
}

func (m *CopyBack) entry(path string, was, now, ours, parent snapshot.Entry) (next snapshot.Entry, err error) {
	uncopied := func(e snapshot.Entry) bool { return e.Type == snapshot.TypeOpaque || e.Type == snapshot.TypeSocket }
	switch {
	case uncopied(now), ours.Type == snapshot.TypeOpaque, uncopied(was) && !now.Exists(), !now.IsDir() && sameInCopy(was, now):
		return ours, nil
	case now.IsDir() && ours.IsDir():
		if !sameInCopy(was, now) {
			ours.Perm = now.Perm
		}
		return m.dir(path, was, now, ours)
	case !now.Exists() && was.IsDir() && ours.IsDir():
		// The directory stays if it holds files that only the workspace has.
		if next, err = m.dir(path, was, now, ours); next.Content.IsZero() {
			next = snapshot.Entry{}
		}
		return next, err
	}
	if now.Exists() {
		owner := parent
		if ours.Exists() {
			owner = ours
		}
		next = now
		next.UID, next.GID, next.Ino, next.Link, next.Ctime = owner.UID, owner.GID, m.NewIno(), 0, now.Mtime
		if ours.Type == now.Type && next.Xattrs.Size() == 0 {
			next.Xattrs = ours.Xattrs
		}
	}
	if now.IsDir() {
		// A directory that the workspace deleted comes back only if the copy changed something in it.
		if next, err = m.dir(path, was, now, holding(next, snapshot.Entry{})); err != nil || was.IsDir() && next.Content.IsZero() {
			return ours, err
		}
	}
	if ours.Exists() && (ours.IsDir() || !ours.SameData(was) && !ours.SameData(now)) {
		m.Overwritten = append(m.Overwritten, path)
	}
	return next, nil
}
