package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/steps"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// BeginStep prepares a sandbox for a tool, and opens a step.
func (e *Engine) BeginStep(ctx context.Context, req api.BeginStepRequest) (out api.Step, err error) {
	if req.Trial != nil {
		return beginTrial(ctx, e, req)
	}
	if req.Create && req.Sandbox == "" {
		req.Sandbox, err = call(ctx, e, "make a sandbox of this project", func(ctx context.Context) (string, error) {
			return createForRun(ctx, e, req)
		})
		if err != nil {
			return out, err
		}
	}
	return changing(ctx, e, "run", req.Target, func(ctx context.Context, s *sandbox) (api.Step, error) {
		return beginStep(ctx, s, req)
	})
}

// beginStep opens a step in a sandbox that the caller has locked.
func beginStep(ctx context.Context, s *sandbox, req api.BeginStepRequest) (out api.Step, err error) {
	if err := s.work.Mount(ctx, s.rec.Path()); err != nil {
		return out, err
	}
	if s.work.Can().Ledger && len(req.Command) > 0 {
		return out, api.Errorf(api.ErrUnsupported,
			"the sandbox %s is not a directory, so no command can run in it\nFor a database, use \"snapfs sql\".", s.name)
	}
	if req.Trial == nil {
		noteStaleSource(ctx, s, req)
	}
	var at steps.Where
	at.Dir, _ = s.paths.inside(string(req.Cwd))
	if at.Environment, at.Container, err = s.containers.Prepare(ctx, req.Execution, at.Dir); err != nil {
		return out, err
	}
	id, err := s.e.steps.Begin(ctx, s.forSteps(), req, at)
	return api.Step{ID: id, Sandbox: s.describe(), Dir: api.Text(at.Dir), Container: at.Container}, err
}

// createForRun makes a sandbox of the project at the working directory if it has
// none. It returns its name, or "" to leave the choice to the usual rules.
func createForRun(ctx context.Context, e *Engine, req api.BeginStepRequest) (string, error) {
	lacksSandbox := func() bool {
		s, err := e.sandboxes.choose(req.Target)
		// A sandbox made for an agent's hooks does not count: the command would change the real files.
		return errors.Is(err, errNoneHere) || err == nil && s.forAgent()
	}
	if !lacksSandbox() {
		return "", nil
	}
	cwd, err := e.sandboxes.realPath(string(req.Cwd))
	if err != nil {
		return "", err
	}
	root := projectRoot(cwd, e.sandboxes.home(req.Caller))
	unlock, err := e.firstUse.Lock(ctx, root)
	if err != nil {
		return "", err
	}
	defer unlock()
	if !lacksSandbox() {
		return "", nil
	}
	s, err := e.create(ctx, api.CreateRequest{Caller: req.Caller, Source: api.Text(root)})
	if err != nil {
		return "", err
	}
	notify.Notef(ctx, "made the sandbox %s of %s", s.name, phrase.Quote(s.rec.Source()))
	return s.name, nil
}

// EndStep records an open step, whatever its outcome.
func (e *Engine) EndStep(ctx context.Context, req api.EndStepRequest) (api.Checkpoint, error) {
	defer endTrial(ctx, trialOf(e, req.ID))
	scope := advice.Scope{Store: e.advisedStore}
	var s *sandbox
	if st := e.steps.Get(req.ID); st != nil {
		scope.Sandbox = st.Sandbox.Record.Name
		s, _ = e.sandboxes.named(scope.Sandbox) // A sandbox cannot be removed while it has an open step.
	}
	var rollbackErr error
	// A step is recorded even if whoever ends it does not stay for the answer.
	ctx = context.WithoutCancel(ctx)
	recorded, err := pinned(ctx, e, "record the step", scope.Sandbox, func(ctx context.Context, _ *gc.Pin) (out api.Checkpoint, err error) {
		err = e.steps.End(ctx, req, func(st *steps.Step, c *snapshot.Checkpoint) {
			out = s.history.Describe(c)
			out.Summary = s.history.Summary(ctx, c)
			noteStaleSourceLate(ctx, s)
			if req.Rollback {
				rollbackErr = explain(fmt.Sprintf("roll step %d back", c.Number), rollBack(ctx, s, st, c))
			}
		})
		return out, err
	})
	if failure, ok := errors.AsType[*api.Error](api.Reword(rollbackErr, scope.Complete)); ok {
		failure.Step = &recorded
		return recorded, failure
	}
	return recorded, err
}

// HoldStep returns when a step has ended. If ctx ends first, as it does when the
// step's client dies, the step is recorded as incomplete.
func (e *Engine) HoldStep(ctx context.Context, id string) {
	defer endTrial(ctx, trialOf(e, id))
	e.steps.Hold(ctx, id)
}

// Exec runs a command in a container that BeginStep has readied. When ctx ends,
// or the step does, so do the command's processes.
func (e *Engine) Exec(ctx context.Context, req api.ExecRequest, streams api.Streams) (api.Exited, error) {
	// A pin would hold the collector up for as long as the command runs.
	return unpinned(ctx, e, "run", req.Sandbox, func(ctx context.Context) (api.Exited, error) {
		ctx, finished := e.steps.Attach(ctx, req.Step)
		defer finished()
		s, err := e.sandboxes.choose(api.Target{Sandbox: req.Sandbox})
		if err != nil {
			return api.Exited{}, err
		}
		return s.containers.Exec(ctx, req, streams)
	})
}

// Environment says where a command would run, and starts nothing.
func (e *Engine) Environment(ctx context.Context, req api.EnvironmentRequest) (api.Environment, error) {
	return reading(ctx, e, "choose an environment", req.Target, func(ctx context.Context, s *sandbox) (api.Environment, error) {
		dir, _ := s.paths.inside(string(req.Cwd))
		return s.containers.Environment(ctx, req.In, dir)
	})
}

// SQL runs a statement in a database sandbox as one step, failed or not.
func (e *Engine) SQL(ctx context.Context, req api.SQLRequest) (api.Rows, error) {
	return changing(ctx, e, "run the statement", req.Target, func(ctx context.Context, s *sandbox) (api.Rows, error) {
		return s.work.SQL(ctx, req.Statement, req.Message)
	})
}
