package engine

import (
	"context"
	"slices"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A checkpoint that is given up stays in the history, with its directories, so
// that its changes can be listed. Only the contents of its files may go.

func keepsContents(c *snapshot.Checkpoint, givenUp int) bool {
	return c.Number >= givenUp || len(c.Tags) > 0
}

// gaveUp reports whether the contents of c may be gone. The head keeps those of
// a checkpoint that is the base, or in which nothing differs from its own.
func (st *state) gaveUp(c *snapshot.Checkpoint) bool {
	if keepsContents(c, st.GivenUp) {
		return false
	}
	kept := st.head.Trees()
	return slices.ContainsFunc(c.Trees(), func(tree snapshot.Entry) bool { return !slices.Contains(kept, tree) })
}

// giveUp gives up the untagged checkpoints made before a time, and counts them.
func (s *sandbox) giveUp(ctx context.Context, before time.Time) (count int, err error) {
	// The files of a ledger are its log.
	if s.unreadable != nil || s.hasLedger() || s.lock(ctx) != nil {
		return 0, ctx.Err()
	}
	defer s.unlock()
	old := s.now()
	next := *old
	next.GivenUp = old.head.Number
	for _, step := range s.e.stepsOf(s) {
		next.GivenUp = min(next.GivenUp, step.from.Number) // it may be rolled back
	}
	for c, err := range s.trees.History(old.head) {
		if err != nil && !old.Maimed {
			return 0, s.blame(err)
		}
		if err != nil && count == 0 {
			return 0, nil // nothing tells that those before the gap are old
		}
		if err != nil || c.Number < old.GivenUp {
			break
		}
		if c.Time.After(before) {
			// All that follows a recent one stays, even if the clock was set back.
			next.GivenUp, count = min(next.GivenUp, c.Number), 0
		} else if next.gaveUp(c) {
			count++
		}
	}
	if next.GivenUp <= old.GivenUp {
		return 0, nil
	}
	return count, s.amend(func(st *state) { st.GivenUp = next.GivenUp })
}

// requireContents fails if the files of c cannot be read any more.
func (s *sandbox) requireContents(c *snapshot.Checkpoint) error {
	if !s.now().gaveUp(c) {
		return nil
	}
	return api.Errorf(api.ErrLost, "the contents of checkpoint %d were given up by gc --older-than\n"+
		"\"snapfs show %[1]d --name-status\" still lists its changes. Tagged checkpoints, and all from %d on, are whole.", c.Number, s.now().GivenUp)
}

// requireChanges is requireContents for both sides of what c changed.
func (s *sandbox) requireChanges(c *snapshot.Checkpoint) error {
	if err := s.requireContents(c); err != nil {
		return err
	}
	parent, err := s.parentOf(c)
	if err != nil {
		return err
	}
	return s.requireContents(parent)
}

// requireDiffable fails if req needs contents that were given up.
func (s *sandbox) requireDiffable(req api.DiffRequest) error {
	if !req.Lines || s.now().GivenUp == 0 {
		return nil
	}
	if req.Of != "" {
		c, err := s.checkpointAt(req.Of)
		if err != nil {
			return err
		}
		return s.requireChanges(c)
	}
	for _, rev := range []string{req.From, req.To} {
		if rev == "" {
			continue
		}
		if _, err := s.revision(rev); err != nil {
			return err
		}
	}
	return nil
}

// describeOld is describeCheckpoint for one that may have been given up.
func (s *sandbox) describeOld(c *snapshot.Checkpoint) api.Checkpoint {
	out := describeCheckpoint(c)
	out.GivenUp = s.now().gaveUp(c)
	return out
}
