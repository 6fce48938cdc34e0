package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// checkHunks refuses ids that could never name a hunk of s.
func checkHunks(s *sandbox, ids []string) error {
	if err := api.RefuseNoHunks(ids); err != nil || ids == nil {
		return err
	}
	if slices.Contains(ids, "") {
		return api.Errorf(api.ErrInvalid, "the id of a hunk is empty\n\"snapfs diff --hunks\" shows the ids.")
	}
	return s.work.RequireHistory("hunks")
}

// explainHunks gives a failure to pick hunks its kind and its way out.
func explainHunks(err error) error {
	if stale, ok := errors.AsType[*changeset.StaleHunksError](err); ok {
		cause := "An id goes stale when its lines change"
		if slices.ContainsFunc(stale.IDs, func(id string) bool { return len(id) != changeset.HunkIDLength }) {
			cause = fmt.Sprintf("An id has %d digits, and cannot be shortened", changeset.HunkIDLength)
		}
		return api.Errorf(api.ErrConflict, "no uncommitted hunk has the id %s\nNothing was changed. %s; \"snapfs diff --hunks\" shows the present ones.",
			strings.Join(phrase.QuoteAll(stale.IDs), " or "), cause)
	}
	if swap, ok := errors.AsType[*changeset.PartOfSwapError](err); ok {
		return api.Errorf(api.ErrInvalid, "%w\nNothing was changed. Choose all of them, or name the path %s.", err, phrase.Quote(swap.Path))
	}
	return err
}

// selection is the part of a sandbox's changes that a commit lands.
type selection struct {
	// tree and mergePaths are the sandbox's side of the merge, and the paths to which
	// that is limited, if it is.
	tree       snapshot.Entry
	mergePaths []string

	// all says that every change lands. Otherwise those at paths do, and some at partly.
	all           bool
	paths, partly []string
}

// selectChanges chooses among the changes from base to tree those at paths, and
// the hunks with the given ids. With neither it chooses all.
func selectChanges(ctx context.Context, m changeset.Merger, base, tree snapshot.Entry, paths, hunks []string) (sel selection, err error) {
	var picked changeset.Picked
	if len(hunks) > 0 {
		if picked, err = m.WithHunks(ctx, base, tree, hunks); err != nil {
			return sel, explainHunks(err)
		}
	}
	if len(paths)+len(hunks) == 0 || slices.Contains(paths, "") {
		return selection{tree: tree, all: true}, nil
	}
	sel = selection{tree: tree, mergePaths: paths, partly: picked.Paths}
	if sel.paths, err = m.WithCompanions(paths, tree, base); err != nil || len(hunks) == 0 {
		return sel, err
	}
	if len(paths) > 0 {
		sel.mergePaths = slices.Concat(paths, picked.Paths)
	}
	sel.tree, err = m.TakePaths(ctx, picked.Tree, tree, paths)
	return sel, err
}

// lands reports whether all that changed at path is chosen.
func (sel selection) lands(path string) bool { return sel.all || withinAny(path, sel.paths) }

// touches reports whether anything at or below path is chosen.
func (sel selection) touches(path string) bool {
	below := func(p string) bool { return snapshot.Within(p, path) }
	return sel.lands(path) || slices.ContainsFunc(sel.paths, below) || slices.ContainsFunc(sel.partly, below)
}

func describeHunks(hunks []changeset.Hunk, withIDs bool) (out []api.Hunk) {
	for _, h := range hunks {
		if !withIDs {
			h.ID = ""
		}
		out = append(out, api.Hunk{
			ID: h.ID, Kind: string(h.Kind), Patch: api.Text(h.Patch), Parts: describeHunks(h.Parts, withIDs),
			OldStart: h.OldStart, OldLines: h.OldLines, NewStart: h.NewStart, NewLines: h.NewLines,
		})
	}
	return out
}
