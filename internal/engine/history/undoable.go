package history

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A change belongs to the first checkpoint that is recorded after it. So if a
// checkpoint is recorded while a step runs, it takes some of that step's changes.
// This file works out what that means for taking the step back.

// OnlySaves reports whether c recorded the files and did nothing to them.
func OnlySaves(c *snapshot.Checkpoint) bool {
	return c.Kind == snapshot.KindManual || c.Kind == snapshot.KindAuto
}

// untouchable reports whether an undo must leave path alone. In place, git's
// directories are the user's real ones, which snapfs never rewinds.
func (h *History) untouchable(path string) bool { return h.rec.InPlace() && InGitDir(path) }

// InGitDir reports whether a path of a tree is, or lies in, a .git at any depth.
func InGitDir(path string) bool { return strings.Contains("/"+path+"/", "/.git/") }

// LastStep finds the newest step that changed something and has not been undone.
// It fails rather than pass over changes that a checkpoint took from a newer step.
func (h *History) LastStep(ctx context.Context) (*snapshot.Checkpoint, error) {
	// undoneBy has, for each checkpoint that was reversed, the kind of the one that
	// did it. A restore takes a step back together with all that was recorded while it ran.
	undoneBy := map[int]snapshot.Kind{}
	// longest is the step, of those passed so far, that began the earliest.
	var longest *snapshot.Checkpoint
	for c, err := range h.rec.Trees.History(h.rec.Head()) {
		if err != nil {
			return nil, err
		}
		spans := c.Step != nil && c.Step.Since > 0 && undoneBy[c.Number] != snapshot.KindRestore
		if spans && (longest == nil || c.Step.Since < longest.Step.Since) {
			longest = c
		}
		if undoneBy[c.Number] != "" {
			continue
		}
		for _, number := range c.Undone() {
			undoneBy[number] = c.Kind
		}
		switch {
		case c.Kind == snapshot.KindStep:
			if changed, err := h.Reversible(ctx, c); changed || err != nil {
				return c, err
			}
		case longest != nil && c.Number >= longest.Step.Since && OnlySaves(c):
			stands, err := h.stands(ctx, c)
			if err != nil {
				return nil, err
			}
			if stands {
				return nil, api.Errorf(api.ErrNotFound,
					"checkpoint %d was recorded while step %d ran, and may hold changes of that step, or other work\n"+
						"\"snapfs show %[1]d\" has them, and \"snapfs undo %[1]d\" takes them back. To undo an older step, give its number.",
					c.Number, longest.Number)
			}
		}
	}
	return nil, api.Errorf(api.ErrNotFound,
		"no step is left that changed something\nGive the number of any checkpoint; \"snapfs log\" lists them.")
}

// Reversible reports whether c changed anything that an undo may touch. In place,
// a step that only ran "git status" has not.
func (h *History) Reversible(ctx context.Context, c *snapshot.Checkpoint) (bool, error) {
	changed, err := h.Changed(ctx, c, nil)
	if err != nil || !changed || !h.rec.InPlace() {
		return changed, err
	}
	before, after, err := h.Span(c)
	if err != nil {
		return false, err
	}
	changes, err := changeset.Diff(ctx, h.rec.Trees, before, after, changeset.DiffOptions{})
	onlyContainers := len(changes) == 0
	return onlyContainers || slices.ContainsFunc(changes, func(c changeset.Change) bool { return !h.untouchable(c.Path) }), err
}

// Holders words which of the checkpoints that were recorded while a step ran may
// hold changes of that step, as in "checkpoints 3, 4". It returns "" if none does.
func (h *History) Holders(ctx context.Context, between []*snapshot.Checkpoint) (string, error) {
	var numbers []string
	for _, c := range between {
		if !OnlySaves(c) && c.Kind != snapshot.KindStep {
			continue
		}
		stands, err := h.stands(ctx, c)
		if err != nil {
			return "", err
		}
		if stands {
			numbers = append(numbers, strconv.Itoa(c.Number))
		}
	}
	switch len(numbers) {
	case 0:
		return "", nil
	case 1:
		return "checkpoint " + numbers[0], nil
	}
	return "checkpoints " + strings.Join(numbers, ", "), nil
}

// RefuseHalfWritten fails if reversing the step c, which began at from, would put
// a path back to how it was in the middle of the step.
func (h *History) RefuseHalfWritten(ctx context.Context, from, parent, c *snapshot.Checkpoint) error {
	paths, err := h.changedInBoth(ctx, from, parent, parent, c)
	if err != nil || len(paths) == 0 {
		return err
	}
	return api.Errorf(api.ErrConflict,
		"%[1]s changed both before and after checkpoint %[2]d, which was recorded while step %[3]d ran%[4]s\n"+
			"Nothing was changed. \"snapfs diff %[5]d %[3]d\" has all that happened, \"snapfs restore %[5]d PATH\" puts a file back, "+
			"and \"snapfs undo %[3]d\" reverses the later part alone.",
		phrase.Count(len(paths), "path"), parent.Number, c.Number, phrase.Paths(paths), from.Number)
}

// stands reports whether a path that c changed still differs from what it was before c.
func (h *History) stands(ctx context.Context, c *snapshot.Checkpoint) (bool, error) {
	parent, err := h.rec.Parent(c)
	if err != nil {
		return false, err
	}
	paths, err := h.changedInBoth(ctx, parent, c, parent, h.rec.Head())
	return len(paths) > 0, err
}

// changedInBoth lists the paths that an undo may touch and that differ both
// between a and b and between c and d.
func (h *History) changedInBoth(ctx context.Context, a, b, c, d *snapshot.Checkpoint) ([]string, error) {
	first, err := h.changedPaths(ctx, a, b)
	if err != nil || len(first) == 0 {
		return nil, err
	}
	second, err := h.changedPaths(ctx, c, d)
	return h.touchableInBoth(first, second), err
}

// touchableInBoth returns those of first that second has too, and that an undo may touch.
func (h *History) touchableInBoth(first, second []string) []string {
	slices.Sort(second)
	return slices.DeleteFunc(first, func(path string) bool {
		_, found := slices.BinarySearch(second, path)
		return !found || h.untouchable(path)
	})
}

// changedPaths lists, in order, what differs in the workspace and the containers.
func (h *History) changedPaths(ctx context.Context, from, to *snapshot.Checkpoint) (paths []string, err error) {
	changes, err := changeset.Diff(ctx, h.rec.Trees, from.Tree, to.Tree, changeset.DiffOptions{NoRenames: true, NoIgnore: true})
	if err != nil {
		return nil, err
	}
	inside, err := containers.Changes(ctx, h.rec.Trees, from.Containers, to.Containers, nil)
	for _, change := range append(changes, inside...) {
		paths = append(paths, change.Path)
		if change.OldPath != "" {
			paths = append(paths, change.OldPath)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// WorkSince finds work that was done after the checkpoint from, belongs to no
// recorded step and still stands in present. It is unsaved, or in a checkpoint
// that only saved it. before is the checkpoint that has the files without it.
func (h *History) WorkSince(ctx context.Context, from *snapshot.Checkpoint, present snapshot.Entry) (paths []string, before int, err error) {
	between, err := h.rec.Between(from, h.rec.Head())
	if err != nil {
		return nil, 0, err
	}
	unsaved := &snapshot.Checkpoint{Kind: snapshot.KindAuto, Tree: present}
	for _, c := range append(between, unsaved) {
		if OnlySaves(c) {
			done, doneErr := changeset.Uncommitted(ctx, h.rec.Trees, from.Tree, c.Tree)
			standing, err := changeset.Uncommitted(ctx, h.rec.Trees, from.Tree, present)
			paths = h.touchableInBoth(done, standing)
			if err := cmp.Or(doneErr, err); err != nil || len(paths) > 0 {
				return paths, from.Number, err
			}
		}
		from = c
	}
	return nil, 0, nil
}
