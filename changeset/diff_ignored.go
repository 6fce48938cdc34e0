package changeset

import (
	"cmp"
	"context"

	"github.com/snapfs-go/snapfs/snapshot"
)

// markIgnoredChanges sets Ignored and ignoredDir by the rule given at [Diff].
func markIgnoredChanges(ctx context.Context, from, to *ignorer, changes []Change) error {
	for i := range changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		c := &changes[i]
		var match ignoreMatch
		var err error
		switch {
		case c.Path == ".":
		case c.Status == Deleted:
			match, err = ignoredOnBothSides(c.Path, from, to, c.Old, c.New)
		default:
			match, err = ignoredOnBothSides(c.Path, to, from, c.New, c.Old)
		}
		if err != nil {
			return err
		}
		c.Ignored, c.ignoredDir = match.file != nil, match.dir
	}
	return nil
}

// ignoredOnBothSides judges a path that is e in the tree of own, and otherE,
// which may be absent, in the tree of other.
func ignoredOnBothSides(path string, own, other *ignorer, e, otherE snapshot.Entry) (ignoreMatch, error) {
	match, err := own.explain(path, e.IsDir())
	if match.file == nil {
		return match, err
	}
	if otherE.Exists() {
		e = otherE
	}
	agreed, err := other.ignored(path, e.IsDir())
	if err == nil && !agreed {
		agreed, err = other.lacksAllOf(match)
	}
	if !agreed {
		return ignoreMatch{}, err
	}
	return match, err
}

// lacksAllOf reports whether the tree has neither the file of rules behind a
// match in another tree, nor the directory that the match hides things in.
func (ig *ignorer) lacksAllOf(match ignoreMatch) (bool, error) {
	dir := cmp.Or(match.dir, match.file.dir)
	for _, path := range [...]string{dir, match.file.path} {
		if e, err := ig.trees.Find(ig.root, path); err != nil || e.Exists() {
			return false, err
		}
	}
	return true, nil
}
