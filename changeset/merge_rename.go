package changeset

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/snapfs-go/snapfs/snapshot"
)

// mergeSide is ours or theirs, with what it has done to the base's files.
type mergeSide struct {
	// name is the user's word for it.
	name  string
	root  snapshot.Entry
	rules *ignorer
	// renames maps the old paths of the files that it moved to their new ones.
	renames map[string]string
	// added lists the new paths of its files, renamed ones too.
	added []string
	// moves are those of the other side's renames that its files are to follow.
	moves map[string]string
}

// followRenames gives a file that one side renamed and the other edited its new name
// on all three sides, so that it merges like any other. It records the conflicts
// that git finds among renames.
func (g *treeMerge) followRenames() error {
	if needed, err := g.meetsDeletion("", g.roots); err != nil || !needed {
		return err
	}
	ours := &mergeSide{root: g.roots.ours, rules: g.ignoredBy[0], moves: map[string]string{}}
	theirs := &mergeSide{root: g.roots.theirs, rules: g.ignoredBy[1], moves: map[string]string{}}
	ours.name, theirs.name = g.sideNames()
	var err error
	for _, side := range []*mergeSide{ours, theirs} {
		if side.renames, side.added, err = g.renamesSince(g.ctx, g.roots.base, side.root); err != nil {
			return err
		}
	}
	for _, pair := range [][2]*mergeSide{{ours, theirs}, {theirs, ours}} {
		mover, other := pair[0], pair[1]
		if err := g.checkMovedDirs(mover, other); err != nil {
			return err
		}
		baseMoves := map[string]string{}
		for _, from := range slices.Sorted(maps.Keys(mover.renames)) {
			follows, err := g.followRename(mover, other, from)
			if err != nil {
				return err
			}
			if follows {
				baseMoves[from] = mover.renames[from]
			}
		}
		if g.roots.base, err = g.moveFiles(g.roots.base, mover.root, baseMoves); err != nil {
			return err
		}
	}
	if g.roots.ours, err = g.moveFiles(ours.root, theirs.root, ours.moves); err != nil {
		return err
	}
	g.roots.theirs, err = g.moveFiles(theirs.root, ours.root, theirs.moves)
	return err
}

// meetsDeletion reports whether one side removed something at or below path that the
// other changed. Only then can a rename matter, and only then are they looked for.
func (g *treeMerge) meetsDeletion(path string, s trio) (bool, error) {
	if !s.base.Visible() || s.base.Name == ".git" || sameThroughout(s.base, s.ours) || sameThroughout(s.base, s.theirs) {
		return false, nil
	}
	if whole, err := g.isIgnoredUnit(path, s); err != nil || whole {
		return false, err
	}
	if !s.base.IsDir() {
		return !s.ours.Exists() || !s.theirs.Exists(), nil
	}
	for i, dir := range []snapshot.Entry{s.ours, s.theirs} {
		if gone, err := g.isVacated(path, dir, g.ignoredBy[i]); err != nil || gone {
			return gone, err
		}
	}
	met := false
	err := g.Trees.DiffDir(s.base, s.theirs, func(base, theirs snapshot.Entry) error {
		if met {
			return nil
		}
		ours, err := g.Trees.Lookup(s.ours, theirs.Name)
		if err == nil {
			met, err = g.meetsDeletion(snapshot.Join(path, theirs.Name), trio{base, ours, theirs})
		}
		return cmp.Or(err, g.ctx.Err())
	})
	return met, err
}

// isVacated reports whether git would see no directory at path, where a side has e.
// "git mv" leaves ignored files behind.
func (g *treeMerge) isVacated(path string, e snapshot.Entry, rules *ignorer) (bool, error) {
	if !e.IsDir() || path == "" {
		return !e.IsDir(), nil
	}
	err := g.Trees.DiffDir(snapshot.Entry{}, e, func(_, child snapshot.Entry) error {
		path := snapshot.Join(path, child.Name)
		unseen, err := rules.ignored(path, child.IsDir())
		if err == nil && !unseen && child.IsDir() {
			unseen, err = g.isVacated(path, child, rules)
		}
		if err == nil && !unseen {
			return errDiffers
		}
		return err
	})
	if errors.Is(err, errDiffers) {
		return false, nil
	}
	return err == nil, err
}

// renamesSince returns the renames from base to tree, and all new paths of files.
// Like git, it goes by content alone, and passes over empty and ignored files.
func (m Merger) renamesSince(ctx context.Context, base, tree snapshot.Entry) (renames map[string]string, added []string, err error) {
	changes, err := Diff(ctx, m.Trees, base, tree, DiffOptions{NoRenames: true})
	if err != nil {
		return nil, nil, err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return foldKeyOf(&c) != foldKey{} })
	for i := range changes {
		c := &changes[i]
		c.Old.Ino, c.New.Ino = 0, 0
		if c.Status == Added && !c.New.IsDir() {
			added = append(added, c.Path)
		}
	}
	if changes, err = findRenames(ctx, m.Trees, changes); err != nil {
		return nil, nil, err
	}
	renames = map[string]string{}
	for _, c := range changes {
		if c.Status == Renamed {
			renames[c.OldPath] = c.Path
		}
	}
	return renames, added, nil
}

// followRename decides one of mover's renames, and reports whether the base's file is
// to follow it.
func (g *treeMerge) followRename(mover, other *mergeSide, from string) (bool, error) {
	to := mover.renames[from]
	old, now, err := findBoth(g.Trees, g.roots.base, other.root, from)
	if err != nil || !old.Exists() || old.Same(now) {
		return false, err
	}
	if other.renames[from] == to {
		return true, nil
	}
	if free, err := g.isFree(other.root, to); err != nil || !free {
		return false, err
	}
	if !now.Exists() {
		g.renamedAndGone(mover, other, from)
		return false, nil
	}
	if is, err := isDatabase(g.Trees, databaseFiles(from), g.roots.base, other.root); err != nil || is || now.Type != old.Type {
		return false, err
	}
	other.moves[from] = to
	g.note(from, "%s was edited on one side and renamed on the other: the edit is in %s.", notePath(to))
	return true, nil
}

// renamedAndGone records the conflict of a file that mover renamed, and that the other
// side deleted or renamed otherwise. The result has each new name. If there are two,
// the sandbox's is the one in conflict.
func (g *treeMerge) renamedAndGone(mover, other *mergeSide, from string) {
	to, reason := mover.renames[from], "renamed from "+notePath(from)+" in the "+mover.name
	switch elsewhere, renamed := other.renames[from]; {
	case !renamed:
		g.conflict(to, reason+", deleted in the "+other.name)
	case mover.name == "sandbox":
		g.conflict(to, reason+", and to "+notePath(elsewhere)+" in the "+other.name)
	}
}

// checkMovedDirs records a conflict for each file that the other side put into a
// directory that mover has moved away. The file stays where it was put.
func (g *treeMerge) checkMovedDirs(mover, other *mergeSide) error {
	movedTo := movedDirs(mover.renames)
	for _, path := range other.added {
		dir, _ := snapshot.Split(path)
		to, moved := movedTo[dir]
		if !moved {
			continue
		}
		left, err := g.Trees.Find(mover.root, dir)
		if err != nil {
			return err
		}
		gone, err := g.isVacated(dir, left, mover.rules)
		if err != nil {
			return err
		}
		if gone {
			g.conflict(path, "added in the "+other.name+", in a directory that the "+mover.name+" moved to "+notePath(cmp.Or(to, ".")))
		}
	}
	return nil
}

// movedDirs maps each directory that files were moved out of to where most of them
// went. A move from a/b/f to c/b/f is one from a to c too.
func movedDirs(renames map[string]string) map[string]string {
	movedTo, votes := map[string]string{}, map[[2]string]int{}
	for _, path := range slices.Sorted(maps.Keys(renames)) {
		from, _ := snapshot.Split(path)
		to, _ := snapshot.Split(renames[path])
		for from != "" && from != to {
			votes[[2]string{from, to}]++
			if best, ok := movedTo[from]; !ok || votes[[2]string{from, to}] > votes[[2]string{from, best}] {
				movedTo[from] = to
			}
			var fromName, toName string
			from, fromName = snapshot.Split(from)
			to, toName = snapshot.Split(to)
			if fromName != toName {
				break
			}
		}
	}
	return movedTo
}

// moveFiles renames files in root. Directories that it needs are made like mover's.
func (g *treeMerge) moveFiles(root, mover snapshot.Entry, moves map[string]string) (snapshot.Entry, error) {
	edits := map[string]snapshot.Entry{}
	for from, to := range moves {
		e, err := g.Trees.Find(root, from)
		if err != nil {
			return root, err
		}
		edits[from], edits[to] = snapshot.Entry{}, e
	}
	root, err := g.splice(root, mover, slices.Collect(maps.Values(moves)))
	if err != nil {
		return root, err
	}
	return g.Trees.Edit(root, edits)
}

// isFree reports whether a file can be made at path with nothing replaced.
func (g *treeMerge) isFree(root snapshot.Entry, path string) (bool, error) {
	for at := path; ; at, _ = snapshot.Split(at) {
		if e, err := g.Trees.Find(root, at); err != nil || e.Exists() {
			return at != path && e.IsDir(), err
		}
	}
}
