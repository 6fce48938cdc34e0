package changeset

import (
	"bytes"
	"cmp"
	"slices"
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
		if work, err = changedAt(trees, a, b, "config", "hooks", "info/exclude", "info/attributes", "info/sparse-checkout"); err != nil || work {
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
	old, now, err := readBoth(trees, a, b)
	if err != nil {
		return false, err
	}
	if same, err := old.SameCheckout(now); err != nil || !same {
		return err == nil, err
	}
	// A stash can be dropped from below the newest one.
	oldStashes, oldErr := old.Stashes()
	stashes, err := now.Stashes()
	if err := cmp.Or(oldErr, err); err != nil || !slices.Equal(oldStashes, stashes) {
		return err == nil, err
	}
	fetched, err := now.ReadFile("FETCH_HEAD")
	for _, name := range old.DifferingRefs(now) {
		if strings.HasPrefix(name, "refs/remotes/") || strings.HasPrefix(name, "refs/prefetch/") {
			continue
		}
		tag, isTag := strings.CutPrefix(name, "refs/tags/")
		if !isTag || now.Refs[name] == "" || !bytes.Contains(fetched, []byte("\ttag '"+tag+"' of ")) {
			return err == nil, err
		}
	}
	return false, err
}

// changedAt reports whether any of paths differs between two directories.
func changedAt(trees *snapshot.Store, a, b snapshot.Entry, paths ...string) (bool, error) {
	for _, path := range paths {
		x, y, err := findBoth(trees, a, b, path)
		if err != nil {
			return false, err
		}
		if changed, err := treeChanged(trees, x, y); err != nil || changed {
			return changed, err
		}
	}
	return false, nil
}

// findBoth returns what each of two directories holds at path.
func findBoth(trees *snapshot.Store, a, b snapshot.Entry, path string) (inA, inB snapshot.Entry, err error) {
	inA, errA := trees.Find(a, path)
	inB, errB := trees.Find(b, path)
	return inA, inB, cmp.Or(errA, errB)
}

// readBoth returns the states of two git directories.
func readBoth(trees *snapshot.Store, a, b snapshot.Entry) (ofA, ofB *gitstate.State, err error) {
	ofA, errA := gitstate.Read(trees, a)
	ofB, errB := gitstate.Read(trees, b)
	return ofA, ofB, cmp.Or(errA, errB)
}
