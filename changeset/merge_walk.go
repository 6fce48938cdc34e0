package changeset

import (
	"cmp"
	"errors"

	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/snapshot"
)

// entry merges one path. The names of the entries that it and its helpers
// return mean nothing: the directory's merge sets them.
func (g *treeMerge) entry(path string, s trio) (snapshot.Entry, error) {
	if err := g.ctx.Err(); err != nil || g.left[path] {
		return s.ours, err
	}
	// Even a .git that is a file may lead into the other sandbox.
	if g.purpose == forTake && s.theirs.Name == ".git" {
		return s.ours, nil
	}
	if s.ours.Type == snapshot.TypeOpaque || s.theirs.Type == snapshot.TypeOpaque {
		return s.ours, g.holdOpaque(path, s)
	}
	if !s.base.Visible() {
		s.base = snapshot.Entry{}
	}
	if sameThroughout(s.base, s.theirs) {
		return s.ours, nil
	}
	if g.purpose == forCommit && dirwrite.IsEndpoint(s.theirs) {
		g.held = append(g.held, path)
		g.note(path, "%s was skipped: sockets and devices are not committed.")
		return s.ours, nil
	}
	whole, err := g.isIgnoredUnit(path, s)
	if err != nil {
		return s.ours, err
	}
	if whole {
		return g.ignoredUnit(path, s)
	}
	if !s.base.IsDir() && !s.ours.IsDir() && !s.theirs.IsDir() {
		return g.file(path, s)
	}
	return g.dirOrFile(path, s)
}

func (g *treeMerge) holdOpaque(path string, s trio) error {
	if !s.base.Visible() && !s.theirs.Visible() {
		return nil
	}
	g.held = append(g.held, path)
	changed, err := treeChanged(g.Trees, s.base, s.theirs)
	// The .git of a git worktree is opaque for good, and no news.
	if _, name := snapshot.Split(path); changed && name != ".git" {
		ours, _ := g.sideNames()
		if g.purpose == forUndo {
			g.note(path, "%s was left alone: it is excluded or unreadable.")
		} else {
			g.note(path, "%s was left alone: in the %s it is excluded or unreadable.", ours)
		}
	}
	return err
}

// dirOrFile merges a path that is a directory on some side. The directories and
// the other things there merge apart, and clash only if both leave something.
func (g *treeMerge) dirOrFile(path string, s trio) (snapshot.Entry, error) {
	var dirs, files trio
	dirs.base, files.base = partByType(s.base)
	dirs.ours, files.ours = partByType(s.ours)
	dirs.theirs, files.theirs = partByType(s.theirs)

	conflicts, notes, held := len(g.conflicts), len(g.notes), len(g.held)
	file, err := g.file(path, files)
	if err != nil {
		return s.ours, err
	}
	dir, err := g.anyDir(path, dirs)
	if err != nil {
		return s.ours, err
	}
	swapped := files.ours.Exists() && dirs.theirs.Exists() || dirs.ours.Exists() && files.theirs.Exists()
	if !swapped || len(g.conflicts) == conflicts && dir.Exists() != file.Exists() {
		if dir.Exists() {
			return dir, nil
		}
		return file, nil
	}
	if !dir.Exists() && !file.Exists() && len(g.conflicts) == conflicts {
		return snapshot.Entry{}, nil
	}

	g.conflicts, g.notes, g.held = g.conflicts[:conflicts], g.notes[:notes], g.held[:held]
	if g.purpose == forBase {
		return snapshot.Entry{}, nil
	}
	changed, err := treeChanged(g.Trees, s.base, s.ours)
	if err != nil {
		return s.ours, err
	}
	if !changed || g.conflict(path, "a directory on one side only") {
		return g.take(path, s.ours, s.theirs)
	}
	return s.ours, nil
}

func partByType(e snapshot.Entry) (dir, other snapshot.Entry) {
	if e.IsDir() {
		return e, other
	}
	return dir, e
}

// anyDir merges sides that are each a directory or absent.
func (g *treeMerge) anyDir(path string, s trio) (snapshot.Entry, error) {
	if sameThroughout(s.base, s.theirs) {
		return s.ours, nil
	}
	isGit, err := isGitDirAt(g.Trees, path, s.base, s.ours, s.theirs)
	if err != nil {
		return s.ours, err
	}
	if isGit {
		return g.gitDir(path, s)
	}
	units, err := g.databases(path, s)
	if err != nil {
		return s.ours, err
	}
	dir, err := g.dir(path, s, func(path string, child trio) (snapshot.Entry, error) {
		if _, ok := units[child.theirs.Name]; ok {
			return child.ours, nil
		}
		return g.entry(path, child)
	}, units)
	if err == nil && g.purpose == forCommit && !sameThroughout(dir, s.ours) {
		err = g.checkBranch(path, s)
	}
	return dir, err
}

// dir merges a directory, with fn for each child that theirs changed. The
// entries of settled, which are by name, are put in besides.
func (g *treeMerge) dir(path string, s trio, fn func(string, trio) (snapshot.Entry, error), settled map[string]snapshot.Entry) (snapshot.Entry, error) {
	var edits []snapshot.Entry
	put := func(name string, old, e snapshot.Entry) {
		if e.Name = name; e != old && (e.Exists() || old.Exists()) {
			edits = append(edits, e)
		}
	}
	err := g.Trees.DiffDir(s.base, s.theirs, func(base, theirs snapshot.Entry) error {
		ours, err := g.Trees.Lookup(s.ours, theirs.Name)
		if err != nil {
			return err
		}
		e, err := fn(snapshot.Join(path, theirs.Name), trio{base, ours, theirs})
		put(theirs.Name, ours, e)
		return err
	})
	if err != nil {
		return s.ours, err
	}
	for name, e := range settled {
		ours, err := g.Trees.Lookup(s.ours, name)
		if err != nil {
			return s.ours, err
		}
		put(name, ours, e)
	}

	dir := s.ours
	switch {
	case !dir.IsDir() && len(edits) == 0 && (s.base.IsDir() || !s.theirs.IsDir()):
		return dir, nil
	case !dir.IsDir() && s.theirs.IsDir():
		dir = emptied(s.theirs)
	case !dir.IsDir():
		dir = emptied(s.base)
	case s.theirs.IsDir():
		dir = g.dirAttributes(path, s)
	}
	if dir, err = g.Trees.EditDir(dir, edits); err != nil {
		return s.ours, err
	}
	if !s.theirs.Exists() && s.base.Exists() && dir.Content.IsZero() {
		return snapshot.Entry{}, nil
	}
	return dir, nil
}

// dirAttributes merges a directory's mode and attributes. Two sides that each
// made it need not agree: that is a matter of umasks.
func (g *treeMerge) dirAttributes(path string, s trio) snapshot.Entry {
	if !s.base.Exists() {
		return s.ours
	}
	dir, clash := mergeAttributes(s, g.opts.Force)
	if clash != "" {
		g.conflict(path, clash)
	}
	return dir
}

// take makes ours the same as theirs, but for what must never be touched.
func (g *treeMerge) take(path string, ours, theirs snapshot.Entry) (snapshot.Entry, error) {
	if err := g.ctx.Err(); err != nil {
		return ours, err
	}
	switch {
	case ours.Type == snapshot.TypeOpaque || theirs.Type == snapshot.TypeOpaque:
		return ours, g.holdOpaque(path, trio{ours: ours, theirs: theirs})
	case sameThroughout(ours, theirs):
		return ours, nil
	case g.purpose == forCommit && dirwrite.IsEndpoint(theirs):
		g.held = append(g.held, path)
		return ours, nil
	case !ours.IsDir() && !theirs.IsDir():
		return theirs, nil
	}
	if _, name := snapshot.Split(path); name == ".git" && g.leavesGit(path) {
		return ours, nil
	}
	oursDir, _ := partByType(ours)
	theirsDir, file := partByType(theirs)
	dir, err := g.dir(path, trio{oursDir, oursDir, theirsDir}, func(path string, child trio) (snapshot.Entry, error) {
		return g.take(path, child.ours, child.theirs)
	}, nil)
	if !dir.Exists() {
		return file, err
	}
	if file.Exists() {
		g.held = append(g.held, path)
		g.note(path, "%s stays a directory: it holds something that is never removed.")
	}
	return dir, err
}

// child finds a path below each of three directories.
func (g *treeMerge) child(s trio, path string) (trio, error) {
	base, ours, err := findBoth(g.Trees, s.base, s.ours, path)
	theirs, theirsErr := g.Trees.Find(s.theirs, path)
	return trio{base, ours, theirs}, cmp.Or(err, theirsErr)
}

// emptied returns a directory without its entries.
func emptied(dir snapshot.Entry) snapshot.Entry {
	var none snapshot.Entry
	dir.Content, dir.Subdirs, dir.HasLinks = none.Content, 0, false
	return dir
}

// sameThroughout reports whether a and b are the same, as far as that can be
// told without reading a directory.
func sameThroughout(a, b snapshot.Entry) bool { return a.Same(b) && a.Content == b.Content }

// treeChanged reports whether a diff would list anything between base and e.
func treeChanged(trees *snapshot.Store, base, e snapshot.Entry) (bool, error) {
	if e.Type == snapshot.TypeOpaque || !base.Visible() {
		return e.Visible(), nil
	}
	if !base.Same(e) || !e.IsDir() {
		return !base.Same(e), nil
	}
	if same, err := alike(trees, base, e); err != nil || same {
		return false, err
	}
	err := trees.DiffDir(base, e, func(a, b snapshot.Entry) error {
		changed, err := treeChanged(trees, a, b)
		if changed {
			return errDiffers
		}
		return err
	})
	if errors.Is(err, errDiffers) {
		return true, nil
	}
	return false, err
}
