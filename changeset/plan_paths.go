package changeset

import (
	"context"
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/snapshot"
)

// RestorePaths returns present with each path, and all below it, as it is in
// from. The files of a database come together. What is written gets a fresh
// inode number and the present time. Opaque entries stay as they are.
func (m Merger) RestorePaths(ctx context.Context, present, from snapshot.Entry, paths []string) (snapshot.Entry, error) {
	if err := m.checkPaths(present, from, paths); err != nil {
		return snapshot.Entry{}, err
	}
	wanted, err := m.TakePaths(ctx, present, from, paths)
	if err != nil {
		return snapshot.Entry{}, err
	}
	return m.replace(ctx, present, wanted)
}

// replace returns wanted as it is to be written over present: stamped, and with
// what must never be touched left as it is.
func (m Merger) replace(ctx context.Context, present, wanted snapshot.Entry) (snapshot.Entry, error) {
	tree, err := m.newMerge(ctx, forUndo, CommitOptions{}, trio{present, present, wanted}).take("", present, wanted)
	if err != nil {
		return snapshot.Entry{}, err
	}
	return m.stamp(ctx, present, tree)
}

// TakePaths is [Merger.RestorePaths] for a base: entries come as they are, and
// a path that neither tree has is no error.
func (m Merger) TakePaths(ctx context.Context, into, from snapshot.Entry, paths []string) (snapshot.Entry, error) {
	paths, err := m.WithCompanions(paths, into, from)
	if err != nil {
		return snapshot.Entry{}, err
	}
	var all []string
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return snapshot.Entry{}, err
		}
		hidden, err := m.belowOpaque(path, into, from)
		if err != nil {
			return snapshot.Entry{}, err
		}
		if !hidden {
			all = append(all, path)
		}
	}
	tree, err := m.splice(into, from, all)
	if err != nil {
		return snapshot.Entry{}, err
	}
	return m.splitLinks(tree)
}

// onlyPaths returns tree with only those of its changes to base that lie at or
// below paths, or with all if there are none.
func (m Merger) onlyPaths(ctx context.Context, base, tree snapshot.Entry, paths []string) (snapshot.Entry, error) {
	if len(paths) == 0 {
		return tree, nil
	}
	if err := m.checkPaths(base, tree, paths); err != nil {
		return snapshot.Entry{}, err
	}
	return m.TakePaths(ctx, base, tree, paths)
}

// WithCompanions returns paths, and the other files of each database in roots
// that one of them belongs to: all that naming them means.
func (m Merger) WithCompanions(paths []string, roots ...snapshot.Entry) ([]string, error) {
	all := slices.Clone(paths)
	for _, path := range paths {
		files := databaseFiles(path)
		is, err := isDatabase(m.Trees, files, roots...)
		if err != nil {
			return nil, err
		}
		if is {
			all = append(all, files...)
		}
	}
	return all, nil
}

// belowOpaque reports whether some root cannot tell what is at path.
func (m Merger) belowOpaque(path string, roots ...snapshot.Entry) (bool, error) {
	for ; path != ""; path, _ = snapshot.Split(path) {
		for _, root := range roots {
			if e, err := m.Trees.Find(root, path); err != nil || e.Type == snapshot.TypeOpaque {
				return true, err
			}
		}
	}
	return false, nil
}

func (m Merger) checkPaths(a, b snapshot.Entry, paths []string) error {
	for _, path := range paths {
		x, y, err := findBoth(m.Trees, a, b, path)
		if err != nil {
			return err
		}
		if !x.Visible() && !y.Visible() {
			return fmt.Errorf("%s: %w", notePath(path), ErrNoPath)
		}
	}
	return nil
}

// splice returns into with from's entry at each path. Parents that it needs are
// made like from's, in place of whatever else is there.
func (m Merger) splice(into, from snapshot.Entry, paths []string) (snapshot.Entry, error) {
	edits := map[string]snapshot.Entry{}
	// In order, so that a path comes before those below it.
	for _, path := range slices.Sorted(slices.Values(paths)) {
		e, err := m.Trees.Find(from, path)
		if err != nil {
			return snapshot.Entry{}, err
		}
		edits[path] = e
		for dir := path; e.Exists() && dir != ""; {
			dir, _ = snapshot.Split(dir)
			if _, done := edits[dir]; done {
				break
			}
			parent, err := m.Trees.Find(into, dir)
			if err == nil && !parent.IsDir() {
				parent, err = m.Trees.Find(from, dir)
				edits[dir] = emptied(parent)
			}
			if err != nil {
				return snapshot.Entry{}, err
			}
		}
	}
	return m.Trees.Edit(into, edits)
}

// splitLinks parts the names of a hard link that no longer agree, as happens
// when a tree is made of entries from two others.
func (m Merger) splitLinks(root snapshot.Entry) (snapshot.Entry, error) {
	links, err := m.Trees.Links(root)
	if err != nil {
		return snapshot.Entry{}, err
	}
	edits := map[string]snapshot.Entry{}
	for _, paths := range links {
		kinds := map[snapshot.Entry]snapshot.Entry{}
		for _, path := range paths {
			e, err := m.Trees.Find(root, path)
			if err != nil {
				return snapshot.Entry{}, err
			}
			e.Name = ""
			parted, seen := kinds[e]
			if !seen {
				if parted = e; len(kinds) > 0 {
					parted.Ino, parted.Link = m.NewIno(), m.NewIno()
				}
				kinds[e] = parted
			}
			if parted != e {
				edits[path] = parted
			}
		}
	}
	return m.Trees.Edit(root, edits)
}
