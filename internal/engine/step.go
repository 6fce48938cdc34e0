package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// step is a tool call that has begun. Its fields are guarded by sandbox.op.
type step struct {
	id      string
	sandbox *sandbox
	message string
	details snapshot.Step
	started time.Time
	// from is the head when it began.
	from *snapshot.Checkpoint
	done chan struct{}
	// container is the key of the box that it runs in, if any.
	container string
	command   command
	// unrecorded says that this is a command of "run --no-step". It leaves no
	// checkpoint, and only keeps its sandbox from being taken away.
	unrecorded bool
}

// BeginStep prepares a sandbox for a tool, and opens a step.
func (e *Engine) BeginStep(ctx context.Context, req api.BeginStepRequest) (api.Step, error) {
	if req.Create && req.Sandbox == "" {
		name, err := call(ctx, e, "make a sandbox of this project", func(ctx context.Context) (string, error) { return e.adopt(ctx, req) })
		if err != nil {
			return api.Step{}, err
		}
		req.Sandbox = name
	}
	return changing(ctx, e, "run", req.Target, func(ctx context.Context, s *sandbox) (out api.Step, err error) {
		if err := s.mountAt(ctx, s.path()); err != nil {
			return out, err
		}
		if s.path() == "" && len(req.Command) > 0 && !s.isContainer() {
			return out, api.Errorf(api.ErrUnsupported, "the sandbox %s is not a directory, so no command can run in it\nFor a database, use \"snapfs sql\".", s.name)
		}
		dir, _ := s.inside(string(req.Cwd))
		out.Dir = api.Text(dir)
		if !s.inPlace() && s.source() != "" {
			// Only a hint: a source that cannot be read must not stop the tool.
			if moved, _ := changeset.SourceMoved(ctx, s.trees, s.head().Base, s.source()); moved {
				notify.Notef(ctx, "the source's HEAD has moved since %s last saw it; \"snapfs update\" brings that in", s.name)
			}
		}
		var environment string
		if environment, out.Container, err = s.prepareEnvironment(ctx, req.Execution, dir); err != nil {
			return out, err
		}
		if !req.NoStep {
			out.ID, err = s.openStep(ctx, req, dir, environment, out.Container)
		} else if req.Hold {
			out.ID = s.openUnrecorded(req)
		}
		out.Sandbox = s.describe()
		return out, err
	})
}

// adopt makes a sandbox of the project at the working directory if it has
// none. It returns its name, or "" to leave the choice to the usual rules.
func (e *Engine) adopt(ctx context.Context, req api.BeginStepRequest) (string, error) {
	if !e.lacksSandbox(req.Target) {
		return "", nil
	}
	cwd, _, err := e.hostPath("", req.Cwd)
	if err != nil {
		return "", err
	}
	root := projectRoot(cwd, e.home(req.Caller))
	unlock, err := e.adopting.lock(ctx, root)
	if err != nil {
		return "", err
	}
	defer unlock()
	if !e.lacksSandbox(req.Target) {
		return "", nil
	}
	s, err := e.create(ctx, api.CreateRequest{Caller: req.Caller, Source: api.Text(root)})
	if err != nil {
		return "", err
	}
	notify.Notef(ctx, "made the sandbox %s of %s", s.name, phrase.Quote(s.source()))
	return s.name, nil
}

func (s *sandbox) openStep(ctx context.Context, req api.BeginStepRequest, dir, environment, container string) (string, error) {
	others := s.e.stepsOf(s)
	if container != "" && len(others) == 0 {
		if _, err := s.saveContainers(ctx, survey{only: container, fresh: true}, "a step"); err != nil {
			return "", err
		}
	}
	// While another step runs, unsaved changes are that step's, not stray.
	if len(others) == 0 {
		if err := s.saveStray(ctx, "a step"); err != nil {
			return "", err
		}
	}
	for _, other := range others {
		other.details.Overlaps = true
	}
	st := &step{
		id: rand.Text(), sandbox: s, message: req.Message, started: time.Now(), from: s.head(), done: make(chan struct{}), container: container,
		details: snapshot.Step{
			Tool: toolOf(req), Command: req.Command, Cwd: api.Text(cmp.Or(dir, ".")), Environment: environment, Overlaps: len(others) > 0,
		},
	}
	s.e.addStep(st)
	return st.id, nil
}

// openUnrecorded notes that a command runs in the sandbox without a step.
func (s *sandbox) openUnrecorded(req api.BeginStepRequest) string {
	st := &step{
		id: rand.Text(), sandbox: s, started: time.Now(), done: make(chan struct{}),
		details: snapshot.Step{Tool: toolOf(req)}, unrecorded: true,
	}
	s.e.addStep(st)
	return st.id
}

func toolOf(req api.BeginStepRequest) string {
	if req.Tool == "" && len(req.Command) > 0 {
		return filepath.Base(string(req.Command[0]))
	}
	return req.Tool
}

// EndStep records an open step, whatever its outcome.
func (e *Engine) EndStep(ctx context.Context, req api.EndStepRequest) (_ api.Checkpoint, err error) {
	if st := e.step(req.ID); st != nil {
		var advise func(*error)
		ctx, advise = advising(ctx, advice.Scope{Sandbox: st.sandbox.name})
		defer advise(&err)
	}
	var rollbackErr error
	// A step is recorded even if whoever ends it does not stay for the answer.
	recorded, err := call(context.WithoutCancel(ctx), e, "record the step", func(ctx context.Context) (out api.Checkpoint, err error) {
		st := e.step(req.ID)
		if st == nil {
			return out, errStepGone()
		}
		st.command.end()
		if st.unrecorded {
			e.closeStep(st)
			return out, nil
		}
		s := st.sandbox
		if err := s.begin(ctx); err != nil {
			e.closeStep(st)
			return out, err
		}
		defer s.unlock()
		c, err := s.recordStep(ctx, st, req)
		if err != nil {
			return out, err
		}
		out = describeCheckpoint(c)
		out.Summary = s.summaryOrNote(ctx, c)
		if req.Rollback {
			rollbackErr = explain(fmt.Sprintf("roll step %d back", c.Number), s.rollBack(ctx, st, c))
		}
		return out, nil
	})
	if failure, ok := errors.AsType[*api.Error](rollbackErr); ok {
		failure.Step = &recorded
		return recorded, failure
	}
	return recorded, err
}

func errStepGone() error {
	return api.Errorf(api.ErrNotFound, "it is not open: it has ended, or the daemon stopped meanwhile\n\"snapfs diff\" shows what it left in the sandbox.")
}

func (s *sandbox) recordStep(ctx context.Context, st *step, req api.EndStepRequest) (*snapshot.Checkpoint, error) {
	if s.e.step(st.id) == nil {
		return nil, errStepGone()
	}
	defer s.e.closeStep(st)
	details := st.ended(ctx)
	details.ExitCode, details.Incomplete = req.ExitCode, req.Incomplete
	if req.Incomplete {
		details.ExitCode = -1
	}
	containers := s.containersAfter(ctx, st)
	c, err := s.checkpoint(ctx, snapshot.KindStep, func(c *snapshot.Checkpoint) { c.Message, c.Step, c.Containers = st.message, &details, containers })
	if err != nil {
		return nil, err
	}
	return c, s.e.store.Sync()
}

// StepDone returns a channel that is closed once a step is no longer open.
func (e *Engine) StepDone(id string) <-chan struct{} {
	if st := e.step(id); st != nil {
		return st.done
	}
	done := make(chan struct{})
	close(done)
	return done
}

func (e *Engine) step(id string) *step {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.steps[id]
}

func (e *Engine) addStep(st *step) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.steps[st.id] = st
}

func (e *Engine) closeStep(st *step) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.steps[st.id] != nil {
		delete(e.steps, st.id)
		close(st.done)
	}
}

// stepsOf lists a sandbox's open steps, oldest first.
func (e *Engine) stepsOf(s *sandbox) []*step {
	return slices.DeleteFunc(e.runningIn(s), func(st *step) bool { return st.unrecorded })
}

// runningIn is stepsOf with the commands that record no step.
func (e *Engine) runningIn(s *sandbox) (steps []*step) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, st := range e.steps {
		if st.sandbox == s {
			steps = append(steps, st)
		}
	}
	slices.SortFunc(steps, func(a, b *step) int { return a.started.Compare(b.started) })
	return steps
}

func (s *sandbox) refuseIfRunning() error {
	return s.refuseBesideSteps("Wait for it to end, or stop it.")
}

func (s *sandbox) refuseBesideSteps(wayOut string) error {
	steps := s.e.stepsOf(s)
	if len(steps) == 0 {
		return nil
	}
	return api.Errorf(api.ErrBusy, "a step is running in %s%s\n%s", s.name, listRunning(steps), wayOut)
}

// refuseIfInUse keeps the sandbox's files from being taken from under a running
// command. Force overrides that only for a command that records no step.
func (s *sandbox) refuseIfInUse(force bool) error {
	if err := s.refuseIfRunning(); err != nil {
		return err
	}
	running := s.e.runningIn(s)
	if force || len(running) == 0 {
		return nil
	}
	return api.Errorf(api.ErrBusy, "a command is running in %s%s\nWait for it to end, stop it, or take its files away with --force.", s.name, listRunning(running))
}

func listRunning(steps []*step) string {
	lines := make([]string, len(steps))
	for i, st := range steps {
		lines[i] = fmt.Sprintf("%s, for %s", phrase.Quote(st.details.Tool), time.Since(st.started).Round(time.Second))
	}
	return bullets(lines)
}
