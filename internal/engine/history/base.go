package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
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
func (h *History) sourceChangeOf(c *snapshot.Checkpoint) (change sourceChange, err error) {
	for c.Undoes != 0 {
		if c, err = h.rec.Trees.Ancestor(c, c.Undoes); err != nil {
			return change, err
		}
		change.reversed = !change.reversed
	}
	change.commit = c
	return change, nil
}

// isPullCorrection reports whether c took another machine's commits out of the base.
func isPullCorrection(c *snapshot.Checkpoint) bool {
	return c.Kind == snapshot.KindUndo && c.Undoes == 0
}

// sourceChangesSince lists, oldest first, the commits since past that still
// stand, and the reversals that may have taken out anything else.
func (h *History) sourceChangesSince(past *snapshot.Checkpoint) (changes []sourceChange, err error) {
	if h.rec.InPlace() {
		return nil, nil // its files and its source go back together
	}
	later, err := h.rec.Between(past, h.rec.Head())
	if err != nil {
		return nil, err
	}
	for _, c := range later {
		changedSource := c.Source != nil && (c.Undoes == 0 || c.Source.Before != c.Source.After)
		if !changedSource && !isPullCorrection(c) {
			continue
		}
		change, err := h.sourceChangeOf(c)
		if err != nil {
			return nil, err
		}
		changes = slices.DeleteFunc(changes, func(older sourceChange) bool { return older.commit.Number == change.commit.Number })
		// A reversal cancels its commit. But another commit may have landed the same
		// work again, and the reversal then took that out of the source too.
		if !change.reversed || change.commit.Number <= past.Number || len(changes) > 0 {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// baseAt returns the base of past as it is today, for a sandbox that holds tree.
func (h *History) baseAt(ctx context.Context, past *snapshot.Checkpoint, tree snapshot.Entry) (snapshot.Entry, error) {
	changes, err := h.sourceChangesSince(past)
	if err != nil {
		return past.Base, err
	}
	return h.shiftBase(ctx, past.Base, tree, changes, nil)
}

// shiftBase makes changes to the source in a base that has not seen them, except
// at the paths in left.
func (h *History) shiftBase(ctx context.Context, base, tree snapshot.Entry, changes []sourceChange, left []string) (snapshot.Entry, error) {
	for _, change := range changes {
		parent, err := h.rec.Parent(change.commit)
		if err != nil {
			return base, err
		}
		shift := changeset.BaseShift{From: parent.Base, To: change.commit.Base, Sandbox: tree, Deleted: change.reversed, Left: left}
		if change.reversed {
			shift.From, shift.To = shift.To, shift.From
		}
		if st := h.rec.State(); st.IsPruned(parent) || st.IsPruned(change.commit) {
			base, err = h.rec.Merger().DropFromBase(base, shift.From, shift.To)
		} else {
			base, err = h.rec.Merger().ShiftBase(ctx, base, shift)
		}
		if err != nil {
			return base, err
		}
	}
	return base, nil
}

// BaseOfFork returns the base of a fork that starts at a revision. To the fork,
// its parent's later commits are somebody else's changes to the source, which it
// must not revert.
func (h *History) BaseOfFork(ctx context.Context, at Revision) (snapshot.Entry, error) {
	if at.Checkpoint == nil {
		return at.Base, nil
	}
	changes, err := h.sourceChangesSince(at.Checkpoint)
	if err != nil {
		return at.Base, err
	}
	changes = slices.DeleteFunc(changes, func(c sourceChange) bool {
		undoesOlderCommit := c.reversed && c.commit.Number <= at.Checkpoint.Number
		return !undoesOlderCommit && (c.reversed || !isPullCorrection(c.commit))
	})
	return h.shiftBase(ctx, at.Base, at.Tree, changes, nil)
}

// BaseAfterRestore returns the base of the draft c, in which rev is restored.
func (h *History) BaseAfterRestore(ctx context.Context, c *snapshot.Checkpoint, rev Revision) (snapshot.Entry, error) {
	if rev.Checkpoint == nil || c.BaseMoved <= rev.Checkpoint.Number {
		return c.Base, nil // only changes to the source have moved it
	}
	return h.baseAt(ctx, rev.Checkpoint, rev.Tree)
}

// BaseAfterUndo returns the base of the draft c, which reverses target except at
// the paths in left.
func (h *History) BaseAfterUndo(ctx context.Context, c, parent, target *snapshot.Checkpoint, left []string) (snapshot.Entry, error) {
	if c.Source != nil {
		change, err := h.sourceChangeOf(target)
		if err != nil {
			return c.Base, err
		}
		change.reversed = !change.reversed
		if !change.reversed && c.Source.Before == c.Source.After {
			return c.Base, nil // nothing has landed again
		}
		if c.BaseMoved > change.commit.Number {
			return h.shiftBase(ctx, c.Base, c.Tree, []sourceChange{change}, left)
		}
		return h.rec.Merger().UndoBase(ctx, parent.Base, target.Base, c.Base, left...)
	}
	if parent.Base == target.Base {
		return c.Base, nil
	}
	before, err := h.baseAt(ctx, parent, target.Tree)
	if err != nil {
		return c.Base, err
	}
	after, err := h.baseAt(ctx, target, target.Tree)
	if err != nil {
		return c.Base, err
	}
	base, err := h.rec.Merger().UndoBase(ctx, before, after, c.Base, left...)
	if err != nil {
		return c.Base, err
	}
	return h.rec.Merger().UndoRenamedInBase(ctx,
		changeset.Sides{Base: parent.Base, Sandbox: parent.Tree}, changeset.Sides{Base: target.Base, Sandbox: target.Tree}, base)
}

// BaseAfterPull returns the base of a pulled head without what the checkpoints
// after since committed. That went to another machine's source. If it stayed in
// the base it would never be committed here, and an update would drop it.
func (h *History) BaseAfterPull(ctx context.Context, head *snapshot.Checkpoint, since int) (snapshot.Entry, error) {
	base := head.Base
	for c := head; c.Number > since; {
		parent, err := h.rec.Parent(c)
		if err != nil {
			return base, err
		}
		// Another machine's correction is as foreign as its commits.
		if (c.Source != nil || isPullCorrection(c)) && c.Base != parent.Base {
			if base, err = h.rec.Merger().UndoBase(ctx, parent.Base, c.Base, base); err != nil {
				return base, err
			}
		}
		c = parent
	}
	return base, nil
}

// WasCommitted reports whether a commit since target landed one of the paths that
// target's undo has changed, and that path now differs from the base.
func (h *History) WasCommitted(target *snapshot.Checkpoint, undone []api.Change) (bool, error) {
	since, err := h.sourceChangesSince(target)
	if err != nil {
		return false, err
	}
	head := h.rec.Head()
	for _, change := range since {
		source := change.commit.Source
		if change.reversed || source == nil || change.commit.Number < target.Number {
			continue
		}
		for _, c := range undone {
			path, _ := c.Paths()
			landed, landedErr := h.differsAt(source.Before, source.After, path)
			pending, err := h.differsAt(head.Base, head.Tree, path)
			if err := cmp.Or(landedErr, err); err != nil || landed && pending {
				return err == nil, err
			}
		}
	}
	return false, nil
}

func (h *History) differsAt(a, b snapshot.Entry, path string) (bool, error) {
	x, err := h.rec.Trees.Find(a, path)
	if err != nil {
		return false, err
	}
	y, err := h.rec.Trees.Find(b, path)
	return !x.Same(y), err
}
