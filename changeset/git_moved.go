package changeset

import (
	"context"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// SourceMoved reports whether git's HEAD in the real directory has moved from
// the base's. It reads a few small files, and is false without a repository.
func SourceMoved(ctx context.Context, trees *snapshot.Store, base snapshot.Entry, sourceDir string) (bool, error) {
	dir, err := trees.Lookup(base, ".git")
	if err != nil || !dir.IsDir() {
		return false, err
	}
	then, err := gitstate.HeadIn(trees, dir)
	if err != nil {
		return false, err
	}
	now, err := gitstate.HeadOnDisk(filepath.Join(sourceDir, ".git"))
	if err != nil {
		return false, err
	}
	return now != gitstate.Head{} && now != then, ctx.Err()
}

// GitRewound reports whether HEAD, a branch or the staged content of the
// repository at the root differs between two trees.
func GitRewound(ctx context.Context, trees *snapshot.Store, before, after snapshot.Entry) (bool, error) {
	var states [2]*gitstate.State
	var dirs [2]snapshot.Entry
	var err error
	for i, root := range []snapshot.Entry{before, after} {
		if dirs[i], err = trees.Lookup(root, ".git"); err != nil {
			return false, err
		}
	}
	if !dirs[0].IsDir() || dirs[0].Content == dirs[1].Content {
		return false, nil
	}
	for i, dir := range dirs {
		if states[i], err = gitstate.Read(trees, dir); err != nil {
			return false, err
		}
	}
	same, err := states[0].SameCheckout(states[1])
	if err != nil {
		return false, err
	}
	return !same || !states[0].SameBranches(states[1]), ctx.Err()
}
