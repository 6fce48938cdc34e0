package engine

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// sampleSize is how many changes a summary names.
const sampleSize = 8

// Diff lists the changes between two states.
func (e *Engine) Diff(ctx context.Context, req api.DiffRequest) (api.Diff, error) {
	return reading(ctx, e, "diff", req.Target, func(ctx context.Context, s *sandbox) (api.Diff, error) {
		return s.diff(ctx, req)
	})
}

// Patch writes the changes between two states as a patch.
func (e *Engine) Patch(ctx context.Context, req api.DiffRequest, w io.Writer) (api.Diff, error) {
	return reading(ctx, e, "diff", req.Target, func(ctx context.Context, s *sandbox) (api.Diff, error) {
		if s.hasLedger() {
			diff, err := s.diff(ctx, req)
			if err == nil {
				err = writeLedgerChanges(w, diff.Changes)
			}
			return api.Diff{Changes: []api.Change{}}, err
		}
		req.Lines = true // a patch, too, needs the contents
		changes, folds, err := s.selectChanges(ctx, req)
		if err != nil {
			return api.Diff{}, err
		}
		needOnly(ctx, sidesOf(changes)...)
		var left []snapshot.Warning
		opts := changeset.PatchOptions{
			ForPeople: req.ForPeople,
			Unexpressed: func(c changeset.Change, why string) {
				left = append(left, snapshot.Warning{Path: c.Path, Reason: why})
			},
		}
		err = s.writePatch(ctx, w, changes, opts)
		noteWarnings(ctx, "changes that a patch cannot hold:", left)
		return api.Diff{Changes: []api.Change{}, Folds: folds}, err
	})
}

func (s *sandbox) diff(ctx context.Context, req api.DiffRequest) (api.Diff, error) {
	if d := s.delegate(); d != nil {
		if diff, answered, err := d.answer(ctx, req); answered {
			return diff, err
		}
	}
	changes, folds, err := s.selectChanges(ctx, req)
	out := api.Diff{Changes: describeChanges(changes), Folds: folds}
	for i := 0; req.Lines && err == nil && i < len(changes); i++ {
		lines := &api.Lines{OldBytes: changes[i].Old.Size, NewBytes: changes[i].New.Size}
		lines.Added, lines.Deleted, lines.Binary, err = changeset.CountLines(ctx, s.trees, changes[i])
		out.Changes[i].Lines = lines
	}
	return out, err
}

func (s *sandbox) selectChanges(ctx context.Context, req api.DiffRequest) ([]changeset.Change, []api.Fold, error) {
	all, err := s.anyPaths(req.Cwd, req.Paths)
	if err != nil {
		return nil, nil, err
	}
	if err := s.requireDiffable(req); err != nil {
		return nil, nil, err
	}
	// First, since that brings in what has changed in copies of the workspace.
	inside, err := s.askedContainerChanges(ctx, req, all)
	paths, _ := splitPaths(all)
	if err != nil || len(paths) == 0 && len(all) > 0 {
		return inside, nil, err
	}
	changes, folds, err := s.workspaceChanges(ctx, req, paths)
	return append(changes, inside...), folds, err
}

func (s *sandbox) workspaceChanges(ctx context.Context, req api.DiffRequest, paths []string) ([]changeset.Change, []api.Fold, error) {
	before, after, err := s.endpoints(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	s.noteAbsent(ctx, after, s.lacking(before, paths), "either of the states compared")
	changes, err := changeset.Diff(ctx, s.trees, before, after, changeset.DiffOptions{Paths: paths})
	if err != nil || !req.Fold {
		return changes, nil, err
	}
	shown, folds := fold(changes)
	if len(shown) == 0 && len(paths) > 0 && !slices.Contains(paths, "") {
		return changes, nil, nil // the noise is just what was asked for
	}
	return shown, folds, nil
}

// endpoints returns the two trees that a request compares.
func (s *sandbox) endpoints(ctx context.Context, req api.DiffRequest) (before, after snapshot.Entry, err error) {
	if req.Of != "" {
		c, err := s.checkpointAt(req.Of)
		if err != nil {
			return before, after, err
		}
		return s.span(c)
	}
	from, err := s.outline(ctx, cmp.Or(req.From, baseRev))
	if err != nil {
		return before, after, err
	}
	to, err := s.outline(ctx, req.To)
	return from.tree, to.tree, err
}

// span returns the trees between which c's changes lie: the source's if it
// changed the source, and otherwise the sandbox's.
func (s *sandbox) span(c *snapshot.Checkpoint) (before, after snapshot.Entry, err error) {
	if c.Source != nil {
		return c.Source.Before, c.Source.After, nil
	}
	parent, err := s.parentOf(c)
	if err != nil {
		return before, after, err
	}
	return parent.Tree, c.Tree, nil
}

// listChanges lists every change, and marks those that its folds count.
func (s *sandbox) listChanges(ctx context.Context, before, after snapshot.Entry) (api.Diff, error) {
	changes, err := changeset.Diff(ctx, s.trees, before, after, changeset.DiffOptions{})
	shown, folds := fold(changes)
	unfolded := make(map[string]bool, len(shown))
	for _, c := range shown {
		unfolded[c.Path] = true
	}
	out := api.Diff{Changes: describeChanges(changes), Folds: folds}
	for i, c := range changes {
		out.Changes[i].Folded = !unfolded[c.Path]
	}
	return out, err
}

func (s *sandbox) summarize(ctx context.Context, before, after snapshot.Entry, inContainers []changeset.Change) (sum api.Summary, err error) {
	if s.hasLedger() {
		changes, err := s.ledgerChanges(before, after, nil)
		sum.Modified, sum.Sample = len(changes), changes[:min(len(changes), sampleSize)]
		return sum, err
	}
	changes, err := changeset.Diff(ctx, s.trees, before, after, changeset.DiffOptions{})
	changes, sum.Folds = fold(changes)
	changes = append(changes, inContainers...)
	var deleted, others []changeset.Change
	for _, c := range changes {
		switch c.Status {
		case changeset.Deleted:
			sum.Deleted++
			deleted = append(deleted, c)
			continue
		case changeset.Added:
			sum.Added++
		case changeset.Renamed:
			sum.Renamed++
		default:
			sum.Modified++
		}
		others = append(others, c)
	}
	sum.Sample = describeChanges(append(deleted, others...)[:min(len(changes), sampleSize)])
	return sum, err
}

// summaryOrNote sums up c's changes, for a call that should not fail over that.
func (s *sandbox) summaryOrNote(ctx context.Context, c *snapshot.Checkpoint) *api.Summary {
	before, after, err := s.span(c)
	var sum api.Summary
	var inside []changeset.Change
	if err == nil {
		inside, err = s.containerChangesOf(ctx, c, nil)
	}
	if err == nil {
		sum, err = s.summarize(ctx, before, after, inside)
	}
	if err != nil {
		notify.Notef(ctx, "cannot list the changes of checkpoint %d: %v", c.Number, err)
		return nil
	}
	return &sum
}

func fold(changes []changeset.Change) (shown []changeset.Change, out []api.Fold) {
	shown, folds := changeset.FoldNoise(changes)
	for _, f := range folds {
		out = append(out, api.Fold{
			Path: api.Text(f.Path), Git: f.Git, Counts: api.Counts{Added: f.Added, Modified: f.Modified, Deleted: f.Deleted},
		})
	}
	return shown, out
}

func describeChanges(changes []changeset.Change) []api.Change {
	out := make([]api.Change, len(changes))
	for i, c := range changes {
		out[i] = api.Change{
			Status: string(c.Status), Location: locationOf(c.Path), Ignored: c.Ignored, Directory: c.Old.IsDir() || c.New.IsDir(),
		}
		out[i].SetPaths(c.Path, c.OldPath)
	}
	return out
}

// changed reports whether c changed anything at paths, or at all if there are none.
func (s *sandbox) changed(ctx context.Context, c *snapshot.Checkpoint, paths []string) (bool, error) {
	inside, err := s.containerChangesOf(ctx, c, paths)
	paths, inContainers := splitPaths(paths)
	if err != nil || len(inside) > 0 || len(paths) == 0 && len(inContainers) > 0 {
		return len(inside) > 0, err
	}
	before, after, err := s.span(c)
	if err != nil {
		return false, err
	}
	if s.hasLedger() {
		changes, err := s.ledgerChanges(before, after, paths)
		return len(changes) > 0, err
	}
	return changeset.Differs(ctx, s.trees, before, after, paths)
}
