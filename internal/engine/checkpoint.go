package engine

import (
	"context"
	"slices"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Checkpoint durably saves a sandbox's present state.
func (e *Engine) Checkpoint(ctx context.Context, req api.CheckpointRequest) (api.Checkpoint, error) {
	c, err := reading(ctx, e, "checkpoint", req.Target, func(ctx context.Context, s *sandbox) (*snapshot.Checkpoint, error) {
		c, err := s.manualCheckpoint(ctx, req)
		if err != nil {
			return nil, err
		}
		// With the lock given up, checkpoints that arrive together share a sync.
		return c, e.store.Sync()
	})
	if err != nil {
		return api.Checkpoint{}, err
	}
	return describeCheckpoint(c), nil
}

func (s *sandbox) manualCheckpoint(ctx context.Context, req api.CheckpointRequest) (*snapshot.Checkpoint, error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	defer s.unlock()
	tags := slices.Compact(slices.Sorted(slices.Values(req.Tags)))
	for _, tag := range tags {
		if err := s.checkNewTag(tag); err != nil {
			return nil, err
		}
	}
	containers, err := s.containersNow(ctx, survey{commit: true})
	if err != nil {
		return nil, err
	}
	return s.checkpoint(ctx, snapshot.KindManual, func(c *snapshot.Checkpoint) { c.Message, c.Tags, c.Containers = req.Message, tags, containers })
}

// checkpoint adds the present state to the history, without syncing.
func (s *sandbox) checkpoint(ctx context.Context, kind snapshot.Kind, fill func(*snapshot.Checkpoint)) (*snapshot.Checkpoint, error) {
	_, err := s.save(ctx, func(st *state) (err error) {
		c := following(st.head, kind, st.Work)
		fill(&c)
		if err := s.seal(ctx, &c); err != nil {
			return err
		}
		st.head, err = s.trees.Append(st.head, c)
		return err
	})
	return s.head(), err
}

// following drafts the checkpoint after head, with all that carries over.
func following(head *snapshot.Checkpoint, kind snapshot.Kind, tree snapshot.Entry) snapshot.Checkpoint {
	return snapshot.Checkpoint{
		Kind: kind, Time: time.Now(), Tree: tree,
		Base: head.Base, BaseMoved: head.BaseMoved, Conflicts: head.Conflicts, Containers: head.Containers,
	}
}

// holding returns a checkpoint that holds present: head, or if there is
// unsaved work a new one after it, which is stored but not published.
func (s *sandbox) holding(ctx context.Context, head *snapshot.Checkpoint, present snapshot.Entry, before string) (*snapshot.Checkpoint, error) {
	unsaved, err := changeset.Differs(ctx, s.trees, head.Tree, present, nil)
	if _, isView := s.space.(*viewSpace); isView && before == string(snapshot.KindRestore) {
		// A restore also rewinds owners, times and links, which no diff lists.
		unsaved = unsaved || present != head.Tree
	}
	if err != nil || !unsaved {
		return head, err
	}
	c := following(head, snapshot.KindAuto, present)
	c.Message = "unsaved work before " + before
	if err := s.seal(ctx, &c); err != nil {
		return nil, err
	}
	return s.trees.Append(head, c)
}

// saveStray adds unsaved work to the history, without syncing.
func (s *sandbox) saveStray(ctx context.Context, before string) error {
	_, err := s.save(ctx, func(st *state) (err error) {
		st.head, err = s.holding(ctx, st.head, st.Work, before)
		return err
	})
	return err
}

// rewrite changes the sandbox's files and records that as a checkpoint of the
// given kind, after saving unsaved work. plan gets a draft that holds the
// present state, and changes it to the wanted one.
func (s *sandbox) rewrite(ctx context.Context, kind snapshot.Kind, plan func(*snapshot.Checkpoint) error) (t transition, err error) {
	s.flushMappings(ctx)
	draft := func(present snapshot.Entry) (transition, error) {
		head := s.head()
		c := following(head, kind, present)
		if err := plan(&c); err != nil {
			return t, err
		}
		var err error
		if c.Tree, err = gitstate.WithoutLocks(s.trees, c.Tree, present); err != nil {
			return t, err
		}
		if c.Tree, err = s.attainable(ctx, present, c.Tree); err != nil {
			return t, err
		}
		if err := s.requireSound(ctx, present, c.Tree); err != nil {
			return t, err
		}
		if t.before, err = s.holding(ctx, head, present, string(kind)); err != nil {
			return t, err
		}
		if c.Base != head.Base {
			c.BaseMoved = t.before.Number + 1
		}
		c.Time, t.tree = time.Now(), c.Tree
		t.after, err = s.trees.Append(t.before, c)
		return t, err
	}
	err = replanning(func() error { return s.replacerFor(kind)(ctx, draft) })
	return t, err
}

func (t transition) outcome() api.Outcome {
	c := describeCheckpoint(t.after)
	return api.Outcome{Checkpoint: &c, Previous: t.before.Number, Diff: api.Diff{Changes: []api.Change{}}}
}

func describeCheckpoint(c *snapshot.Checkpoint) api.Checkpoint {
	out := api.Checkpoint{
		Number: c.Number, ID: c.ID.String(), Kind: string(c.Kind), Time: c.Time,
		Message: c.Message, Tags: append([]string{}, c.Tags...),
	}
	describeContainers(&out, c.Containers)
	if step := c.Step; step != nil {
		out.StepDetails = &api.StepDetails{
			Tool: step.Tool, Command: append([]api.Text{}, step.Command...), Cwd: step.Cwd,
			ExitCode: step.ExitCode, DurationMS: step.Duration.Milliseconds(), Environment: step.Environment,
			Overlaps: step.Overlaps, Incomplete: step.Incomplete,
		}
	}
	return out
}
