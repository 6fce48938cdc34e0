package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// errNothingToUndo ends the plan of an undo that is not to be recorded.
var errNothingToUndo = errors.New("the undo would change nothing")

// undoing is the reversal of what changed from parent to target. Target is the next
// checkpoint, or for a turn the last of several.
type undoing struct {
	s              *sandbox
	parent, target *snapshot.Checkpoint
	// title names what is undone, as in "checkpoint 3".
	title string
	// merged is the reversal of the target's files.
	merged changeset.Outcome
}

// undo reverses target: in the source if it changed that, and else in the sandbox.
func (s *sandbox) undo(ctx context.Context, target *snapshot.Checkpoint, skipEmpty bool) (out api.Outcome, err error) {
	if err := s.work.RequireHistory("undo"); err != nil {
		return out, err
	}
	if target.Source != nil && s.rec.State().Pulled.Has(target.Number) {
		return out, api.Errorf(api.ErrUnsupported, "checkpoint %d was pulled, and changed a source on another machine\n"+
			"Undo it there, or undo here the steps that it committed.", target.Number)
	}
	u := &undoing{s: s, target: target, title: fmt.Sprint("checkpoint ", target.Number)}
	if u.parent, err = s.rec.Parent(target); err != nil {
		return out, err
	}
	if err := s.history.RequireChanges(target); err != nil {
		return out, err
	}
	var t record.Transition
	if target.Source != nil && !s.rec.InPlace() {
		err = s.changeSource(ctx, func(source *realdir.Locked, present snapshot.Entry) (err error) {
			t, err = u.inSource(ctx, source, present, skipEmpty)
			return err
		})
	} else {
		plan := func(c *snapshot.Checkpoint) error {
			old := *c
			if err := u.planInSandbox(ctx, c); err != nil || !skipEmpty {
				return err
			}
			return s.requireChange(ctx, &old, c, old.Tree, c.Tree)
		}
		t, err = s.containers.Rewrite(ctx, snapshot.KindUndo, false, plan, s.rewrite)
	}
	return s.undoOutcome(ctx, t, u.merged.Notes, err)
}

// undoTogether reverses checkpoints of the sandbox's files, given oldest first, with
// one checkpoint. If any of them conflicts, nothing is changed.
func (s *sandbox) undoTogether(ctx context.Context, targets []*snapshot.Checkpoint, title string) (api.Outcome, error) {
	stretches, err := s.history.Stretches(targets)
	if err != nil {
		return api.Outcome{}, err
	}
	var numbers []int
	for _, target := range targets {
		numbers = append(numbers, target.Number)
	}
	var notes []string
	plan := func(c *snapshot.Checkpoint) error {
		old := *c
		notes = nil
		for _, stretch := range slices.Backward(stretches) {
			if err := s.history.RequireStretch(stretch); err != nil {
				return err
			}
			u := &undoing{s: s, parent: stretch.Before, target: stretch.After, title: title}
			if err := u.planInSandbox(ctx, c); err != nil {
				return err
			}
			notes = append(notes, u.merged.Notes...)
		}
		last := len(numbers) - 1
		c.Message, c.Undoes, c.AlsoUndoes = "undo "+title, numbers[last], numbers[:last]
		return s.requireChange(ctx, &old, c, old.Tree, c.Tree)
	}
	t, err := s.containers.Rewrite(ctx, snapshot.KindUndo, false, plan, s.rewrite)
	return s.undoOutcome(ctx, t, slices.Compact(notes), err)
}

// undoOutcome describes an undo whose attempt ended with t and err.
func (s *sandbox) undoOutcome(ctx context.Context, t record.Transition, notes []string, err error) (out api.Outcome, _ error) {
	if err != nil && !errors.Is(err, errNothingToUndo) {
		return out, err
	}
	notify.All(ctx, notes)
	if errors.Is(err, errNothingToUndo) {
		return s.outcome(record.Transition{}), nil
	}
	out = s.outcome(t)
	before, after, err := s.history.Span(s.rec.Head())
	if err != nil {
		return out, err
	}
	if out.Diff, err = s.history.List(ctx, before, after); err != nil {
		return out, err
	}
	inside, err := s.history.ContainerChanges(ctx, s.rec.Head(), nil)
	out.Changes = append(out.Changes, history.DescribeChanges(inside)...)
	return out, err
}

func (u *undoing) planInSandbox(ctx context.Context, c *snapshot.Checkpoint) (err error) {
	s, present := u.s, *c
	reverseInside := func(before, after, now snapshot.Entry) (snapshot.Entry, error) {
		merged, err := u.reverse(ctx, before, after, now, "/")
		return merged.Tree, err
	}
	if c.Containers, err = containers.Undone(s.rec.Trees, u.parent.Containers, u.target.Containers, c.Containers, reverseInside); err != nil {
		return err
	}
	if u.merged, err = u.reverse(ctx, u.parent.Tree, u.target.Tree, present.Tree, ""); err != nil {
		return err
	}
	c.Tree = u.merged.Tree
	if s.rec.InPlace() {
		if c.Tree, err = u.keepMovedIn(ctx, present.Tree, c.Tree); err != nil {
			return err
		}
	}
	later := history.ConflictsOnlyIn(c.Conflicts, u.target.Conflicts)
	if err := s.history.RefuseFalseResolution(ctx, later, present.Tree, c.Tree); err != nil {
		return err
	}
	return u.finish(ctx, c)
}

func (u *undoing) inSource(ctx context.Context, source *realdir.Locked, present snapshot.Entry, skipEmpty bool) (t record.Transition, err error) {
	s := u.s
	before, err := s.importLocked(ctx, source)
	if err != nil {
		return t, err
	}
	if u.merged, err = u.reverse(ctx, u.target.Source.Before, u.target.Source.After, before, ""); err != nil {
		return t, err
	}
	c := record.Next(s.rec.Head(), snapshot.KindUndo, present)
	c.Source = &snapshot.SourceChange{Before: before, After: u.merged.Tree}
	old := c
	if err := u.finish(ctx, &c); err != nil {
		return t, err
	}
	if skipEmpty {
		if err := s.requireChange(ctx, &old, &c, before, u.merged.Tree); err != nil {
			return t, err
		}
	}
	return s.land(ctx, source, c)
}

// reverse takes the change from before to after out of present. prefix goes before
// the paths of conflicts.
func (u *undoing) reverse(ctx context.Context, before, after, present snapshot.Entry, prefix string) (changeset.Outcome, error) {
	merged, err := u.s.rec.Merger().Undo(ctx, before, after, present)
	if err != nil {
		return merged, err
	}
	for i := range merged.Conflicts {
		merged.Conflicts[i].Path = prefix + merged.Conflicts[i].Path
	}
	wayOut := fmt.Sprintf("Undo the later changes first, or put single files back with \"snapfs restore %d PATH\".", u.parent.Number)
	if u.target.Source != nil {
		wayOut = fmt.Sprintf("Reverse them by hand; \"snapfs show %d\" has what it changed.", u.target.Number)
	}
	headline := fmt.Sprintf("%s changed again after %s", phrase.Count(len(merged.Conflicts), "path"), u.title)
	return merged, history.ConflictError(merged.Conflicts, headline, wayOut)
}

// finish reverses, in the draft c, what the target did to the base and to recorded
// conflicts.
func (u *undoing) finish(ctx context.Context, c *snapshot.Checkpoint) (err error) {
	onlyIn := history.ConflictsOnlyIn
	c.Undoes, c.Message = u.target.Number, fmt.Sprintf("undo %d", u.target.Number)
	c.Conflicts = onlyIn(c.Conflicts, onlyIn(u.target.Conflicts, u.parent.Conflicts))
	if u.target.Source == nil {
		// Taking back a resolution opens its conflict again, even after a commit.
		c.Conflicts = append(c.Conflicts, onlyIn(u.parent.Conflicts, c.Conflicts)...)
	}
	c.Base, err = u.s.history.BaseAfterUndo(ctx, c, u.parent, u.target, u.merged.Left)
	return err
}

// requireChange fails with errNothingToUndo if the draft c, which takes the files from
// before to after, changes nothing. old is c before the undo.
func (s *sandbox) requireChange(ctx context.Context, old, c *snapshot.Checkpoint, before, after snapshot.Entry) error {
	onlyIn, trees := history.ConflictsOnlyIn, s.rec.Trees
	if len(onlyIn(c.Conflicts, old.Conflicts)) > 0 || len(onlyIn(old.Conflicts, c.Conflicts)) > 0 {
		return nil
	}
	if differs, err := changeset.Differs(ctx, trees, before, after, nil); differs || err != nil {
		return err
	}
	if differs, err := changeset.Differs(ctx, trees, old.Base, c.Base, nil); differs || err != nil {
		return err
	}
	if keys, err := containers.Differing(trees, old.Containers, c.Containers); len(keys) > 0 || err != nil {
		return err
	}
	return errNothingToUndo
}

// clockLag is how far the kernel's stamps on files may be behind the clock.
const clockLag = 20 * time.Millisecond

// keepMovedIn keeps in wanted the real files that the target seems to have
// added, but only moved there from an ignored directory or from outside. The
// undo cannot put them back, so it would delete the user's only copy.
func (u *undoing) keepMovedIn(ctx context.Context, present, wanted snapshot.Entry) (snapshot.Entry, error) {
	rec := u.s.rec
	changes, err := changeset.Diff(ctx, rec.Trees, u.parent.Tree, u.target.Tree, changeset.DiffOptions{})
	if err != nil {
		return wanted, err
	}
	// A checkpoint may repeat a tree without having looked at the files, so the
	// last look that is certain is the first one with that tree.
	lastLook := u.parent.Time
	for c, err := range rec.Trees.History(u.parent) {
		if err != nil {
			return wanted, err
		}
		if c.Tree != u.parent.Tree {
			break
		}
		lastLook = c.Time
	}
	known := map[uint64]bool{}
	for _, c := range changes {
		known[c.Old.Ino] = true
	}
	var paths []string
	for _, c := range changes {
		appeared := (c.Status == changeset.Added || c.Status == changeset.Renamed) && !c.New.IsDir() && !known[c.New.Ino]
		if appeared && realdir.OnlyCopyFromBefore(filepath.Join(rec.Source(), c.Path), lastLook.Add(-clockLag)) {
			e, err := rec.Trees.Find(wanted, c.Path)
			if err != nil {
				return wanted, err
			}
			if !e.Exists() {
				paths = append(paths, c.Path)
			}
		}
	}
	if len(paths) == 0 {
		return wanted, nil
	}
	notify.Notef(ctx, "kept what %s moved in from an ignored directory or from outside; move it back yourself:%s",
		u.title, phrase.Paths(paths))
	return rec.Merger().TakePaths(ctx, wanted, present, paths)
}
