package dirwrite

import (
	"slices"

	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// checkGit makes sure, under git's locks, that what the plan relies on in each
// git directory is still there, whether the plan changes it or not.
func (a *applier) checkGit() error {
	c := a.cursor()
	defer c.Close()
	heads, err := a.worktreeHeads()
	if err != nil {
		return err
	}
	for _, path := range slices.Concat(a.guards.Locked, a.guards.Branches, heads) {
		same, err := a.asPlanned(c, path, a.plan.From)
		if err == nil && !same && a.resume {
			same, err = a.asPlanned(c, path, a.plan.To)
		}
		if err == nil && !same {
			err = a.moved(path)
		}
		if err != nil {
			return err
		}
	}
	for _, repo := range a.guards.Repos {
		if err := a.checkObjects(c, repo+"/objects"); err != nil {
			return err
		}
	}
	return nil
}

// worktreeHeads lists the HEADs of the worktrees whose repository changes. One that
// has switched since the plan was made may now be on a branch that the plan moves.
func (a *applier) worktreeHeads() (heads []string, _ error) {
	if a.resume {
		return nil, nil // The change can no longer be planned again.
	}
	for _, repo := range a.guards.Repos {
		dir, err := a.trees.Find(a.plan.From, repo+"/worktrees")
		if err != nil {
			return nil, err
		}
		worktrees, err := a.trees.List(dir)
		if err != nil {
			return nil, err
		}
		for _, e := range worktrees {
			heads = append(heads, repo+"/worktrees/"+e.Name+"/HEAD", repo+"/worktrees/"+e.Name+"/reftable/tables.list")
		}
	}
	return heads, nil
}

// asPlanned reports whether the file at path is as in tree, or absent from both.
func (a *applier) asPlanned(c *dirfd.Cursor, path string, tree snapshot.Entry) (bool, error) {
	e, hidden, err := a.findVisible(tree, path)
	if err != nil || hidden || e.IsDir() {
		return true, err
	}
	at, err := locate(c, path)
	if vanished(err) {
		return !e.Exists(), nil
	}
	if err != nil {
		return false, err
	}
	return a.holds(at, &e, false)
}

// findVisible finds path in tree, or reports that an opaque entry hides it.
func (a *applier) findVisible(tree snapshot.Entry, path string) (e snapshot.Entry, hidden bool, err error) {
	if e, err = a.trees.Find(tree, path); err != nil || e.Exists() {
		return e, e.Type == snapshot.TypeOpaque, err
	}
	parent, _ := snapshot.Split(path)
	_, hidden, err = a.findVisible(tree, parent)
	return e, hidden, err
}

// checkObjects looks for files of objects that the plan keeps and a gc has
// removed. The new refs may need one that nothing needed before.
func (a *applier) checkObjects(c *dirfd.Cursor, objects string) error {
	top, err := a.trees.Find(a.plan.From, objects)
	if err != nil || !top.IsDir() {
		return err
	}
	dirs, err := a.trees.List(top)
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		if !dir.IsDir() || dir.Name != "pack" && len(dir.Name) != 2 {
			continue
		}
		path := objects + "/" + dir.Name
		gone, err := a.goneFrom(c, path, &dir)
		if err != nil {
			return err
		}
		for _, name := range gone {
			wanted, err := a.trees.Find(a.plan.To, path+"/"+name)
			if err != nil {
				return err
			}
			if wanted.Exists() && !gitstate.IsCache("objects/"+name) {
				return a.moved(path + "/" + name)
			}
		}
	}
	return nil
}

// goneFrom lists the entries of dir that the real directory at path lacks.
func (a *applier) goneFrom(c *dirfd.Cursor, path string, dir *snapshot.Entry) (gone []string, _ error) {
	var names []string
	fd, err := c.Dir(path)
	if err == nil {
		st, statErr := fd.Stat()
		if statErr == nil && untouched(new(snapshot.FromStat(&st)), dir) && snapshot.Settled(dir.Ctime, a.plan.Imported, fd.Local()) {
			return nil, nil
		}
		names, err = list(fd, path)
	}
	if err != nil && !vanished(err) {
		return nil, failed("list", path, err)
	}
	entries, err := a.trees.List(*dir)
	for _, e := range entries {
		if _, found := slices.BinarySearch(names, e.Name); !found && !gitpath.IsLock(path+"/"+e.Name) {
			gone = append(gone, e.Name)
		}
	}
	return gone, err
}

// holdsBack reports whether Resume must leave a step out, because git has been at
// work in its git directory since the interruption. A branch that moved without
// its index would have the user's next git commit revert the change.
func (a *applier) holdsBack(s *step) bool {
	gitDir, _ := gitpath.Split(s.path)
	if !a.disturbed[gitDir] || s.addsObject() {
		return false
	}
	a.kept = append(a.kept, snapshot.Warning{Path: gitDir, Reason: "git changed it after the interruption"})
	return true
}
