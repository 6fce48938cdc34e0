package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// errUpToDate ends an update that has nothing to bring in.
var errUpToDate = errors.New("up to date")

// Update merges the source's newer changes into the sandbox.
func (e *Engine) Update(ctx context.Context, target api.Target) (api.Outcome, error) {
	return changing(ctx, e, "update", target, func(ctx context.Context, s *sandbox) (api.Outcome, error) {
		out := api.Outcome{Previous: s.head().Number, Diff: api.Diff{Changes: []api.Change{}}}
		if err := s.ownsState("update"); err != nil {
			return out, err
		}
		if err := s.hasDirectory(); err != nil {
			return out, err
		}
		if err := s.fetchResults(ctx); err != nil || s.inPlace() {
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
			return out, e.store.Sync() // perhaps by an update whose sync failed
		}
		if err != nil {
			return out, err
		}
		noteAll(ctx, merged.Notes)
		out = t.outcome()
		out.Conflicts = apiConflicts(merged.Conflicts)
		out.Diff, err = s.listChanges(ctx, t.before.Tree, t.tree)
		return out, err
	})
}

func (s *sandbox) planUpdate(ctx context.Context, c *snapshot.Checkpoint, source snapshot.Entry) (merged changeset.Outcome, err error) {
	if err := s.refuseUnresolved(ctx, c.Conflicts, c.Tree, false); err != nil {
		return merged, err
	}
	if moved, err := changeset.Differs(ctx, s.trees, c.Base, source, nil); err != nil {
		return merged, err
	} else if !moved {
		return merged, errUpToDate
	}
	if merged, err = s.merger().Update(ctx, changeset.Sides{Base: c.Base, Sandbox: c.Tree, Source: source}); err != nil {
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
