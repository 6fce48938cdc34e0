package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/steps"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// rollBack takes back the failed step that c recorded. It returns to where the step
// began, unless that would also revert what somebody else did meanwhile: then it
// reverses only what c lists. Either way, a path ends up as the step found it or
// as the step left it.
func rollBack(ctx context.Context, s *sandbox, st *steps.Step, c *snapshot.Checkpoint) error {
	parent, err := s.rec.Parent(c)
	if err != nil {
		return err
	}
	between, err := s.rec.Between(st.From, parent)
	if err != nil {
		return err
	}
	holders, err := s.history.Holders(ctx, between)
	if err != nil {
		return err
	}
	listsChanges, err := s.history.Reversible(ctx, c)
	if err != nil {
		return err
	}
	othersActed := st.Overlapped() || slices.ContainsFunc(between, func(other *snapshot.Checkpoint) bool {
		return !history.OnlySaves(other) && other.Kind != snapshot.KindStep
	})
	// In place, what a checkpoint saved meanwhile may be the user's own edits.
	if othersActed || s.rec.InPlace() && (holders != "" || !listsChanges) {
		if err := s.history.RefuseHalfWritten(ctx, st.From, parent, c); err != nil {
			return err
		}
		if listsChanges {
			if err := undoFailedStep(ctx, s, st, c); err != nil {
				return err
			}
		} else if holders != "" {
			notify.Notef(ctx, "step %d lists nothing to roll back", c.Number)
		}
		if holders != "" {
			notify.Notef(ctx, "what was recorded meanwhile stays: %s may hold changes of this step, or other work; see \"snapfs show N\"", holders)
		}
		return nil
	}

	// If a checkpoint saved some of the step's changes and the step then put the files
	// back, c lists changes although nothing differs from the start. That is rolled back
	// too, so that a later undo does not take c for the last step.
	if changed, err := st.ChangedBy(ctx, c); err != nil || !changed && !c.Step.Overlaps {
		return err
	}
	r := restoring{s: s, rev: history.RevisionOf(st.From), undoes: c.Number, message: fmt.Sprintf("roll back the failed step %d", c.Number)}
	if _, err := r.whole(ctx); err != nil {
		return err
	}
	if holders == "" {
		notify.Notef(ctx, rolledBack, c.Number)
	} else {
		notify.Notef(ctx, "rolled step %d back, and with it %s; \"snapfs diff %d %[1]d\" has what they did", c.Number, holders, st.From.Number)
	}
	return nil
}

const rolledBack = "rolled step %d back; \"snapfs show %[1]d\" has what it did"

func undoFailedStep(ctx context.Context, s *sandbox, st *steps.Step, c *snapshot.Checkpoint) error {
	// A step that is still running may be in the middle of writing those files.
	wayOut := fmt.Sprintf("Some of the changes may be its own, so all stay. When it has ended, see \"snapfs show %d\" and \"snapfs undo %[1]d\".", c.Number)
	if err := s.e.steps.RefuseIfRunning(s.rec, wayOut); err != nil {
		return err
	}
	if _, err := s.undo(ctx, c, false); err != nil {
		return err
	}
	notify.Notef(ctx, rolledBack, c.Number)
	if st.Overlapped() {
		notify.Notef(ctx, "another step ran at the same time, and may have made some of those changes")
	}
	return nil
}
