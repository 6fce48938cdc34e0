package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// An update that leaves conflicts lists them in its checkpoint, with the tree that
// it left. Later checkpoints carry that list on. Whether a conflict is resolved is
// never stored: it is worked out by comparing the present file with that tree.

// FilterConflicts returns the recorded conflicts at the paths that keep accepts.
func FilterConflicts(conflicts []snapshot.Conflict, keep func(path string) bool) (kept []snapshot.Conflict) {
	for _, c := range conflicts {
		c.Paths = slices.DeleteFunc(slices.Clone(c.Paths), func(path api.Text) bool { return !keep(string(path)) })
		if len(c.Paths) > 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

// ConflictsOnlyIn returns, path by path, those of a that b lacks.
func ConflictsOnlyIn(a, b []snapshot.Conflict) (only []snapshot.Conflict) {
	for i, c := range a {
		inB := map[string]bool{}
		for _, other := range b {
			if other.Tree != c.Tree {
				continue
			}
			for _, path := range other.Paths {
				inB[string(path)] = true
			}
		}
		only = append(only, FilterConflicts(a[i:i+1], func(path string) bool { return !inB[path] })...)
	}
	return only
}

// Unresolved lists the paths of conflicts that present has not resolved.
func (h *History) Unresolved(ctx context.Context, conflicts []snapshot.Conflict, present snapshot.Entry) (paths []string, err error) {
	for _, c := range conflicts {
		more, err := changeset.Unresolved(ctx, h.rec.Trees, c.Tree, present, rawtext.Strings(c.Paths))
		if err != nil {
			return nil, err
		}
		paths = append(paths, more...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// RefuseUnresolved fails while an update's conflicts are open. With force, the
// sandbox's side of a conflict counts as chosen, unless it holds markers.
func (h *History) RefuseUnresolved(ctx context.Context, conflicts []snapshot.Conflict, present snapshot.Entry, force bool) error {
	paths, err := h.Unresolved(ctx, conflicts, present)
	if err != nil {
		return err
	}
	var open []changeset.Conflict
	for _, path := range paths {
		e, err := h.rec.Trees.Find(present, path)
		if err != nil {
			return err
		}
		marked, err := changeset.HoldsMarkers(h.rec.Trees, e)
		if err != nil {
			return err
		}
		if marked {
			open = append(open, changeset.Conflict{Path: path, Reason: "holds conflict markers"})
		} else if !force {
			open = append(open, changeset.Conflict{Path: path, Reason: "its content has not changed since the update"})
		}
	}
	return ConflictError(open, "an update left "+phrase.Count(len(open), "conflict")+" in the sandbox",
		`Edit each in the sandbox, or take the source's side with "snapfs restore base PATH".`+"\n"+
			`Where there are no markers, "snapfs commit --force PATH" keeps the sandbox's side.`)
}

// RefuseFalseResolution fails if going back from present to an earlier tree would
// pass for the resolution of conflicts that came later. That tree lacks the
// source's side, so the next commit would revert the user's edit.
func (h *History) RefuseFalseResolution(ctx context.Context, later []snapshot.Conflict, present, earlier snapshot.Entry) error {
	open, err := h.Unresolved(ctx, later, present)
	if err != nil {
		return err
	}
	left, err := h.Unresolved(ctx, later, earlier)
	if err != nil {
		return err
	}
	var closed []changeset.Conflict
	for _, path := range open {
		if !slices.Contains(left, path) {
			closed = append(closed, changeset.Conflict{Path: path, Reason: "changed in the source too"})
		}
	}
	return ConflictError(closed, "a later update left "+phrase.Count(len(closed), "path")+" of it in conflict",
		`Take the source's side with "snapfs restore base PATH", or undo the update first.`)
}

// DescribeConflicts returns conflicts as the API gives them.
func DescribeConflicts(conflicts []changeset.Conflict) (out []api.Conflict) {
	for _, c := range conflicts {
		out = append(out, api.Conflict{Path: api.Text(c.Path), Reason: c.Reason})
	}
	return out
}

// ConflictError lists conflicts between a headline and the way out. It returns nil
// if there are none.
func ConflictError(conflicts []changeset.Conflict, headline, wayOut string) error {
	if len(conflicts) == 0 {
		return nil
	}
	lines := make([]string, len(conflicts))
	for i, c := range conflicts {
		lines[i] = fmt.Sprintf("conflict  %s  (%s)", phrase.Quote(c.Path), c.Reason)
	}
	err := api.Errorf(api.ErrConflict, "%s%s\nNothing was changed. %s", headline, phrase.List(lines), wayOut)
	err.Conflicts = DescribeConflicts(conflicts)
	return err
}
