package dirwrite

import (
	"github.com/snapfs-go/snapfs/snapshot"
)

// displaced is a file that has been replaced or removed, and is not yet deleted.
type displaced struct {
	// dir and name say where it lies now, and path where it was.
	dir, name, path string
	size            int64
	mtime           snapshot.Time
}

// announce tells the caller which files are about to be replaced or removed.
func (a *applier) announce() error {
	if a.opts.Displacing == nil {
		return nil
	}
	var paths []string
	for _, s := range a.steps {
		if s.from.Type == snapshot.TypeFile && (s.action == put || s.action == remove) {
			paths = append(paths, s.path)
		}
	}
	return a.opts.Displacing(paths)
}

// checkDisplaced checks the replaced files before they are deleted. If a program still
// has one open for writing, the caller is told. If one was written to after it was
// moved aside, the change fails with [ErrMoved].
func (a *applier) checkDisplaced() error {
	c := a.cursor()
	defer c.Close()
	open := map[string]string{}
	for _, old := range a.displaced {
		if dir, err := c.Dir(old.dir); err == nil && mayHaveWriter(dir, old.name) {
			open[snapshot.Join(old.dir, old.name)] = old.path
		}
	}
	if len(open) > 0 && a.opts.StillOpen != nil {
		a.opts.StillOpen(open)
	}
	if a.resume {
		return nil
	}
	for _, old := range a.displaced {
		dir, err := c.Dir(old.dir)
		if err != nil {
			continue
		}
		if st, err := dir.Lstat(old.name); err == nil && (st.Size != old.size || snapshot.FromStat(&st).Mtime != old.mtime) {
			return errMoved(old.path)
		}
	}
	return nil
}

// Doubted returns plan.From as the previous tree for an import that must read
// every file that the plan changes. After [ErrMoved], their times prove nothing.
func Doubted(trees *snapshot.Store, plan Plan, moved string) (snapshot.Entry, error) {
	edits := map[string]snapshot.Entry{}
	var doubt func(path string, from, to snapshot.Entry) error
	doubt = func(path string, from, to snapshot.Entry) error {
		if from.Type == snapshot.TypeFile {
			from.Ctime = snapshot.Time{}
			edits[path] = from
		}
		if !from.IsDir() {
			return nil
		}
		return trees.DiffDir(from, to, func(a, b snapshot.Entry) error { return doubt(snapshot.Join(path, a.Name), a, b) })
	}
	if err := doubt("", plan.From, plan.To); err != nil {
		return snapshot.Entry{}, err
	}
	// The path that moved may be one that the plan only relies on.
	e, err := trees.Find(plan.From, moved)
	if err == nil && !e.IsDir() {
		err = doubt(moved, e, snapshot.Entry{})
	}
	if err != nil {
		return snapshot.Entry{}, err
	}
	return trees.Edit(plan.From, edits)
}
