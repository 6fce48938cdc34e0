package containers

import (
	"context"
	"fmt"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Diffs and merges pass over owners, which mean little in a workspace and much in a
// container. So where a container's trees disagree on an owner, it is given to them
// as this extended attribute. No real attribute has a name without a dot.
const ownerMark = "owner"

func ownerOf(e snapshot.Entry) string { return fmt.Sprintf("%d:%d", e.UID, e.GID) }

func ownerChanged(a, b snapshot.Entry) bool {
	return a.Visible() && a.Type == b.Type && (a.UID != b.UID || a.GID != b.GID)
}

// diffWithOwners is [changeset.Diff] that also lists a change of owner alone.
func diffWithOwners(ctx context.Context, trees *snapshot.Store, from, to snapshot.Entry, opts changeset.DiffOptions) ([]changeset.Change, error) {
	roots, _, err := markOwners(trees, []snapshot.Entry{from, to})
	if err != nil {
		return nil, err
	}
	changes, err := changeset.Diff(ctx, trees, roots[0], roots[1], opts)
	for i, c := range changes {
		changes[i].Old, changes[i].New = withoutMark(c.Old), withoutMark(c.New)
	}
	return changes, err
}

// mergeWithOwners calls merge with the roots in a form in which it merges their owners too.
func mergeWithOwners(
	trees *snapshot.Store, roots []snapshot.Entry, merge func(roots []snapshot.Entry) (snapshot.Entry, error),
) (snapshot.Entry, error) {
	roots, paths, err := markOwners(trees, roots)
	if err != nil {
		return snapshot.Entry{}, err
	}
	merged, err := merge(roots)
	if err != nil {
		return snapshot.Entry{}, err
	}
	return editPaths(trees, merged, paths, withoutMark)
}

// markOwners returns the roots with a mark at each path on whose owner two of them disagree, and those paths.
func markOwners(trees *snapshot.Store, roots []snapshot.Entry) (marked []snapshot.Entry, paths map[string]bool, err error) {
	paths = map[string]bool{}
	for i, root := range roots {
		for _, other := range roots[:i] {
			if err := findOwnerChanges(trees, "", root, other, paths); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, root := range roots {
		if root, err = editPaths(trees, root, paths, withMark); err != nil {
			return nil, nil, err
		}
		marked = append(marked, root)
	}
	return marked, paths, nil
}

func findOwnerChanges(trees *snapshot.Store, dir string, a, b snapshot.Entry, paths map[string]bool) error {
	if !a.IsDir() || !b.IsDir() {
		return nil
	}
	return trees.DiffDir(a, b, func(a, b snapshot.Entry) error {
		path := snapshot.Join(dir, a.Name)
		if ownerChanged(a, b) {
			paths[path] = true
		}
		return findOwnerChanges(trees, path, a, b, paths)
	})
}

// editPaths returns root with edit applied to those of the paths that it has.
func editPaths(trees *snapshot.Store, root snapshot.Entry, paths map[string]bool, edit func(snapshot.Entry) snapshot.Entry) (snapshot.Entry, error) {
	if len(paths) == 0 {
		return root, nil
	}
	edits := map[string]snapshot.Entry{}
	for path := range paths {
		e, err := trees.Find(root, path)
		if err != nil {
			return root, err
		}
		if e.Visible() {
			edits[path] = edit(e)
		}
	}
	return trees.Edit(root, edits)
}

func withMark(e snapshot.Entry) snapshot.Entry {
	e.Xattrs = e.Xattrs.With(ownerMark, ownerOf(e))
	return e
}

// withoutMark gives e the owner that its mark names, if it has one.
func withoutMark(e snapshot.Entry) snapshot.Entry {
	if owner, marked := e.Xattrs.Get(ownerMark); marked {
		_, _ = fmt.Sscanf(owner, "%d:%d", &e.UID, &e.GID) // It was written by withMark.
		e.Xattrs = e.Xattrs.Without(ownerMark)
	}
	return e
}
