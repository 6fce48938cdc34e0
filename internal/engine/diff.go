package engine

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Diff lists the changes between two states.
func (e *Engine) Diff(ctx context.Context, req api.DiffRequest) (api.Diff, error) {
	return reading(ctx, e, "diff", req.Target, func(ctx context.Context, s *sandbox) (api.Diff, error) {
		return s.diff(ctx, req)
	})
}

// Patch writes the changes between two states as a patch.
func (e *Engine) Patch(ctx context.Context, req api.DiffRequest, w io.Writer) (api.Diff, error) {
	return streaming(ctx, e, "diff", req.Target, func(ctx context.Context, s *sandbox, pin *gc.Pin) (api.Diff, error) {
		out := api.Diff{Changes: []api.Change{}}
		if s.work.Can().Ledger {
			diff, err := s.diff(ctx, req)
			if err != nil {
				return out, err
			}
			return out, workspace.WriteLedgerChanges(w, diff.Changes)
		}
		req.Lines = true // A patch needs the files' contents too.
		c := comparing{s, req}
		if err := c.check(); err != nil {
			return out, err
		}
		changes, folds, err := c.changes(ctx)
		if err != nil {
			return out, err
		}
		opts, err := c.patchOptions(ctx)
		if err != nil {
			return out, err
		}
		pin.NarrowToChanges(changes)
		var left []snapshot.Warning
		opts.Unexpressed = func(c changeset.Change, why string) { left = append(left, snapshot.Warning{Path: c.Path, Reason: why}) }
		err = containers.WritePatch(ctx, w, s.rec.Trees, changes, opts)
		realdir.NoteWarnings(ctx, "changes that a patch cannot hold:", left)
		out.Folds = folds
		return out, err
	})
}

func (s *sandbox) diff(ctx context.Context, req api.DiffRequest) (api.Diff, error) {
	c, can := comparing{s, req}, s.work.Can()
	if err := c.check(); err != nil {
		return api.Diff{}, err
	}
	// These need the files' contents too.
	c.req.Lines = req.Lines || req.Hunks || req.IgnoreSpace || req.MaxContent > 0
	if can.Ledger || can.SelfManaged && c.uncommitted() && !c.req.Lines && !req.Sides && len(req.Globs) == 0 {
		changes, err := c.byStrategy(ctx)
		return api.Diff{Changes: changes}, err
	}
	changes, folds, err := c.changes(ctx)
	if err != nil {
		return api.Diff{}, err
	}
	out := api.Diff{Changes: history.DescribeChanges(changes), Folds: folds}
	if req.Lines {
		if err := c.addLines(ctx, out.Changes, changes); err != nil {
			return out, err
		}
	}
	if req.Sides {
		if err := history.AddSides(ctx, s.rec.Trees, changes, out.Changes, req.MaxContent); err != nil {
			return out, err
		}
	}
	if req.Hunks {
		return out, c.addHunks(ctx, out.Changes, changes)
	}
	return out, nil
}

// comparing is one request for the changes between two states.
type comparing struct {
	s   *sandbox
	req api.DiffRequest
}

// uncommitted reports whether the request is for the base against the present.
func (c comparing) uncommitted() bool {
	return c.req.From+c.req.To+c.req.Of+c.req.Turn+c.req.Against+c.req.Plan == ""
}

// byStrategy lists changes that trees of files cannot show. What is uncommitted is
// the strategy's to say, and the past is in the ledgers.
func (c comparing) byStrategy(ctx context.Context) ([]api.Change, error) {
	paths, err := c.s.paths.all(c.req.Cwd, c.req.Paths)
	if err != nil {
		return nil, err
	}
	if c.uncommitted() {
		return c.s.work.Delegate().Changes(ctx, paths)
	}
	before, after, err := c.trees(ctx)
	if err != nil {
		return nil, err
	}
	return workspace.LedgerChanges(c.s.rec.Trees, before, after, paths)
}

// changes lists the changes in the workspace, and then those in containers.
func (c comparing) changes(ctx context.Context) ([]changeset.Change, []api.Fold, error) {
	all, err := c.s.paths.allOrInContainers(c.req.Cwd, c.req.Paths)
	if err != nil {
		return nil, nil, err
	}
	if err := c.requireContents(); err != nil {
		return nil, nil, err
	}
	// Containers come first, since reading them may bring their results into the workspace.
	inside, err := c.inContainers(ctx, all)
	if err != nil {
		return nil, nil, err
	}
	inside, err = c.narrow(inside)
	paths, _ := containers.SplitPaths(all)
	if err != nil || len(paths) == 0 && len(all) > 0 {
		return inside, nil, err
	}
	changes, folds, err := c.inWorkspace(ctx, paths)
	return append(changes, inside...), folds, err
}

// requireContents fails if the request needs the contents of files that were pruned.
func (c comparing) requireContents() error {
	h := c.s.history
	if !c.req.Lines || c.s.rec.State().PrunedBefore == 0 {
		return nil
	}
	if c.req.Of != "" {
		of, err := h.At(c.req.Of)
		if err != nil {
			return err
		}
		return h.RequireChanges(of)
	}
	_, fromErr := h.Revision(cmp.Or(c.req.From, history.BaseRev))
	_, toErr := h.Revision(cmp.Or(c.req.To, history.BaseRev))
	return cmp.Or(fromErr, toErr)
}

func (c comparing) inContainers(ctx context.Context, paths []string) ([]changeset.Change, error) {
	s := c.s
	if c.req.Turn != "" || c.req.Against != "" {
		return nil, nil // An agent's calls run on the host, and another sandbox has containers of its own.
	}
	if c.req.Plan != "" {
		return nil, nil // A commit lands nothing of a container.
	}
	if c.req.Of != "" {
		of, err := s.history.At(c.req.Of)
		if err != nil {
			return nil, err
		}
		return s.history.ContainerChanges(ctx, of, paths)
	}
	from, err := s.containersAt(ctx, cmp.Or(c.req.From, history.BaseRev))
	if err != nil {
		return nil, err
	}
	to, err := s.containersAt(ctx, c.req.To)
	if err != nil {
		return nil, err
	}
	return containers.Changes(ctx, s.rec.Trees, from, to, paths)
}

func (c comparing) inWorkspace(ctx context.Context, paths []string) ([]changeset.Change, []api.Fold, error) {
	h := c.s.history
	before, after, err := c.trees(ctx)
	if err != nil {
		return nil, nil, err
	}
	h.NoteAbsent(ctx, after, h.Lacking(before, paths), "either of the states compared")
	changes, err := changeset.Diff(ctx, c.s.rec.Trees, before, after, changeset.DiffOptions{Paths: paths})
	if err != nil {
		return nil, nil, err
	}
	if changes, err = c.narrow(changes); err != nil || !c.req.Fold {
		return changes, nil, err
	}
	shown, folds := h.Fold(before, after, changes)
	if len(shown) == 0 && len(paths) > 0 && !slices.Contains(paths, "") {
		return changes, nil, nil // The user asked for just the paths that would be folded.
	}
	return shown, folds, nil
}

// trees returns the two trees that are compared.
func (c comparing) trees(ctx context.Context) (before, after snapshot.Entry, err error) {
	if c.req.Plan != "" {
		return c.s.previews.trees(c.req.Plan)
	}
	if c.req.Against != "" {
		return c.againstTrees(ctx)
	}
	if c.req.Turn != "" {
		return c.turnTrees(ctx)
	}
	if c.req.Of != "" {
		of, err := c.s.history.At(c.req.Of)
		if err != nil {
			return before, after, err
		}
		return c.s.history.Span(of)
	}
	from, err := c.s.outline(ctx, cmp.Or(c.req.From, history.BaseRev))
	if err != nil {
		return before, after, err
	}
	to, err := c.s.outline(ctx, c.req.To)
	return from.Tree, to.Tree, err
}
