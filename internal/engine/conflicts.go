package engine

import (
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// filterConflicts returns the recorded conflicts at the paths that keep accepts.
func filterConflicts(conflicts []snapshot.Conflict, keep func(path string) bool) (kept []snapshot.Conflict) {
	for _, c := range conflicts {
		c.Paths = slices.DeleteFunc(slices.Clone(c.Paths), func(path api.Text) bool { return !keep(string(path)) })
		if len(c.Paths) > 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

// conflictsOnlyIn returns, path by path, those of a that b lacks.
func conflictsOnlyIn(a, b []snapshot.Conflict) (only []snapshot.Conflict) {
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
		only = append(only, filterConflicts(a[i:i+1], func(path string) bool { return !inB[path] })...)
	}
	return only
}

// unresolved lists the paths that updates left in conflict and that still are.
func (s *sandbox) unresolved(ctx context.Context, conflicts []snapshot.Conflict, present snapshot.Entry) (paths []string, err error) {
	for _, c := range conflicts {
		more, err := changeset.Unresolved(ctx, s.trees, c.Tree, present, rawtext.Strings(c.Paths))
		if err != nil {
			return nil, err
		}
		paths = append(paths, more...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// refuseUnresolved fails while an update's conflicts are open. With force, the
// sandbox's side of a conflict counts as chosen, unless that side is markers.
func (s *sandbox) refuseUnresolved(ctx context.Context, conflicts []snapshot.Conflict, present snapshot.Entry, force bool) error {
	paths, err := s.unresolved(ctx, conflicts, present)
	if err != nil {
		return err
	}
	var open []changeset.Conflict
	for _, path := range paths {
		e, err := s.trees.Find(present, path)
		if err != nil {
			return err
		}
		marked, err := changeset.HoldsMarkers(s.trees, e)
		if err != nil {
			return err
		}
		if marked {
			open = append(open, changeset.Conflict{Path: path, Reason: "holds conflict markers"})
		} else if !force {
			open = append(open, changeset.Conflict{Path: path, Reason: "its content has not changed since the update"})
		}
	}
	if len(open) == 0 {
		return nil
	}
	return conflictError("an update left "+phrase.Count(len(open), "conflict")+" in the sandbox", open,
		`Edit each in the sandbox, or take the source's side with "snapfs restore base PATH".`+
			"\n"+`Where there are no markers, "snapfs commit --force PATH" keeps the sandbox's side.`)
}

// refuseToClose fails if going back from present to an earlier state would pass
// for the resolution of conflicts that came later. That state lacks the source's
// side, so the next commit would revert it.
func (s *sandbox) refuseToClose(ctx context.Context, later []snapshot.Conflict, present, earlier snapshot.Entry) error {
	open, err := s.unresolved(ctx, later, present)
	if err != nil {
		return err
	}
	left, err := s.unresolved(ctx, later, earlier)
	if err != nil {
		return err
	}
	var closed []changeset.Conflict
	for _, path := range open {
		if !slices.Contains(left, path) {
			closed = append(closed, changeset.Conflict{Path: path, Reason: "changed in the source too"})
		}
	}
	if len(closed) == 0 {
		return nil
	}
	return conflictError("a later update left "+phrase.Count(len(closed), "path")+" of it in conflict", closed,
		`Take the source's side with "snapfs restore base PATH", or undo the update first.`)
}
