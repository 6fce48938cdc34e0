package changeset

import (
	"bytes"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// gitWork reports whether the git directory at path gained anything between a
// and b that git could not make or fetch again.
func gitWork(trees *snapshot.Store, path string, a, b snapshot.Entry) (bool, error) {
	if !a.IsDir() || !b.IsDir() || a.Content == b.Content {
		return a.IsDir() != b.IsDir(), nil
	}
	isGit, err := isGitDirAt(trees, path, a, b)
	if err != nil {
		return false, err
	}
	work := false
	if isGit {
		if work, err = gitStateMoved(trees, a, b); err != nil || work {
			return work, err
		}
		// A stash can be dropped from below the newest one.
		if work, err = changedAt(trees, a, b, gitstate.StashLog, "config", "hooks", "info/exclude", "info/attributes", "info/sparse-checkout"); err != nil || work {
			return work, err
		}
	}
	err = trees.DiffDir(a, b, func(a, b snapshot.Entry) (err error) {
		if !work && (!isGit || b.Name == "modules" || b.Name == "worktrees") {
			work, err = gitWork(trees, snapshot.Join(path, b.Name), a, b)
		}
		return err
	})
	return work, err
}

func gitStateMoved(trees *snapshot.Store, a, b snapshot.Entry) (bool, error) {
	old, err := gitstate.Read(trees, a)
	if err != nil {
		return false, err
	}
	now, err := gitstate.Read(trees, b)
	if err != nil {
		return false, err
	}
	if same, err := old.SameCheckout(now); err != nil || !same {
		return err == nil, err
	}
	fetched, err := now.ReadFile("FETCH_HEAD")
	for _, refs := range []map[string]string{old.Refs, now.Refs} {
		for name := range refs {
			if old.Refs[name] == now.Refs[name] || strings.HasPrefix(name, "refs/remotes/") || strings.HasPrefix(name, "refs/prefetch/") {
				continue
			}
			tag, isTag := strings.CutPrefix(name, "refs/tags/")
			if !isTag || now.Refs[name] == "" || !bytes.Contains(fetched, []byte("\ttag '"+tag+"' of ")) {
				return err == nil, err
			}
		}
	}
	return false, err
}

// changedAt reports whether any of paths differs between two directories.
func changedAt(trees *snapshot.Store, a, b snapshot.Entry, paths ...string) (bool, error) {
	for _, path := range paths {
		x, err := trees.Find(a, path)
		if err != nil {
			return false, err
		}
		y, err := trees.Find(b, path)
		if err != nil {
			return false, err
		}
		if changed, err := treeChanged(trees, x, y); err != nil || changed {
			return changed, err
		}
	}
	return false, nil
}
