package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// errUpToDate ends the plan of an update that has nothing to bring in.
var errUpToDate = errors.New("up to date")

// Update merges the source's newer changes into the sandbox.
func (e *Engine) Update(ctx context.Context, target api.Target) (api.Outcome, error) {
	return changing(ctx, e, "update", target, func(ctx context.Context, s *sandbox) (api.Outcome, error) {
		out := s.outcome(record.Transition{})
		if err := cmp.Or(s.work.RequireHistory("update"), s.work.RequireDirectory()); err != nil {
			return out, err
		}
		if err := s.containers.FetchResults(ctx); err != nil || s.rec.InPlace() {
			return out, err
		}
		source, err := s.importSource(ctx)
		if err != nil {
			return out, err
		}
		var merged changeset.Outcome
		t, err := s.rewrite(ctx, snapshot.KindUpdate, func(c *snapshot.Checkpoint) (err error) {
			merged, err = s.planUpdate(ctx, c, source)
			return err
		})
		if errors.Is(err, errUpToDate) {
			return out, e.store.Sync() // An earlier update may have brought it in, and failed to sync.
		}
		if err != nil {
			return out, err
		}
		notify.All(ctx, merged.Notes)
		s.noteReturning(ctx, source, t.Tree, "and that a commit would bring back")
		out = s.outcome(t)
		out.Conflicts = history.DescribeConflicts(merged.Conflicts)
		out.Diff, err = s.history.List(ctx, t.Before.Tree, t.Tree)
		return out, err
	})
}

func (s *sandbox) planUpdate(ctx context.Context, c *snapshot.Checkpoint, source snapshot.Entry) (merged changeset.Outcome, err error) {
	if err := s.history.RefuseUnresolved(ctx, c.Conflicts, c.Tree, false); err != nil {
		return merged, err
	}
	if source, err = s.withoutOwnBranch(source, c.Base, c.Tree); err != nil {
		return merged, err
	}
	moved, err := changeset.Differs(ctx, s.rec.Trees, c.Base, source, nil)
	if err != nil || !moved {
		return merged, cmp.Or(err, errUpToDate)
	}
	if merged, err = s.rec.Merger().Update(ctx, changeset.Sides{Base: c.Base, Sandbox: c.Tree, Source: source}); err != nil {
		return merged, err
	}
	c.Tree, c.Base = merged.Tree, merged.Base
	if len(merged.Conflicts) > 0 {
		left := snapshot.Conflict{Tree: c.Tree}
		for _, conflict := range merged.Conflicts {
			left.Paths = append(left.Paths, api.Text(conflict.Path))
		}
		c.Conflicts = append(slices.Clone(c.Conflicts), left)
	}
	return merged, nil
}
