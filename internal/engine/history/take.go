package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/snapshot"
)

// TakeBase returns the tree from which another sandbox's changes count when one
// takes them. That is the other's base, with the uncommitted work that both have
// from a fork: what one of them has done to that work since is its own change.
//
// ours is the history of the sandbox that takes, and present its files. other is
// the history of the other one, and theirs its state.
func TakeBase(ctx context.Context, ours, other *History, present snapshot.Entry, theirs Revision) (snapshot.Entry, error) {
	start, err := other.sharedStart(ctx, ours, present)
	if start == nil && err == nil {
		start, err = ours.sharedStart(ctx, other, theirs.Tree)
	}
	if start == nil || err != nil {
		return theirs.Base, err
	}
	return ours.rec.Merger().Overlay(ctx, theirs.Base, start.Base, start.Tree)
}

// sharedStart returns the first checkpoint of h if that holds uncommitted work,
// and the other sandbox, whose files are now present, has had the same files.
func (h *History) sharedStart(ctx context.Context, other *History, present snapshot.Entry) (*snapshot.Checkpoint, error) {
	start, err := h.At("0")
	if err != nil || h.rec.State().IsPruned(start) {
		return nil, err
	}
	m := h.rec.Merger()
	if clean, err := m.SameFiles(start.Base, start.Tree); err != nil || clean {
		return nil, err
	}
	parent, err := h.ForkedFrom()
	if err != nil {
		return nil, err
	}
	// A fork may hold work that its parent never saved. A younger sandbox has only inherited the name.
	if parent == other.rec.Name && other.rec.State().Created.Before(start.Time) {
		return start, nil
	}
	if same, err := m.SameFiles(start.Tree, present); err != nil || same {
		return start, err
	}
	for c, err := range other.rec.Trees.History(other.rec.Head()) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if same, err := m.SameFiles(start.Tree, c.Tree); err != nil || same {
			return start, err
		}
	}
	return nil, nil
}

// OnceHeld returns those of paths at which tree has a file that some checkpoint has too.
func (h *History) OnceHeld(ctx context.Context, tree snapshot.Entry, paths []string) (held []string, err error) {
	files := map[string]snapshot.Entry{}
	for _, path := range paths {
		e, err := h.rec.Trees.Find(tree, path)
		if err != nil {
			return nil, err
		}
		if e.Visible() && !e.IsDir() {
			files[path] = e
		}
	}
	for c, err := range h.rec.Trees.History(h.rec.Head()) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for path, file := range files {
			then, err := h.rec.Trees.Find(c.Tree, path)
			if err != nil {
				return nil, err
			}
			if then.Same(file) {
				held = append(held, path)
				delete(files, path)
			}
		}
		if len(files) == 0 {
			break
		}
	}
	slices.Sort(held)
	return held, nil
}
