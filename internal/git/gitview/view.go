// Package gitview gives a sandbox git directories of its own.
//
// A real directory's git state may lie outside it, and may name the real directory.
// A plain copy of that would let git in the sandbox change the user's repository.
// So the tree that an import reads, the real tree, is turned into a view, in which:
//
//   - .git is an ordinary git directory, even if the source is a linked worktree
//     or a submodule's folder;
//   - worktrees whose folders the sandbox does not hold are left out;
//   - each path that git stores leads to the sandbox's own copy, if it has one.
//
// Merges and histories see only views. Before a change lands, [View.ToReal] takes
// it back to the real tree.
package gitview

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// View is one state of a source, as it is and as a sandbox sees it.
type View struct {
	Real, Tree snapshot.Entry
	// Cut lists the files that are opaque in Tree, since they would lead git to a
	// repository of which the sandbox has no copy.
	Cut []string

	trees   *snapshot.Store
	layout  Layout
	home    string
	dotGits []string
	// joined is Real with an ordinary .git, and otherwise untouched.
	joined snapshot.Entry
	// usesTables says that a linked worktree's refs are in the reftable format.
	usesTables bool
	checkouts  []checkout
	// rewritten has the files whose paths were replaced, as they are in Tree.
	rewritten map[string]snapshot.Entry
	// spellings has the real value of each path that was replaced.
	spellings map[storedPath]string
}

// New makes the view for the sandbox at home. DotGits are the paths in the real tree
// that are called .git.
func New(trees *snapshot.Store, layout Layout, realTree snapshot.Entry, dotGits []string, home string) (_ *View, err error) {
	v := &View{Real: realTree, trees: trees, layout: layout, home: home, dotGits: dotGits, spellings: map[storedPath]string{}}
	if layout.Repository != "" {
		if repository, err := trees.Lookup(realTree, ".git"); err != nil {
			return nil, err
		} else if !repository.IsDir() {
			return nil, errUnread(layout.Repository)
		}
	}
	if v.joined, err = v.joinWorktree(); err != nil {
		return nil, err
	}
	files, err := findGitFiles(trees, v.joined, dotGits, v.locateReal)
	if err != nil {
		return nil, err
	}
	if err := v.findCheckouts(files.dirs); err != nil {
		return nil, err
	}
	if files.tree, err = v.hideCheckouts(v.joined); err != nil {
		return nil, err
	}
	v.rewritten, err = files.rewrite(func(p storedPath) string {
		shown := p
		if shown.value = v.show(p); shown != p {
			v.spellings[shown] = p.value
		}
		return shown.value
	})
	if err != nil {
		return nil, err
	}
	v.Tree, err = trees.Edit(files.tree, v.rewritten)
	return v, err
}

func errUnread(gitDir string) error {
	return fmt.Errorf("the git directory %s is excluded or cannot be read\nMake it readable, or leave git out with --exclude /.git",
		phrase.Quote(gitDir))
}

// realBase is the real directory from which git follows p if it is relative.
func (v *View) realBase(p storedPath) string {
	// In a linked worktree, the files of .git lie in two directories.
	if dir, _ := snapshot.Split(p.file); dir == p.base {
		return filepath.Dir(v.layout.OnDisk(v.layout.inRealTree(p.file)))
	}
	return v.layout.OnDisk(v.layout.inRealTree(p.base))
}

// locateReal is the locator for paths as the source stores them.
func (v *View) locateReal(p storedPath) (string, bool) {
	return v.layout.inView(absolute(v.realBase(p), p.value))
}

// show returns what the sandbox has in place of a path that the source stores.
func (v *View) show(p storedPath) string {
	if p.key == keyBare {
		if v.layout.Worktree != "" && p.file == ".git/config" && isTrue(p.value) {
			return "false"
		}
		return p.value
	}
	if path, ok := v.locateReal(p); ok {
		return p.spell(path, v.home)
	}
	switch {
	case p.key == keyPointer || p.key == keyCommon:
		v.Cut = append(v.Cut, p.file)
		return ""
	case p.key == keyWorktree:
		return ".."
	case filepath.IsAbs(p.value):
		return p.value
	}
	return absolute(v.realBase(p), p.value)
}

// ToReal returns the real tree of which tree, a changed v.Tree, would be the view.
// It first refuses what [View.Check] refuses.
func (v *View) ToReal(tree snapshot.Entry) (_ snapshot.Entry, err error) {
	if err := v.Check(tree); err != nil {
		return tree, err
	}
	if tree, err = v.restorePaths(tree); err != nil {
		return tree, err
	}
	if tree, err = v.restoreCheckouts(tree); err != nil {
		return tree, err
	}
	return v.splitWorktree(tree)
}

// restorePaths makes the stored paths of tree lead to the source.
func (v *View) restorePaths(tree snapshot.Entry) (snapshot.Entry, error) {
	changed, err := ChangedDotGits(v.trees, v.Tree, tree)
	if err != nil {
		return tree, err
	}
	locate := inSandbox(v.home, v.layout.Source)
	files, err := findGitFiles(v.trees, tree, slices.Concat(v.dotGits, changed), locate)
	if err != nil {
		return tree, err
	}
	edits, err := files.rewrite(func(p storedPath) string {
		if original, ok := v.spellings[p]; ok {
			return original
		}
		path, inside := locate(p)
		onDisk := v.layout.OnDisk(v.layout.inRealTree(path))
		if !inside || p.key == keyBare || absolute(v.realBase(p), p.value) == onDisk {
			return p.value
		}
		return onDisk
	})
	if err != nil {
		return tree, err
	}
	// A file that the change leaves alone must be the very one that was imported.
	for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(edits)), maps.Keys(v.rewritten)) {
		untouched, err := v.leavesAlone(tree, path)
		if err == nil && untouched {
			edits[path], err = v.trees.Find(v.joined, path)
		}
		if err != nil {
			return tree, err
		}
	}
	return v.trees.Edit(tree, edits)
}

// leavesAlone reports whether tree has the file at path as the view has it. A file
// that was cut is left alone as long as its directory is there.
func (v *View) leavesAlone(tree snapshot.Entry, path string) (bool, error) {
	shown, err := v.trees.Find(v.Tree, path)
	if err != nil {
		return false, err
	}
	if shown.Type == snapshot.TypeOpaque {
		parent, _ := snapshot.Split(path)
		dir, err := v.trees.Find(tree, parent)
		return dir.IsDir(), err
	}
	e, err := v.trees.Find(tree, path)
	return e.Same(shown), err
}
