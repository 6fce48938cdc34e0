package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Status describes a sandbox's present state.
func (e *Engine) Status(ctx context.Context, t api.Target) (api.Status, error) {
	return reading(ctx, e, "read the status", t, func(ctx context.Context, s *sandbox) (out api.Status, err error) {
		containers, err := s.containersAt(ctx, "")
		if err != nil {
			return out, err
		}
		inside, err := s.containerChanges(ctx, nil, containers, nil)
		if err != nil {
			return out, err
		}
		present, err := s.present(ctx)
		if err != nil {
			return out, err
		}
		s.noteAgent(ctx, t)
		s.noteStrays(ctx)
		head := s.head()
		out = api.Status{
			HookFailures: s.hookFailures(), Sandbox: s.describe(), RunningSteps: len(e.stepsOf(s)),
			StoreBytes: e.store.Size(), MaxSize: s.now().MaxSize,
		}
		if out.Uncommitted, err = s.summarize(ctx, head.Base, present, inside); err != nil {
			return out, err
		}
		if out.Unsaved, err = changeset.Differs(ctx, s.trees, head.Tree, present, nil); err != nil {
			return out, err
		}
		unsaved, err := s.differing(head.Containers, containers)
		if err != nil {
			return out, err
		}
		out.Unsaved = out.Unsaved || len(unsaved) > 0
		conflicts, err := s.unresolved(ctx, head.Conflicts, present)
		if err != nil {
			return out, err
		}
		out.Conflicts = append([]api.Text{}, rawtext.List(conflicts)...)
		if out.SourceMoved, err = s.sourceMoved(ctx, head.Base); err != nil {
			notify.Notef(ctx, "cannot tell whether the source has moved on: %v", err)
		}
		return out, nil
	})
}

func (s *sandbox) sourceMoved(ctx context.Context, base snapshot.Entry) (bool, error) {
	if s.inPlace() || s.isContainer() || s.delegate() != nil || s.source() == "" {
		return false, nil
	}
	// The import's warnings were given when the sandbox was made.
	source, err := s.importSource(notify.To(ctx, notify.Listener{}))
	if err != nil {
		return false, err
	}
	paths, err := changeset.Uncommitted(ctx, s.trees, base, source)
	return len(paths) > 0, err
}

// List describes every sandbox.
func (e *Engine) List(ctx context.Context, _ api.Empty) ([]api.Sandbox, error) {
	return call(ctx, e, "list the sandboxes", func(context.Context) ([]api.Sandbox, error) {
		list := []api.Sandbox{}
		for _, s := range e.all() {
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
