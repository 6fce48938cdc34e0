package engine

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/steps"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

// Hook acts on an event of a coding agent. The work goes on if ctx ends, since
// an agent does not wait for a first import, and a failure is then logged.
func (e *Engine) Hook(ctx context.Context, req api.HookRequest) (api.HookResult, error) {
	e.dirs.Watches.NoteHook()
	return e.steps.Hook(ctx, req, func(ctx context.Context, req api.HookRequest, act steps.Action) (api.Sandbox, error) {
		name, err := e.agentSandbox(ctx, req)
		if err != nil || name == "" {
			return api.Sandbox{}, err
		}
		verb, target := "use the sandbox "+phrase.Quote(name), api.Target{Sandbox: name}
		return changing(ctx, e, verb, target, func(ctx context.Context, s *sandbox) (api.Sandbox, error) {
			dir, _ := s.paths.inside(string(req.Cwd))
			err := act(ctx, s.forSteps(), dir)
			return s.describe(), err
		})
	})
}

// agentSandbox names the sandbox that an agent works in. If the agent works in the
// real files, that is one of the strategy none, which is made at the first use.
// If the request forbids making it, the name is "".
func (e *Engine) agentSandbox(ctx context.Context, req api.HookRequest) (string, error) {
	cwd, err := e.sandboxes.realPath(string(req.Cwd))
	if err != nil {
		return "", err
	}
	if s := e.sandboxes.standingAt(cwd); s != nil && !s.rec.InPlace() {
		return s.name, nil
	}
	if req.Sandbox != "" {
		return req.Sandbox, nil
	}
	project, err := e.sandboxes.realPath(string(cmp.Or(req.Project, req.Cwd)))
	if err != nil {
		return "", err
	}
	if s := e.sandboxes.standingAt(project); s != nil && !s.rec.InPlace() {
		return s.name, nil
	}
	home := e.sandboxes.home(req.Caller)
	root := projectRoot(project, home)
	// The project stays the same when the agent changes directory, unless it has
	// moved into a linked git worktree.
	here := projectRoot(cwd, home)
	if gitDir, _ := outsideGitDir(here); filepath.IsAbs(gitDir) {
		root, project = here, here
	}
	existing := func() *sandbox {
		if s := e.sandboxes.standingAt(project); s != nil && !s.rec.State().Incomplete && abspath.Within(s.rec.Path(), root) {
			return s
		}
		return nil
	}
	if s := existing(); s != nil {
		return s.name, nil
	}
	if req.ExistingOnly {
		return "", nil
	}
	unlock, err := e.firstUse.Lock(ctx, root)
	if err != nil {
		return "", err
	}
	defer unlock()
	if s := existing(); s != nil {
		return s.name, nil
	}
	return createForAgent(ctx, e, req.Caller, root)
}

func createForAgent(ctx context.Context, e *Engine, caller api.Caller, root string) (name string, err error) {
	// In place, a git directory outside the source is no danger.
	_, linked := outsideGitDir(root)
	holdsHome := abspath.Within(e.sandboxes.home(caller), root)
	b, err := e.identify(ctx, api.CreateRequest{Caller: caller, Source: api.Text(root), Strategy: strategy.None, Force: linked && !holdsHome})
	if err != nil {
		return "", err
	}
	b.stem, b.Exclude = names.After(root+"-agent"), []api.Text{record.IgnoredDirsMark}
	s, err := e.establish(ctx, b, e.fromSource(ctx, b))
	if err != nil {
		return "", err
	}
	return s.name, nil
}

// forAgent reports whether the sandbox was made in place for an agent's hooks.
func (s *sandbox) forAgent() bool { return s.rec.InPlace() && s.rec.State().SkipsIgnoredDirs() }

// noteAgent warns a user who did not name s that an agent's steps in the same
// directory are elsewhere.
func (s *sandbox) noteAgent(ctx context.Context, t api.Target) {
	if other := s.e.sandboxes.standingAt(string(t.Cwd)); t.Sandbox == "" && other != nil && other != s && other.forAgent() {
		notify.Notef(ctx, "this is the sandbox %s; for an agent's steps in the real files, add \"-s %s\"", s.name, other.name)
	}
}
