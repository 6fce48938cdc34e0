package gitview

import (
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// This file finds the other worktrees of the source's repositories, and hides those
// that the sandbox does not hold.

// checkout is a worktree of a repository in the view, other than the one whose HEAD
// that repository has there.
type checkout struct {
	// repository is the git directory with its branches, and gitDir the one with its
	// HEAD. The main checkout of a linked source has no gitDir.
	repository, gitDir string
	// folder is where its working files really lie.
	folder string
	// dotGit is the path of its .git file, if the view holds it. Otherwise it is hidden.
	dotGit string
	// branches are those that it has checked out, or is rebasing or bisecting.
	branches []string
}

func (c checkout) hidden() bool { return c.dotGit == "" }

// findCheckouts fills in v.checkouts from the git directories of v.joined.
func (v *View) findCheckouts(gitDirs []string) error {
	for _, gitDir := range gitDirs {
		if repository, ok := repositoryOf(gitDir); ok {
			if err := v.addLinkedCheckout(repository, gitDir); err != nil {
				return err
			}
		}
	}
	if v.layout.Worktree == "" {
		return nil
	}
	main, err := v.trees.Lookup(v.Real, ".git")
	if err != nil {
		return err
	}
	if settings, err := readSettings(v.trees, main, "config", "config.worktree"); err != nil || isTrue(settings[keyBare]) {
		return err
	}
	branches, err := branchesInUse(v.trees, main)
	folder := strings.TrimSuffix(v.layout.Repository, "/.git")
	v.checkouts = append(v.checkouts, checkout{repository: ".git", folder: folder, branches: branches})
	return err
}

func (v *View) addLinkedCheckout(repository, gitDir string) error {
	c := checkout{repository: repository, gitDir: gitDir}
	if v.layout.Worktree != "" && gitDir == v.layout.ownDir() {
		v.checkouts = append(v.checkouts, c)
		return nil
	}
	dir, err := v.trees.Find(v.joined, gitDir)
	if err != nil {
		return err
	}
	target, err := readLine(v.trees, dir, keyBackPointer)
	if err != nil || target == "" {
		return err
	}
	back := storedPath{gitDir + "/" + keyBackPointer, keyBackPointer, target, gitDir}
	c.folder = filepath.Dir(absolute(v.realBase(back), target))
	if c.branches, err = branchesInUse(v.trees, dir); err != nil {
		return err
	}
	if dotGit, inside := v.locateReal(back); inside {
		excluded, err := isOpaque(v.trees, v.joined, dotGit)
		if err != nil {
			return err
		}
		if !excluded {
			c.dotGit = dotGit
		}
	}
	v.checkouts = append(v.checkouts, c)
	return nil
}

// isOpaque reports whether path is opaque in tree, or lies in a directory that is.
func isOpaque(trees *snapshot.Store, tree snapshot.Entry, path string) (bool, error) {
	for {
		e, err := trees.Find(tree, path)
		if err != nil || e.Exists() {
			return e.Type == snapshot.TypeOpaque, err
		}
		path, _ = snapshot.Split(path)
	}
}

func readLine(trees *snapshot.Store, dir snapshot.Entry, path string) (string, error) {
	e, err := trees.Find(dir, path)
	if err != nil {
		return "", err
	}
	return readTarget(trees, e, "")
}

func branchesInUse(trees *snapshot.Store, gitDir snapshot.Entry) (branches []string, _ error) {
	head, err := gitstate.HeadIn(trees, gitDir)
	if err != nil {
		return nil, err
	}
	if head.Ref != "" {
		branches = append(branches, head.Ref)
	}
	for _, path := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
		name, err := readLine(trees, gitDir, path)
		if err != nil {
			return nil, err
		}
		if name != "" {
			branches = append(branches, "refs/heads/"+strings.TrimPrefix(name, "refs/heads/"))
		}
	}
	return branches, nil
}

// hideCheckouts takes out of tree the worktrees whose folders the sandbox lacks.
// Otherwise "git worktree remove" or "repair" in the sandbox would reach those folders.
func (v *View) hideCheckouts(tree snapshot.Entry) (snapshot.Entry, error) {
	for _, c := range v.checkouts {
		if !c.hidden() || c.gitDir == "" {
			continue
		}
		parent, name := snapshot.Split(c.gitDir)
		dir, err := v.trees.Find(tree, parent)
		if err == nil {
			dir, err = v.trees.EditDir(dir, []snapshot.Entry{{Name: name}})
		}
		if err != nil {
			return tree, err
		}
		if dir.Content.IsZero() {
			dir = snapshot.Entry{}
		}
		if tree, err = v.trees.Edit(tree, map[string]snapshot.Entry{parent: dir}); err != nil {
			return tree, err
		}
	}
	return tree, nil
}

// restoreCheckouts puts back the hidden worktrees. It also keeps one that was pruned
// although its folder is there, as git does where it cannot see the sandbox's own path.
func (v *View) restoreCheckouts(tree snapshot.Entry) (snapshot.Entry, error) {
	for _, c := range v.checkouts {
		if c.gitDir == "" {
			continue
		}
		parent, _ := snapshot.Split(c.gitDir)
		found, err := findAll(v.trees, tree, c.repository, parent, c.gitDir, c.dotGit)
		if err != nil {
			return tree, err
		}
		repository, worktrees, present, dotGit := found[0], found[1], found[2], found[3]
		if !repository.IsDir() || present.Exists() || !c.hidden() && dotGit.Type != snapshot.TypeFile {
			continue
		}
		originals, err := findAll(v.trees, v.joined, parent, c.gitDir)
		if err != nil {
			return tree, err
		}
		edits := map[string]snapshot.Entry{c.gitDir: originals[1]}
		if !worktrees.IsDir() {
			worktrees = originals[0]
			worktrees.Content, worktrees.Subdirs, worktrees.HasLinks = cas.Hash{}, 0, false
			edits[parent] = worktrees
		}
		if tree, err = v.trees.Edit(tree, edits); err != nil {
			return tree, err
		}
	}
	return tree, nil
}

func findAll(trees *snapshot.Store, tree snapshot.Entry, paths ...string) (found []snapshot.Entry, _ error) {
	for _, path := range paths {
		e, err := trees.Find(tree, path)
		if err != nil {
			return nil, err
		}
		found = append(found, e)
	}
	return found, nil
}
