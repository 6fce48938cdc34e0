package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// rollBack takes back the step that c recorded. It returns to where the step
// began, unless that would also revert what somebody else did meanwhile: then it
// reverses only what c lists. Either way, a path ends up as the step found it or
// as the step left it.
func (s *sandbox) rollBack(ctx context.Context, st *step, c *snapshot.Checkpoint) error {
	parent, err := s.parentOf(c)
	if err != nil {
		return err
	}
	between, err := s.meanwhile(st.from, parent)
	if err != nil {
		return err
	}
	holders, err := s.holders(ctx, between)
	if err != nil {
		return err
	}
	acted := slices.ContainsFunc(between, func(other *snapshot.Checkpoint) bool {
		return !onlySaves(other) && other.Kind != snapshot.KindStep
	})
	listed, err := s.reversible(ctx, c)
	if err != nil {
		return err
	}
	if st.details.Overlaps || acted || s.inPlace() && (holders != "" || !listed) {
		if err := s.refuseHalfWritten(ctx, st.from, parent, c); err != nil {
			return err
		}
		return s.rollBackListed(ctx, st, c, listed, holders)
	}
	// One that overlaps lists changes even if it left all as it found it.
	if changed, err := st.changedBy(ctx, c); err != nil || !changed && !c.Step.Overlaps {
		return err
	}
	_, err = s.restoreWhole(ctx, revisionOf(st.from), func(next *snapshot.Checkpoint) {
		next.Undoes, next.Message = c.Number, fmt.Sprintf("roll back the failed step %d", c.Number)
	})
	switch {
	case err != nil:
	case holders == "":
		noteRolledBack(ctx, c)
	default:
		notify.Notef(ctx, "rolled step %d back, and with it %s; \"snapfs diff %d %[1]d\" has what they did", c.Number, holders, st.from.Number)
	}
	return err
}

func (s *sandbox) rollBackListed(ctx context.Context, st *step, c *snapshot.Checkpoint, listed bool, holders string) error {
	switch {
	case listed:
		// A step that is still running may be in the middle of writing those files.
		wayOut := fmt.Sprintf("Some of the changes may be its own, so all stay. When it has ended, see \"snapfs show %d\" and \"snapfs undo %[1]d\".", c.Number)
		if err := s.refuseBesideSteps(wayOut); err != nil {
			return err
		}
		if _, err := s.undo(ctx, c, false); err != nil {
			return err
		}
		if noteRolledBack(ctx, c); st.details.Overlaps {
			notify.Notef(ctx, "another step ran at the same time, and may have made some of those changes")
		}
	case holders != "":
		notify.Notef(ctx, "step %d lists nothing to roll back", c.Number)
	}
	if holders != "" {
		notify.Notef(ctx, "what was recorded meanwhile stays: %s may hold changes of this step, or other work; see \"snapfs show N\"", holders)
	}
	return nil
}

func noteRolledBack(ctx context.Context, c *snapshot.Checkpoint) {
	notify.Notef(ctx, "rolled step %d back; \"snapfs show %[1]d\" has what it did", c.Number)
}
