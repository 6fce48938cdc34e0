package gitview

import (
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// This file joins a linked worktree's private files with the shared ones into one
// ordinary git directory, and takes such a directory apart again.

var (
	// sharedNames are what all worktrees of a repository have in common. Git keeps
	// every other name of a git directory for each worktree.
	sharedNames = []string{
		"annex", "branches", "common", "config", "description", "gc.pid", "hooks", "info", "lfs", "logs",
		"lost-found", "objects", "packed-refs", "refs", "reftable", "remotes", "rr-cache", "shallow", "svn", "worktrees",
	}
	// privatePaths are the exceptions below the shared names.
	privatePaths = []string{
		"info/sparse-checkout", "logs/HEAD", "logs/refs/bisect", "logs/refs/rewritten", "logs/refs/worktree",
		"refs/bisect", "refs/rewritten", "refs/worktree",
	}
	// linkNames tie a worktree to its repository, and have no place in an ordinary git directory.
	linkNames = []string{"commondir", "gitdir", "locked"}
)

// isShared reports whether all worktrees share a path in a git directory.
func isShared(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return slices.Contains(sharedNames, top) &&
		!slices.ContainsFunc(privatePaths, func(private string) bool { return snapshot.Within(path, private) })
}

// isMixed reports whether a directory in a git directory holds both kinds of path.
func isMixed(path string) bool {
	return slices.ContainsFunc(privatePaths, func(private string) bool { return strings.HasPrefix(private, path+"/") })
}

// join returns the directory at path in the ordinary git directory, from those at
// that path in the repository and in the worktree's own directory.
func join(trees *snapshot.Store, path string, shared, own snapshot.Entry) (snapshot.Entry, error) {
	if !shared.IsDir() {
		if shared.Exists() {
			return shared, nil
		}
		return own, nil
	}
	var edits []snapshot.Entry
	err := trees.DiffDir(shared, own, func(a, b snapshot.Entry) (err error) {
		name := a.Name
		switch child := snapshot.Join(path, name); {
		case isMixed(child):
			b, err = join(trees, child, a, b)
		case isShared(child):
			return nil
		case slices.Contains(linkNames, child):
			b = snapshot.Entry{}
		}
		b.Name = name
		edits = append(edits, b)
		return err
	})
	if err != nil {
		return shared, err
	}
	return trees.EditDir(shared, edits)
}

// split makes in the repository what changed between two ordinary git directories,
// each change in the place where git looks for it from the worktree of that name.
func split(trees *snapshot.Store, repository snapshot.Entry, worktree string, before, after snapshot.Entry,
) (snapshot.Entry, error) {
	edits := map[string]snapshot.Entry{}
	var visit func(path string, before, after snapshot.Entry) error
	visit = func(path string, before, after snapshot.Entry) error {
		return trees.DiffDir(before, after, func(a, b snapshot.Entry) error {
			child := snapshot.Join(path, a.Name)
			switch {
			case a.Type == snapshot.TypeOpaque || slices.Contains(linkNames, child):
			case isMixed(child) && (a.IsDir() || !a.Exists()) && (b.IsDir() || !b.Exists()):
				return visit(child, a, b)
			case child == "worktrees":
				// Taken whole, it would overwrite the changes in this worktree's own directory.
				return visit(child, a, b)
			case isShared(child):
				edits[child] = b
			default:
				edits["worktrees/"+worktree+"/"+child] = b
			}
			return nil
		})
	}
	if err := visit("", before, after); err != nil {
		return repository, err
	}
	return editWithParents(trees, repository, edits)
}

// editWithParents is [snapshot.Store.Edit] in a git directory, but also makes the
// missing directories above new entries, as open as the git directory itself.
func editWithParents(trees *snapshot.Store, gitDir snapshot.Entry, edits map[string]snapshot.Entry) (snapshot.Entry, error) {
	parents := map[string]snapshot.Entry{}
	for path, e := range edits {
		for dir, _ := snapshot.Split(path); e.Exists() && dir != ""; dir, _ = snapshot.Split(dir) {
			found, err := trees.Find(gitDir, dir)
			if err != nil {
				return gitDir, err
			}
			if !found.Exists() {
				parents[dir] = snapshot.Entry{Type: snapshot.TypeDir, Perm: gitDir.Perm, UID: gitDir.UID, GID: gitDir.GID, Mtime: e.Mtime}
			}
		}
	}
	gitDir, err := trees.Edit(gitDir, parents)
	if err != nil {
		return gitDir, err
	}
	return trees.Edit(gitDir, edits)
}

// joinWorktree returns the real tree with an ordinary git directory as its .git.
func (v *View) joinWorktree() (snapshot.Entry, error) {
	if v.layout.Worktree == "" {
		return v.Real, nil
	}
	shared, err := v.trees.Lookup(v.Real, ".git")
	if err != nil {
		return v.Real, err
	}
	own, err := v.trees.Find(v.Real, v.layout.ownDir())
	if err != nil {
		return v.Real, err
	}
	if !own.IsDir() {
		return v.Real, errUnread(v.layout.OnDisk(v.layout.ownDir()))
	}
	if v.usesTables, err = gitstate.UsesTables(v.trees, shared); err != nil {
		return v.Real, err
	}
	var joined snapshot.Entry
	if v.usesTables {
		joined, err = joinTables(v.trees, shared, own)
	} else {
		joined, err = join(v.trees, "", shared, own)
	}
	if err != nil {
		return v.Real, err
	}
	return v.trees.Edit(v.Real, map[string]snapshot.Entry{".git": joined})
}

// splitWorktree is the reverse of joinWorktree, for a tree that may have changed.
func (v *View) splitWorktree(tree snapshot.Entry) (snapshot.Entry, error) {
	if v.layout.Worktree == "" {
		return tree, nil
	}
	takeApart := split
	if v.usesTables {
		takeApart = splitTables
	}
	var dirs [3]snapshot.Entry
	for i, root := range []snapshot.Entry{v.Real, v.joined, tree} {
		var err error
		if dirs[i], err = v.trees.Lookup(root, ".git"); err != nil {
			return tree, err
		}
	}
	repository, err := takeApart(v.trees, dirs[0], v.layout.Worktree, dirs[1], dirs[2])
	if err != nil {
		return tree, err
	}
	return v.trees.Edit(tree, map[string]snapshot.Entry{".git": repository})
}
