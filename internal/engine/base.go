package engine

import (
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/snapshot"
)

// The base moves in two ways. An update moves it together with the sandbox's
// files, so the two go back together. A commit, or the undoing of one, moves it
// together with the source, and going back in the sandbox does not take that
// back. So a base from the past must be told what was done to the source since.

// sourceChange is a commit, or its reversal.
type sourceChange struct {
	commit   *snapshot.Checkpoint
	reversed bool
}

// sourceChangeOf follows a chain of undos from c to the commit at its start.
func (s *sandbox) sourceChangeOf(c *snapshot.Checkpoint) (change sourceChange, err error) {
	for change.commit = c; change.commit.Undoes != 0; change.reversed = !change.reversed {
		if change.commit, err = s.trees.Ancestor(change.commit, change.commit.Undoes); err != nil {
			return change, err
		}
	}
	return change, nil
}

// isPullCorrection reports whether c took another machine's commits out of the base.
func isPullCorrection(c *snapshot.Checkpoint) bool {
	return c.Kind == snapshot.KindUndo && c.Undoes == 0
}

// sourceChangesSince lists, oldest first, the commits since past that still
// stand, and the older ones that were undone or redone since.
func (s *sandbox) sourceChangesSince(past *snapshot.Checkpoint) (changes []sourceChange, err error) {
	if s.inPlace() {
		return nil, nil // its files and its source go back together
	}
	later, err := s.meanwhile(past, s.head())
	if err != nil {
		return nil, err
	}
	for _, c := range later {
		if !isPullCorrection(c) && (c.Source == nil || c.Undoes != 0 && c.Source.Before == c.Source.After) {
			continue
		}
		change, err := s.sourceChangeOf(c)
		if err != nil {
			return nil, err
		}
		changes = slices.DeleteFunc(changes, func(older sourceChange) bool { return older.commit.Number == change.commit.Number })
		if !change.reversed || change.commit.Number <= past.Number {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// baseAt returns the base of past as it is today, for a sandbox that holds tree.
func (s *sandbox) baseAt(ctx context.Context, past *snapshot.Checkpoint, tree snapshot.Entry) (snapshot.Entry, error) {
	changes, err := s.sourceChangesSince(past)
	if err != nil {
		return past.Base, err
	}
	return s.shiftBase(ctx, past.Base, tree, changes)
}

// baseOfFork is baseAt for a fork. To a fork, its parent's later commits are
// somebody else's changes to the source, which it must not revert.
func (s *sandbox) baseOfFork(ctx context.Context, at revision) (snapshot.Entry, error) {
	if at.checkpoint == nil {
		return at.base, nil
	}
	changes, err := s.sourceChangesSince(at.checkpoint)
	if err != nil {
		return at.base, err
	}
	changes = slices.DeleteFunc(changes, func(c sourceChange) bool { return !c.reversed && !isPullCorrection(c.commit) })
	return s.shiftBase(ctx, at.base, at.tree, changes)
}

// shiftBase makes changes to the source in a base that has not seen them.
func (s *sandbox) shiftBase(ctx context.Context, base, tree snapshot.Entry, changes []sourceChange, left ...string) (snapshot.Entry, error) {
	for _, change := range changes {
		parent, err := s.parentOf(change.commit)
		if err != nil {
			return base, err
		}
		shift := changeset.BaseShift{From: parent.Base, To: change.commit.Base, Sandbox: tree, Deleted: change.reversed, Left: left}
		if change.reversed {
			shift.From, shift.To = shift.To, shift.From
		}
		if s.now().gaveUp(parent) || s.now().gaveUp(change.commit) {
			base, err = s.merger().DropFromBase(base, shift.From, shift.To)
		} else {
			base, err = s.merger().ShiftBase(ctx, base, shift)
		}
		if err != nil {
			return base, err
		}
	}
	return base, nil
}

// restoredBase returns the base that goes with rev, if it is restored in c.
func (s *sandbox) restoredBase(ctx context.Context, c *snapshot.Checkpoint, rev revision) (snapshot.Entry, error) {
	if rev.checkpoint == nil || c.BaseMoved <= rev.checkpoint.Number {
		return c.Base, nil // only changes to the source have moved it
	}
	return s.baseAt(ctx, rev.checkpoint, rev.tree)
}

// undoneBase returns the base of c, which reverses the target.
func (u *undoing) undoneBase(ctx context.Context, c *snapshot.Checkpoint) (snapshot.Entry, error) {
	s := u.s
	if c.Source != nil {
		change, err := s.sourceChangeOf(u.target)
		if err != nil {
			return c.Base, err
		}
		change.reversed = !change.reversed
		if !change.reversed && c.Source.Before == c.Source.After {
			return c.Base, nil // nothing has landed again
		}
		if c.BaseMoved > change.commit.Number {
			return s.shiftBase(ctx, c.Base, c.Tree, []sourceChange{change}, u.merged.Left...)
		}
		return s.merger().UndoBase(ctx, u.parent.Base, u.target.Base, c.Base, u.merged.Left...)
	}
	if u.parent.Base == u.target.Base {
		return c.Base, nil
	}
	before, err := s.baseAt(ctx, u.parent, u.target.Tree)
	if err != nil {
		return c.Base, err
	}
	after, err := s.baseAt(ctx, u.target, u.target.Tree)
	if err != nil {
		return c.Base, err
	}
	return s.merger().UndoBase(ctx, before, after, c.Base, u.merged.Left...)
}
