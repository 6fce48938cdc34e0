package engine

import (
	"context"
	"time"

	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Restore, undo, update and commit all go the same way: draft the checkpoint that
// is wanted, then make the files agree with it and publish it, all or nothing. This
// file has the second half, for the sandbox's files and for the source's.

// rewrite changes the sandbox's files and records that as a checkpoint of the given
// kind, after saving unsaved work. plan gets a draft that holds the present state,
// and changes it to the wanted one. It may be called more than once.
func (s *sandbox) rewrite(ctx context.Context, kind snapshot.Kind, plan containers.Plan) (t record.Transition, err error) {
	s.work.FlushMappings(ctx)
	replace := s.work.Replace
	if kind != snapshot.KindRestore { // The others merge, which may take long and may run git.
		replace = s.work.ReplaceSlowly
	}
	err = realdir.Replan(func() error {
		return replace(ctx, func(present snapshot.Entry) (_ record.Transition, err error) {
			t, err = s.planRewrite(ctx, record.Next(s.rec.Head(), kind, present), plan)
			return t, err
		})
	})
	return t, err
}

func (s *sandbox) planRewrite(ctx context.Context, c snapshot.Checkpoint, plan containers.Plan) (t record.Transition, err error) {
	head, present := s.rec.Head(), c.Tree
	if err := plan(&c); err != nil {
		return t, err
	}
	if c.Tree, err = gitstate.WithoutLocks(s.rec.Trees, c.Tree, present); err != nil {
		return t, err
	}
	if c.Tree, err = s.work.Attainable(ctx, present, c.Tree); err != nil {
		return t, err
	}
	if err := gc.RequireSound(ctx, s.rec, present, c.Tree); err != nil {
		return t, err
	}
	if t.Before, err = s.work.WithUnsavedFor(ctx, head, present, c.Kind); err != nil {
		return t, err
	}
	if c.Base != head.Base {
		c.BaseMoved = t.Before.Number + 1
	}
	c.Time, t.Tree = time.Now(), c.Tree
	t.After, err = s.rec.Trees.Append(t.Before, c)
	return t, err
}

// changeSource reads the sandbox, locks the source and calls attempt. It does that
// again if the landing finds that the source was not as imported. In place there is
// no landing, and locked is nil.
func (s *sandbox) changeSource(ctx context.Context, attempt func(locked *realdir.Locked, present snapshot.Entry) error) error {
	return realdir.Replan(func() error {
		present, err := s.presentRelocated(ctx)
		if err != nil {
			return err
		}
		if s.rec.InPlace() {
			return attempt(nil, present)
		}
		locked, err := s.lockSource(ctx)
		if err != nil {
			return err
		}
		defer locked.Unlock()
		return attempt(locked, present)
	})
}

// land makes the change c.Source in the source and records c, whose Tree is the
// sandbox's present one. In place the change is there already.
func (s *sandbox) land(ctx context.Context, source *realdir.Locked, c snapshot.Checkpoint) (t record.Transition, err error) {
	if err := gc.RequireSound(ctx, s.rec, c.Source.Before, c.Source.After); err != nil {
		return t, err
	}
	if t.Before, err = s.work.WithUnsaved(ctx, s.rec.Head(), c.Tree, string(c.Kind)); err != nil {
		return t, err
	}
	c.Time = time.Now()
	if t.After, err = s.rec.Trees.Append(t.Before, c); err != nil {
		return t, err
	}
	if s.rec.InPlace() {
		return t, s.rec.Update(func(st *record.State) { st.Head = t.After })
	}
	return t, source.Land(ctx, s.rec, record.Landing{From: c.Source.Before, To: c.Source.After}, t.After)
}

// outcome describes a transition, or with the zero one a call that recorded nothing.
func (s *sandbox) outcome(t record.Transition) api.Outcome {
	out := api.Outcome{Previous: s.rec.Head().Number, Diff: api.Diff{Changes: []api.Change{}}}
	if t.After != nil {
		out.Checkpoint, out.Previous = new(s.history.Describe(t.After)), t.Before.Number
	}
	return out
}
