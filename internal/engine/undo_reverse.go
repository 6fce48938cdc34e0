package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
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

// undoing is the reversal of one checkpoint.
type undoing struct {
	s              *sandbox
	parent, target *snapshot.Checkpoint
	// skipEmpty has a reversal that changes nothing go unrecorded.
	skipEmpty bool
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
	u := &undoing{s: s, target: target, skipEmpty: skipEmpty}
	if u.parent, err = s.rec.Parent(target); err != nil {
		return out, err
	}
	if err := s.history.RequireChanges(target); err != nil {
		return out, err
	}
	var t record.Transition
	if target.Source != nil && !s.rec.InPlace() {
		err = s.changeSource(ctx, func(source *realdir.Locked, present snapshot.Entry) (err error) {
			t, err = u.inSource(ctx, source, present)
			return err
		})
	} else {
		plan := func(c *snapshot.Checkpoint) error { return u.planInSandbox(ctx, c) }
		t, err = s.containers.Rewrite(ctx, snapshot.KindUndo, false, plan, s.rewrite)
	}
	if err != nil && !errors.Is(err, errNothingToUndo) {
		return out, err
	}
	notify.All(ctx, u.merged.Notes)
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
	return u.finish(ctx, present, c, present.Tree, c.Tree)
}

func (u *undoing) inSource(ctx context.Context, source *realdir.Locked, present snapshot.Entry) (t record.Transition, err error) {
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
	if err := u.finish(ctx, c, &c, before, u.merged.Tree); err != nil {
		return t, err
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
	headline := fmt.Sprintf("%s changed again after checkpoint %d", phrase.Count(len(merged.Conflicts), "path"), u.target.Number)
	return merged, history.ConflictError(merged.Conflicts, headline, wayOut)
}

// finish reverses, in the draft c, what the target did to the base and to recorded
// conflicts. c takes the files from before to after, and old is c before the undo.
func (u *undoing) finish(ctx context.Context, old snapshot.Checkpoint, c *snapshot.Checkpoint, before, after snapshot.Entry) (err error) {
	onlyIn, trees := history.ConflictsOnlyIn, u.s.rec.Trees
	c.Undoes, c.Message = u.target.Number, fmt.Sprintf("undo %d", u.target.Number)
	c.Conflicts = onlyIn(c.Conflicts, onlyIn(u.target.Conflicts, u.parent.Conflicts))
	if u.target.Source == nil {
		// Taking back a resolution opens its conflict again, even after a commit.
		c.Conflicts = append(c.Conflicts, onlyIn(u.parent.Conflicts, c.Conflicts)...)
	}
	if c.Base, err = u.s.history.BaseAfterUndo(ctx, c, u.parent, u.target, u.merged.Left); err != nil {
		return err
	}

	if !u.skipEmpty || len(onlyIn(c.Conflicts, old.Conflicts)) > 0 || len(onlyIn(old.Conflicts, c.Conflicts)) > 0 {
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
	notify.Notef(ctx, "kept what checkpoint %d moved in from an ignored directory or from outside; move it back yourself:%s",
		u.target.Number, phrase.Paths(paths))
	return rec.Merger().TakePaths(ctx, wanted, present, paths)
}
