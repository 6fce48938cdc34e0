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
	a, b, err := findBoth(trees, before, after, ".git")
	if err != nil || !a.IsDir() || a.Content == b.Content {
		return false, err
	}
	old, now, err := readBoth(trees, a, b)
	if err != nil {
		return false, err
	}
	same, err := old.SameCheckout(now)
	if err != nil {
		return false, err
	}
	return !same || !old.SameBranches(now), ctx.Err()
}
