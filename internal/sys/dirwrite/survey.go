package dirwrite

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/snapshot"
)

// survey lists the steps.
func (a *applier) survey() error {
	err := a.surveyDir(place{a.root, ".", ""}, &directory{from: a.plan.From, to: a.plan.To}, nil)
	slices.SortStableFunc(a.steps, func(x, y *step) int { return cmp.Compare(x.rank, y.rank) })
	return err
}

func (a *applier) surveyDir(at place, d, parent *directory) error {
	d.path, d.home, d.dirty = at.path, d, a.resume
	if parent != nil {
		d.depth, d.replaced = parent.depth+1, parent.replaced || d.to.Exists() && !d.to.IsDir()
	}
	if !d.to.IsDir() {
		d.home = parent.home
	}
	if ok, err := a.enter(at, d); err != nil || !ok {
		return err
	}
	fd, err := at.dir.OpenDir(at.name)
	if vanished(err) {
		return a.moved(d.path)
	}
	if err != nil {
		return failed("open", d.path, err)
	}
	defer fd.Close()
	err = a.trees.DiffDir(d.from, d.to, func(from, to snapshot.Entry) error {
		if err := a.ctx.Err(); err != nil {
			return err
		}
		child := placeIn(fd, d.path, from.Name)
		if graft, ok := a.grafts[child.path]; ok {
			if !from.IsDir() || !to.IsDir() {
				return failed("replace", a.plan.GitDir, snapshot.ErrInvalid)
			}
			child.dir, child.name = graft, "."
		}
		return a.surveyEntry(child, d, &from, &to)
	})
	if err == nil && a.resume {
		err = a.discardIn(fd, d.path, a.prefix())
	}
	if !d.to.IsDir() {
		a.add(removeDir, d, d.path, &d.from, &d.to)
		parent.lastRank = max(parent.lastRank, d.lastRank)
	}
	return err
}

// enter checks a directory, and opens it up if the change gives it a mode or
// removes it. It reports whether to go in.
func (a *applier) enter(at place, d *directory) (bool, error) {
	st, err := at.dir.Lstat(at.name)
	if err != nil && !isAny(err, unix.ENOENT) {
		return false, failed("stat", d.path, err)
	}
	found := snapshot.FromStat(&st)
	if !found.IsDir() {
		if !d.to.IsDir() && (a.resume || !found.Exists()) {
			return false, nil // gone already; what took its place is judged as a file
		}
		return false, a.moved(d.path)
	}
	a.dirs = append(a.dirs, d)
	if d.from.Same(d.to) && !a.plan.Exact && !d.adopted {
		return true, nil
	}
	d.oldPerm, d.newPerm = found.Perm, d.from.Perm
	if d.to.IsDir() {
		d.newPerm = d.to.Perm
	}
	ours := []uint32{d.from.Perm, d.from.Perm | 0o700, d.newPerm, d.newPerm | 0o700}
	if found.Perm != d.from.Perm && (!a.resume || !slices.Contains(ours, found.Perm)) {
		return true, a.moved(d.path)
	}
	if d.to.IsDir() && !d.from.Same(d.to) {
		a.add(adjustDir, d, d.path, &d.from, &d.to)
	}
	if d.managed = a.owns(st.Uid); !d.managed || a.euid == 0 || found.Perm&0o700 == 0o700 {
		return true, nil
	}
	d.dirty = true
	return true, a.chmodAt(at, found.Perm|0o700)
}

func (a *applier) surveyEntry(at place, d *directory, from, to *snapshot.Entry) error {
	differs := !from.Same(*to) || a.plan.Exact && from.Mtime != to.Mtime
	switch {
	case !from.IsDir() && !to.IsDir() && gitpath.IsLock(at.path):
		return nil
	case from.Type == snapshot.TypeOpaque && to.Visible():
		a.skip(at.path, "what is there is excluded or cannot be read")
		return nil
	case from.Type == snapshot.TypeOpaque || to.Type == snapshot.TypeOpaque:
		return nil
	case !differs && from.Content == to.Content:
		return nil
	case IsEndpoint(*from) || IsEndpoint(*to):
		if !from.Same(*to) {
			a.skip(at.path, reasonSpecial)
		}
		return nil
	case from.IsDir():
		if err := a.surveyDir(at, &directory{from: *from, to: *to}, d); err != nil || to.IsDir() || !to.Exists() {
			return err
		}
	}
	if a.resume {
		if left, err := a.stillToDo(at, d, from, to); err != nil || !left {
			return err
		}
	}
	switch {
	case !to.Exists():
		a.add(remove, d, at.path, from, to)
	case a.adjustable(at, from, to):
		a.add(adjust, d, at.path, from, to)
	default:
		a.add(put, d, at.path, from, to)
	}
	return nil
}

// adjustable reports whether a file can be given its new mode and time in
// place. Through a hard link that would reach other names.
func (a *applier) adjustable(at place, from, to *snapshot.Entry) bool {
	if from.Type != snapshot.TypeFile || !from.SameData(*to) || from.Xattrs != to.Xattrs || to.Link != 0 {
		return false
	}
	st, err := at.dir.Lstat(at.name)
	return err == nil && st.Nlink == 1 && a.owns(st.Uid)
}

// stillToDo judges, after an interruption, a path that is to hold something
// other than a directory that was there before.
func (a *applier) stillToDo(at place, d *directory, from, to *snapshot.Entry) (bool, error) {
	st, err := at.dir.Lstat(at.name)
	if isAny(err, unix.ENOENT) {
		if !to.Exists() || !from.Exists() || from.IsDir() {
			return to.Exists(), nil
		}
		// Either we stopped between two renames, or the user deleted it.
		if err = a.move(at.named(a.hidden(at.path, aside)), at); isAny(err, unix.ENOENT) {
			return false, a.moved(at.path)
		}
		return true, err
	}
	if snapshot.FromStat(&st).IsDir() && to.IsDir() {
		adopted := &directory{from: snapshot.Entry{Type: to.Type, Perm: to.Perm, Xattrs: to.Xattrs}, to: *to, adopted: true}
		return false, a.surveyDir(at, adopted, d)
	}
	if from.IsDir() && snapshot.FromStat(&st).IsDir() {
		return true, nil
	}
	if old, err := a.holds(at, from, true); err != nil || old {
		return old, err
	}
	if done, err := a.holds(at, to, false); err != nil || done {
		return false, err
	}
	return false, a.moved(at.path)
}
