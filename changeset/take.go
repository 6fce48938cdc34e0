package changeset

import (
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Take returns present with the change from base to other made in it, but for
// git's directories. The options mean what they do for a commit, with other as the
// sandbox. With conflicts, nothing of the outcome is to be applied.
func (m Merger) Take(ctx context.Context, base, other, present snapshot.Entry, opts CommitOptions) (Outcome, error) {
	other, err := m.onlyPaths(ctx, base, other, opts.Paths)
	if err != nil {
		return Outcome{}, err
	}
	m.InPlace = true // That keeps the merge out of git's directories.
	return m.merge(ctx, forTake, opts, trio{base, present, other})
}

// SameFiles reports whether two trees differ in nothing but git's directories.
func (m Merger) SameFiles(a, b snapshot.Entry) (bool, error) {
	err := m.eachChange("", a, b, func(path string, _, _ snapshot.Entry) error {
		if _, inGit := gitDirOf(path); inGit {
			return nil
		}
		return errDiffers
	})
	if errors.Is(err, errDiffers) {
		return false, nil
	}
	return err == nil, err
}

// Overlay returns tree with the entries of after wherever that differs from before.
func (m Merger) Overlay(ctx context.Context, tree, before, after snapshot.Entry) (snapshot.Entry, error) {
	var paths []string
	err := m.eachChange("", before, after, func(path string, _, _ snapshot.Entry) error {
		paths = append(paths, path)
		return nil
	})
	if err != nil {
		return tree, err
	}
	return m.TakePaths(ctx, tree, after, paths)
}
