package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Projects has the calls on all the sandboxes of one source.
type Projects struct{ e *Engine }

// Projects returns the calls on projects.
func (e *Engine) Projects() Projects { return Projects{e} }

// List describes a project's sandboxes side by side.
func (p Projects) List(ctx context.Context, t api.Target) ([]api.ProjectSandbox, error) {
	return call(ctx, p.e, "list the project's sandboxes", func(ctx context.Context) ([]api.ProjectSandbox, error) {
		members, err := p.members(t)
		if err := cmp.Or(err, p.e.store.Doubt()); err != nil {
			return nil, err
		}
		current, err := p.e.sandboxes.currentOf(members)
		if err != nil {
			return nil, err
		}
		list := make([]api.ProjectSandbox, len(members))
		attempts := make([]attempt, len(members))
		for i, s := range members {
			list[i] = api.ProjectSandbox{Sandbox: s.describe(), Current: s == current}
			if !isUsable(s) {
				continue
			}
			// One sandbox that cannot be read must not hide the others.
			if attempts[i], err = measure(ctx, s, &list[i]); err != nil {
				list[i].Problem = cmp.Or(list[i].Problem, explain("read its changes", err).Error())
			}
		}
		for i, a := range attempts {
			list[i].Overlaps = a.overlaps(attempts)
		}
		return list, ctx.Err()
	})
}

// members lists the sandboxes of the project that t means.
func (p Projects) members(t api.Target) ([]*sandbox, error) {
	if t.Sandbox != "" {
		s, err := p.e.sandboxes.named(t.Sandbox)
		if err != nil {
			return nil, err
		}
		return projectOf(s), nil
	}
	if s := p.e.sandboxes.standingAt(string(t.Cwd)); s != nil && !s.rec.InPlace() {
		return projectOf(s), nil
	}
	var innermost *sandbox
	for _, s := range p.e.sandboxes.all() {
		source := s.rec.Source()
		if abspath.Within(string(t.Cwd), source) && (innermost == nil || len(source) > len(innermost.rec.Source())) {
			innermost = s
		}
	}
	if innermost == nil {
		return nil, nil
	}
	return projectOf(innermost), nil
}

// projectOf lists the sandboxes that have the source of s, which is among them.
func projectOf(s *sandbox) []*sandbox {
	source := s.rec.Source()
	return slices.DeleteFunc(s.e.sandboxes.all(), func(other *sandbox) bool {
		return other != s && (source == "" || other.rec.Source() != source)
	})
}

// isUsable reports whether a sandbox's record can be read and is complete.
func isUsable(s *sandbox) bool { return s.unreadable == nil && !s.rec.State().Incomplete }

// measure fills in what out says of the sandbox's history and changes.
func measure(ctx context.Context, s *sandbox, out *api.ProjectSandbox) (a attempt, err error) {
	if out.Parent, err = s.history.ForkedFrom(); err != nil {
		return a, err
	}
	if out.LastStep, err = s.history.NewestStep(); err != nil {
		return a, err
	}
	present, err := s.work.Present(ctx)
	if err != nil {
		return a, err
	}
	base := s.rec.Head().Base
	if s.work.Can().Ledger {
		sum, err := s.history.Summarize(ctx, base, present, nil)
		out.Files = sum.Total()
		return a, err
	}
	if a, err = newAttempt(ctx, s, base, present); err != nil {
		return a, err
	}
	out.Files = len(a.changes)
	for _, change := range a.changes {
		added, deleted, _, err := changeset.CountLines(ctx, s.rec.Trees, change)
		if err != nil {
			return a, err
		}
		out.LinesAdded += added
		out.LinesDeleted += deleted
	}
	return a, nil
}

// Use sets, clears or only returns a project's current sandbox.
func (p Projects) Use(ctx context.Context, req api.UseRequest) (*api.Sandbox, error) {
	if req.Name != "" && !req.Clear {
		return p.makeCurrent(ctx, req.Name)
	}
	return call(ctx, p.e, "choose the current sandbox", func(context.Context) (*api.Sandbox, error) {
		if req.Name != "" {
			return nil, api.Errorf(api.ErrInvalid, "a name does not go with clearing\nGive one or the other.")
		}
		members, err := p.members(req.Target)
		if err != nil {
			return nil, err
		}
		current, err := p.e.sandboxes.currentOf(members)
		if err != nil || current == nil {
			return nil, err
		}
		if req.Clear {
			return nil, p.e.sandboxes.current.Set(current.rec.Source(), "")
		}
		return new(current.describe()), nil
	})
}

func (p Projects) makeCurrent(ctx context.Context, name string) (*api.Sandbox, error) {
	return reading(ctx, p.e, "choose the current sandbox", api.Target{Sandbox: name}, func(ctx context.Context, s *sandbox) (*api.Sandbox, error) {
		source := s.rec.Source()
		if s.rec.Path() == "" || source == "" {
			return nil, api.Errorf(api.ErrUnsupported, "the sandbox %s belongs to no directory here\nName it with -s, or set SNAPFS_SANDBOX.", s.name)
		}
		if err := p.e.sandboxes.current.Set(source, s.rec.ID()); err != nil {
			return nil, err
		}
		if chosen, _ := p.e.sandboxes.choose(api.Target{Cwd: api.Text(source)}); chosen != s {
			notify.Notef(ctx, "warning: %s is not among the sandboxes that commands in %s choose from, so it still needs \"-s %[1]s\"",
				s.name, phrase.Quote(source))
		}
		return new(s.describe()), nil
	})
}
