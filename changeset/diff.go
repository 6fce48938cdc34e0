package changeset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Status says what happened to a path.
type Status string

// The kinds of change.
const (
	Added       Status = "added"
	Modified    Status = "modified"
	Deleted     Status = "deleted"
	Renamed     Status = "renamed"
	TypeChanged Status = "type_changed"
)

// Change is the difference of two trees at one path.
type Change struct {
	Status Status
	// Path is "." for a change to the root's own mode or attributes.
	Path string
	// OldPath is where a renamed file was, and otherwise empty.
	OldPath string
	// Old is absent for an addition, and New for a deletion.
	Old, New snapshot.Entry
	// Ignored marks a path that git ignores. [Diff] has the exact rule.
	Ignored bool
	// ignoredDir is the topmost directory whose being ignored makes Path so. It
	// is empty if a rule matches the file alone.
	ignoredDir string
	// similarity is how much of a renamed file stayed the same, in percent.
	similarity int
}

// DiffOptions narrows a [Diff] or makes it cheaper.
type DiffOptions struct {
	// Paths, unless empty, keeps to what is at or below them. A file renamed
	// across their edge is an addition or a deletion.
	Paths []string
	// NoRenames lists a renamed file as a deletion and an addition.
	NoRenames bool
	// NoIgnore marks no change as ignored, and so reads no rules.
	NoIgnore bool
}

// Diff lists the changes from one tree to another, sorted by path.
//
// Files are listed one by one. A directory is itself listed only if it comes or
// goes with nothing visible in it, changes its mode or extended attributes, or
// trades places with a file; what lies below it is then listed as well. What is
// opaque in the new tree has not changed, and what was opaque is added.
//
// A change is ignored only if both trees ignore its path, so that editing a
// .gitignore takes nothing out of sight. There is one exception, for a new
// project or virtualenv that brings its rules along: a file of rules that only
// the path's own tree has may ignore a directory that only that tree has, or
// anything if it stands in such a directory.
func Diff(ctx context.Context, trees *snapshot.Store, from, to snapshot.Entry, opts DiffOptions) ([]Change, error) {
	var changes []Change
	err := eachChange(ctx, trees, from, to, opts.Paths, func(c Change) error {
		changes = append(changes, c)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !opts.NoIgnore {
		if err := markIgnoredChanges(ctx, newIgnorer(trees, from), newIgnorer(trees, to), changes); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	if opts.NoRenames {
		return changes, nil
	}
	return findRenames(ctx, trees, changes)
}

var errDiffers = errors.New("the trees differ")

// Differs reports whether [Diff] would list anything at or below paths, or at
// all if there are none. It stops at the first change.
func Differs(ctx context.Context, trees *snapshot.Store, from, to snapshot.Entry, paths []string) (bool, error) {
	err := eachChange(ctx, trees, from, to, paths, func(Change) error { return errDiffers })
	if errors.Is(err, errDiffers) {
		return true, nil
	}
	return false, err
}

// eachChange calls emit once for each change at or below paths, in no set order.
func eachChange(ctx context.Context, trees *snapshot.Store, from, to snapshot.Entry, paths []string, emit func(Change) error) error {
	// Roots are compared even if one is absent, so that neither is listed for that.
	if !from.Exists() {
		from = snapshot.Entry{Type: snapshot.TypeDir, Perm: to.Perm, Xattrs: to.Xattrs}
	}
	if !to.Exists() {
		to = snapshot.Entry{Type: snapshot.TypeDir, Perm: from.Perm, Xattrs: from.Xattrs}
	}
	w := diffWalk{trees: trees, emit: emit}
	for _, path := range diffRoots(paths) {
		a, b := from, to
		for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
			if b.Type == snapshot.TypeOpaque {
				break // and so is all below it
			}
			var errA, errB error
			a, errA = trees.Lookup(a, name)
			b, errB = trees.Lookup(b, name)
			if err := cmp.Or(errA, errB); err != nil {
				return fmt.Errorf("find %q: %w", path, err)
			}
		}
		if err := w.compare(ctx, path, a, b); err != nil {
			return err
		}
	}
	return nil
}

// diffRoots drops each path that another one covers.
func diffRoots(paths []string) []string {
	given := map[string]bool{}
	for _, path := range paths {
		given[path] = true
	}
	if len(paths) == 0 || given[""] {
		return []string{""}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
		for path != "" {
			if path, _ = snapshot.Split(path); given[path] {
				return true
			}
		}
		return false
	})
}

type diffWalk struct {
	trees   *snapshot.Store
	emit    func(Change) error
	emitted int
}

func (w *diffWalk) compare(ctx context.Context, path string, a, b snapshot.Entry) error {
	if err := ctx.Err(); err != nil || b.Type == snapshot.TypeOpaque {
		return err
	}
	if !a.Visible() {
		a = snapshot.Entry{}
	}
	if !b.Visible() {
		b = snapshot.Entry{}
	}
	before := w.emitted
	if a.IsDir() || b.IsDir() {
		var below error
		err := w.trees.DiffDir(a, b, func(a, b snapshot.Entry) error {
			below = w.compare(ctx, snapshot.Join(path, a.Name), a, b)
			return below
		})
		if below != nil {
			return below
		}
		if err != nil {
			return fmt.Errorf("compare %q: %w", cmp.Or(path, "."), err)
		}
	}
	c := Change{Path: cmp.Or(path, "."), Old: a, New: b}
	switch {
	case a.Same(b):
		return nil
	case a.Type == b.Type:
		c.Status = Modified
	case a.Exists() && b.Exists():
		c.Status = TypeChanged
	case w.emitted > before:
		return nil // what the directory holds speaks for it
	case a.Exists():
		c.Status = Deleted
	default:
		c.Status = Added
	}
	w.emitted++
	return w.emit(c)
}
