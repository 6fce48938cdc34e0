package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Undo reverses one checkpoint's changes and keeps all later work.
func (e *Engine) Undo(ctx context.Context, req api.UndoRequest) (api.Outcome, error) {
	return changing(ctx, e, "undo", req.Target, func(ctx context.Context, s *sandbox) (out api.Outcome, err error) {
		s.noteAgent(ctx, req.Target)
		var target *snapshot.Checkpoint
		if req.Rev == "" {
			target, err = s.defaultTarget(ctx)
		} else {
			target, err = s.checkpointAt(req.Rev)
		}
		if err != nil {
			return out, err
		}
		if target.Number == 0 {
			return out, api.Errorf(api.ErrInvalid, "checkpoint 0 made the sandbox and changed nothing\n\"snapfs restore 0\" goes back to it.")
		}
		if req.SpareSource && target.Source != nil {
			return out, api.Errorf(api.ErrNeedsForce, "checkpoint %d changed the source, and so would undoing it\nThat is for a person to do, with \"snapfs undo %[1]d\".", target.Number)
		}
		if target.Step != nil && target.Step.Since > 0 {
			out, err = s.undoSpanning(ctx, target, req.Rev != "")
		} else {
			// The default is recorded even if it changes nothing, so that the next goes on to an older step.
			out, err = s.undo(ctx, target, req.Rev != "")
		}
		if err == nil && out.Checkpoint != nil {
			out.Undone = s.reportUndo(ctx, target, out.Changes)
		}
		return out, err
	})
}

// defaultTarget returns the step that an undo with no number means.
func (s *sandbox) defaultTarget(ctx context.Context) (*snapshot.Checkpoint, error) {
	last, err := s.lastStep(ctx)
	// With no recorded step to undo, the open one is still the better explanation.
	return last, cmp.Or(s.refuseInsideStep(ctx, last), err)
}

// undoSpanning reverses a step that ran across other checkpoints. Only one that
// the user has named may leave a file as it was in the middle.
func (s *sandbox) undoSpanning(ctx context.Context, target *snapshot.Checkpoint, named bool) (out api.Outcome, err error) {
	from, err := s.trees.Ancestor(target, target.Step.Since-1)
	if err != nil {
		return out, err
	}
	parent, err := s.parentOf(target)
	if err == nil && !named {
		err = s.refuseHalfWritten(ctx, from, parent, target)
	}
	if err != nil {
		return out, err
	}
	between, err := s.meanwhile(from, parent)
	if err != nil {
		return out, err
	}
	if out, err = s.undo(ctx, target, named); err != nil {
		return out, err
	}
	// Only a hint: the undo has happened.
	if holders, _ := s.holders(ctx, between); holders != "" {
		notify.Notef(ctx, "%s came while step %d ran, and may hold more of its changes", holders, target.Number)
	}
	return out, nil
}

// lastStep finds the newest step that changed something and stands. It does not
// pass over changes that a checkpoint took from a newer step.
func (s *sandbox) lastStep(ctx context.Context) (*snapshot.Checkpoint, error) {
	// undoneBy has the kind of the checkpoint that reversed each. A restore takes
	// a step back together with all that it ran across.
	undoneBy := map[int]snapshot.Kind{}
	// spanning is the step, of those passed, that ran across the oldest checkpoint.
	var spanning *snapshot.Checkpoint
	for c, err := range s.trees.History(s.head()) {
		if err != nil {
			return nil, err
		}
		if c.Step != nil && c.Step.Since > 0 && undoneBy[c.Number] != snapshot.KindRestore &&
			(spanning == nil || c.Step.Since < spanning.Step.Since) {
			spanning = c
		}
		if undoneBy[c.Number] != "" {
			continue
		}
		undoneBy[c.Undoes] = c.Kind
		switch {
		case c.Kind == snapshot.KindStep:
			if changed, err := s.reversible(ctx, c); changed || err != nil {
				return c, err
			}
		case spanning != nil && c.Number >= spanning.Step.Since && onlySaves(c):
			if stands, err := s.stands(ctx, c); err != nil {
				return nil, err
			} else if stands {
				return nil, api.Errorf(api.ErrNotFound, "checkpoint %d was recorded while step %d ran, and may hold changes of that step, or other work\n"+
					"\"snapfs show %[1]d\" has them, and \"snapfs undo %[1]d\" takes them back. To undo an older step, give its number.", c.Number, spanning.Number)
			}
		}
	}
	return nil, api.Errorf(api.ErrNotFound, "no step is left that changed something\nGive the number of any checkpoint; \"snapfs log\" lists them.")
}

// reversible reports whether c changed anything that an undo may touch. In
// place that leaves out git's directories, which even "git status" writes to.
func (s *sandbox) reversible(ctx context.Context, c *snapshot.Checkpoint) (bool, error) {
	changed, err := s.changed(ctx, c, nil)
	if err != nil || !changed || !s.inPlace() {
		return changed, err
	}
	before, after, err := s.span(c)
	if err != nil {
		return false, err
	}
	changes, err := changeset.Diff(ctx, s.trees, before, after, changeset.DiffOptions{})
	// With no change to the files, it changed a container.
	return len(changes) == 0 || slices.ContainsFunc(changes, func(c changeset.Change) bool { return !inGitDir(c.Path) }), err
}

var errNothingToUndo = errors.New("the undo would change nothing")

// undo reverses target. With skipEmpty, a reversal that changes nothing goes unrecorded.
func (s *sandbox) undo(ctx context.Context, target *snapshot.Checkpoint, skipEmpty bool) (out api.Outcome, err error) {
	if err := s.ownsState("undo"); err != nil {
		return out, err
	}
	if err := s.refuseIfPulled(target); err != nil {
		return out, err
	}
	parent, err := s.parentOf(target)
	if err != nil {
		return out, err
	}
	if err := s.requireChanges(target); err != nil {
		return out, err
	}
	u := undoing{s: s, parent: parent, target: target, skipEmpty: skipEmpty}
	if target.Source != nil && !s.inPlace() {
		err = replanning(func() (err error) {
			out, err = u.inSource(ctx)
			return err
		})
	} else {
		out, err = u.inSandbox(ctx)
	}
	if err != nil && !errors.Is(err, errNothingToUndo) {
		return out, err
	}
	if noteAll(ctx, u.merged.Notes); err != nil {
		return api.Outcome{Previous: s.head().Number, Diff: api.Diff{Changes: []api.Change{}}}, nil
	}
	before, after, err := s.span(s.head())
	if err == nil {
		out.Diff, err = s.listChanges(ctx, before, after)
	}
	if err != nil {
		return out, err
	}
	inside, err := s.containerChangesOf(ctx, s.head(), nil)
	out.Changes = append(out.Changes, describeChanges(inside)...)
	return out, err
}

// undoing is the reversal of target.
type undoing struct {
	s              *sandbox
	parent, target *snapshot.Checkpoint
	// merged is the reversal of its files.
	merged changeset.Outcome
	// prefix goes before the paths of conflicts.
	prefix string
	// skipEmpty has a reversal that changes nothing go unrecorded.
	skipEmpty bool
}

// refuseIfEmpty returns errNothingToUndo if c, which takes the files from
// before to after, is not worth recording. draft is c before the reversal.
func (u *undoing) refuseIfEmpty(ctx context.Context, draft, c *snapshot.Checkpoint, before, after snapshot.Entry) error {
	if !u.skipEmpty || len(conflictsOnlyIn(c.Conflicts, draft.Conflicts))+len(conflictsOnlyIn(draft.Conflicts, c.Conflicts)) > 0 {
		return nil
	}
	for _, trees := range [][2]snapshot.Entry{{before, after}, {draft.Base, c.Base}} {
		if differs, err := changeset.Differs(ctx, u.s.trees, trees[0], trees[1], nil); differs || err != nil {
			return err
		}
	}
	if keys, err := u.s.differing(draft.Containers, c.Containers); len(keys) > 0 || err != nil {
		return err
	}
	return errNothingToUndo
}

func (u *undoing) inSandbox(ctx context.Context) (api.Outcome, error) {
	t, err := u.s.rewriteAll(ctx, snapshot.KindUndo, false, func(c *snapshot.Checkpoint) (err error) {
		draft := *c
		draft.Containers = slices.Clone(c.Containers)
		if err := u.reverseContainers(ctx, c); err != nil {
			return err
		}
		present := c.Tree
		if c.Tree, err = u.reverse(ctx, u.parent.Tree, u.target.Tree, present); err != nil {
			return err
		}
		if u.s.inPlace() {
			if c.Tree, err = u.spareMovedIn(ctx, present, c.Tree); err != nil {
				return err
			}
		}
		if err := u.s.refuseToClose(ctx, conflictsOnlyIn(c.Conflicts, u.target.Conflicts), present, c.Tree); err != nil {
			return err
		}
		if err := u.fill(ctx, c); err != nil {
			return err
		}
		return u.refuseIfEmpty(ctx, &draft, c, present, c.Tree)
	})
	if err != nil {
		return api.Outcome{}, err
	}
	return t.outcome(), nil
}

func (u *undoing) inSource(ctx context.Context) (out api.Outcome, err error) {
	s := u.s
	ctx, release, err := s.e.holdDir(ctx, s.source())
	if err != nil {
		return out, err
	}
	defer release()
	present, err := s.present(ctx)
	if err != nil {
		return out, err
	}
	c := following(s.head(), snapshot.KindUndo, present)
	c.Source = &snapshot.SourceChange{}
	if c.Source.Before, err = s.importSource(ctx); err != nil {
		return out, err
	}
	if c.Source.After, err = u.reverse(ctx, u.target.Source.Before, u.target.Source.After, c.Source.Before); err != nil {
		return out, err
	}
	draft := c
	if err := u.fill(ctx, &c); err != nil {
		return out, err
	}
	if err := u.refuseIfEmpty(ctx, &draft, &c, c.Source.Before, c.Source.After); err != nil {
		return out, err
	}
	return s.changeSource(ctx, c)
}

func (u *undoing) reverse(ctx context.Context, before, after, present snapshot.Entry) (snapshot.Entry, error) {
	merged, err := u.s.merger().Undo(ctx, before, after, present)
	if err == nil && len(merged.Conflicts) > 0 {
		for i := range merged.Conflicts {
			merged.Conflicts[i].Path = u.prefix + merged.Conflicts[i].Path
		}
		wayOut := fmt.Sprintf("Undo the later changes first, or put single files back with \"snapfs restore %d PATH\".", u.parent.Number)
		if u.target.Source != nil {
			wayOut = fmt.Sprintf("Reverse them by hand; \"snapfs show %d\" has what it changed.", u.target.Number)
		}
		err = conflictError(fmt.Sprintf("%s changed again after checkpoint %d", phrase.Count(len(merged.Conflicts), "path"), u.target.Number),
			merged.Conflicts, wayOut)
	}
	u.merged = merged
	return merged.Tree, err
}

// fill reverses, in c, what target did to the base and to recorded conflicts.
func (u *undoing) fill(ctx context.Context, c *snapshot.Checkpoint) (err error) {
	c.Undoes, c.Message = u.target.Number, fmt.Sprintf("undo %d", u.target.Number)
	c.Conflicts = conflictsOnlyIn(c.Conflicts, conflictsOnlyIn(u.target.Conflicts, u.parent.Conflicts))
	if u.target.Source == nil {
		// Taking back a resolution opens its conflict again, even after a commit.
		c.Conflicts = append(c.Conflicts, conflictsOnlyIn(u.parent.Conflicts, c.Conflicts)...)
	}
	c.Base, err = u.undoneBase(ctx, c)
	return err
}
