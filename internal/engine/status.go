package engine

import (
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Status describes a sandbox's present state.
func (e *Engine) Status(ctx context.Context, t api.Target) (api.Status, error) {
	return reading(ctx, e, "read the status", t, func(ctx context.Context, s *sandbox) (out api.Status, err error) {
		trees := s.rec.Trees
		states, err := s.containers.StatesToRead(ctx)
		if err != nil {
			return out, err
		}
		inside, err := containers.Changes(ctx, trees, nil, states, nil)
		if err != nil {
			return out, err
		}
		present, err := s.work.Present(ctx)
		if err != nil {
			return out, err
		}
		s.noteAgent(ctx, t)
		s.noteWorktrees(ctx, t)
		s.work.NoteStrays(ctx)
		head := s.rec.Head()
		out = api.Status{
			HookFailures: hookFailures(s), Sandbox: s.describe(), RunningSteps: len(e.steps.Open(s.rec)),
			StoreBytes: e.store.Size(), StoreOutdated: e.store.Format() < cas.NewestFormat, MaxSize: s.rec.State().MaxSize,
		}
		out.Hooks = hooklog.States(hooklog.HeardIn(e.dir, s.rec.Source(), s.rec.Path()))
		if out.Uncommitted, err = s.history.Summarize(ctx, head.Base, present, inside); err != nil {
			return out, err
		}
		if out.Unsaved, err = changeset.Differs(ctx, trees, head.Tree, present, nil); err != nil {
			return out, err
		}
		unsaved, err := containers.Differing(trees, head.Containers, states)
		if err != nil {
			return out, err
		}
		out.Unsaved = out.Unsaved || len(unsaved) > 0
		conflicts, err := s.history.Unresolved(ctx, head.Conflicts, present)
		if err != nil {
			return out, err
		}
		out.Conflicts = append([]api.Text{}, rawtext.List(conflicts)...)
		if out.Overlaps, err = overlapsOf(ctx, s, head.Base, present); err != nil {
			notify.Notef(ctx, "cannot tell whether other sandboxes have changed the same files: %v", err)
		}
		if s.tagsErr != nil {
			notify.Notef(ctx, "warning: tags that \"snapfs tag\" gave are missing: %v", s.tagsErr)
		}
		if out.SourceMoved, err = sourceMoved(ctx, s, head.Base); err != nil {
			notify.Notef(ctx, "cannot tell whether the source has moved on: %v", err)
		}
		out.Watches = e.dirs.Watches.Describe(s.rec.Path(), s.rec.Source())
		return out, nil
	})
}

// hookFailures lists the recent failures of hooks in the sandbox or its source.
func hookFailures(s *sandbox) []api.HookFailure {
	return slices.DeleteFunc(hooklog.Recent(s.e.dir), func(f api.HookFailure) bool {
		_, inside := s.paths.inside(string(f.Dir))
		return f.Sandbox != s.name && (f.Sandbox != "" || !inside)
	})
}

func sourceMoved(ctx context.Context, s *sandbox, base snapshot.Entry) (bool, error) {
	if can := s.work.Can(); s.rec.InPlace() || can.NoFiles || can.SelfManaged || s.rec.Source() == "" {
		return false, nil
	}
	// The import's warnings were given when the sandbox was made.
	source, err := s.importSource(notify.Silenced(ctx))
	if err != nil {
		return false, err
	}
	paths, err := changeset.Uncommitted(ctx, s.rec.Trees, base, source)
	return len(paths) > 0, err
}

// List describes every sandbox.
func (e *Engine) List(ctx context.Context, _ api.Empty) ([]api.Sandbox, error) {
	return call(ctx, e, "list the sandboxes", func(context.Context) ([]api.Sandbox, error) {
		list := []api.Sandbox{}
		for _, s := range e.sandboxes.all() {
			list = append(list, s.describe())
		}
		return list, nil
	})
}

// Locate describes the sandbox that t means.
func (e *Engine) Locate(ctx context.Context, t api.Target) (api.Sandbox, error) {
	return reading(ctx, e, "find the sandbox", t, func(_ context.Context, s *sandbox) (api.Sandbox, error) {
		return s.describe(), nil
	})
}
