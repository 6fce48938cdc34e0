package engine

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/strategy"
)

// forAgent reports whether the sandbox was made in place for an agent's hooks.
func (s *sandbox) forAgent() bool {
	return s.inPlace() && slices.Contains(s.now().Exclude, ignoredDirs)
}

// standingAt returns the innermost sandbox whose own directory holds dir. One
// that the user made comes before an agent's.
func (e *Engine) standingAt(dir string) (found *sandbox) {
	for _, s := range e.all() {
		if !abspath.Within(dir, s.path()) {
			continue
		}
		if found == nil || len(s.path()) > len(found.path()) || s.path() == found.path() && found.forAgent() {
			found = s
		}
	}
	return found
}

// agentSandbox names the sandbox in which an agent's changes land, and makes
// one in place if they land in the real files.
func (e *Engine) agentSandbox(ctx context.Context, req api.HookRequest) (string, error) {
	cwd, _, err := e.hostPath("", req.Cwd)
	if err != nil {
		return "", err
	}
	if s := e.standingAt(cwd); s != nil && !s.inPlace() {
		return s.name, nil
	}
	if req.Sandbox != "" {
		return req.Sandbox, nil
	}
	project, _, err := e.hostPath("", cmp.Or(req.Project, req.Cwd))
	if err != nil {
		return "", err
	}
	if s := e.standingAt(project); s != nil && !s.inPlace() {
		return s.name, nil
	}
	home := e.home(req.Caller)
	root := projectRoot(project, home)
	// A visit to another directory does not make that the project, but a git
	// worktree is where an agent goes to work.
	here := projectRoot(cwd, home)
	if gitDir, _ := outsideGitDir(here); filepath.IsAbs(gitDir) {
		root, project = here, here
	}
	find := func() *sandbox {
		if s := e.standingAt(project); s != nil && !s.now().Doomed {
			if abspath.Within(s.path(), root) {
				return s
			}
		}
		return nil
	}
	if s := find(); s != nil {
		return s.name, nil
	}
	unlock, err := e.adopting.lock(ctx, root)
	if err != nil {
		return "", err
	}
	defer unlock()
	s := find()
	if s == nil {
		if s, err = e.createForAgent(ctx, req.Caller, root); err != nil {
			return "", err
		}
	}
	return s.name, nil
}

func (e *Engine) createForAgent(ctx context.Context, caller api.Caller, root string) (*sandbox, error) {
	// In place, a git directory outside the source is no danger.
	_, linked := outsideGitDir(root)
	holdsHome := abspath.Within(e.home(caller), root)
	r, err := e.identify(ctx, api.CreateRequest{
		Caller: caller, Source: api.Text(root), Strategy: strategy.None, Exclude: []api.Text{ignoredDirs}, Force: linked && !holdsHome,
	})
	if err != nil {
		return nil, err
	}
	r.stem = names.After(root + "-agent")
	return e.establish(ctx, "", "", "", r, func() (from origin, err error) {
		from.first.Tree, err = e.importDir(ctx, r.address, r.Exclude)
		from.first.Base = from.first.Tree
		return from, err
	})
}

// lacksSandbox reports whether a run has no sandbox to go to. An agent's does
// not count: the command would change the real files.
func (e *Engine) lacksSandbox(t api.Target) bool {
	s, err := e.choose(t)
	return errors.Is(err, errNoneHere) || err == nil && s.forAgent()
}

// noteAgent warns a user who did not name s that an agent's steps in the same
// directory are elsewhere.
func (s *sandbox) noteAgent(ctx context.Context, t api.Target) {
	if other := s.e.standingAt(string(t.Cwd)); t.Sandbox == "" && other != nil && other != s && other.forAgent() {
		notify.Notef(ctx, "this is the sandbox %s; for an agent's steps in the real files, add \"-s %s\"", s.name, other.name)
	}
}

// hookFailures lists the recent failures of hooks in the sandbox or its source.
func (s *sandbox) hookFailures() []api.HookFailure {
	return slices.DeleteFunc(hooklog.Recent(s.e.dir), func(f api.HookFailure) bool {
		_, inside := s.inside(string(f.Dir))
		return f.Sandbox != s.name && (f.Sandbox != "" || !inside)
	})
}
