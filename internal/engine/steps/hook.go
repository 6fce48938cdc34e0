package steps

import (
	"context"
	"errors"
	"time"

	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Locate finds or makes the sandbox that an event is about, calls act with that
// locked, and then describes it.
type Locate func(ctx context.Context, req api.HookRequest, act Action) (api.Sandbox, error)

// Action is done in a locked sandbox. The agent works in its directory dir.
type Action func(ctx context.Context, s Sandbox, dir string) error

// hookCall is the event that began a step.
type hookCall struct {
	api.HookRequest
	step *Step
	// late says that the tool may have started before the step did.
	late bool
}

// Hook acts on an event of a coding agent, after the earlier events of its session.
// The work goes on if ctx ends, since an agent does not wait for a first import.
// A failure is then logged.
func (t *Table) Hook(ctx context.Context, req api.HookRequest, locate Locate) (api.Sandbox, error) {
	const verb = "record the agent's call"
	var sandbox api.Sandbox
	answer := make(chan error)
	previous, leave := t.enqueue(req)
	go func() {
		if previous != nil {
			<-previous
		}
		err := t.cfg.Call(context.Background(), verb, func(ctx context.Context) (err error) {
			sandbox, err = t.handle(ctx, req, locate)
			return err
		})
		leave()
		select {
		case answer <- err:
		case <-ctx.Done():
			t.logFailure(req, err)
		}
	}()
	select {
	case err := <-answer:
		return sandbox, err
	case <-ctx.Done():
		return api.Sandbox{}, t.cfg.Explain(verb, ctx.Err())
	}
}

// enqueue puts an event last in its queue. The channel is closed when the event
// before it leaves, and is nil if there is none.
func (t *Table) enqueue(req api.HookRequest) (previous <-chan struct{}, leave func()) {
	queue := req.Session
	if queue == "" && req.Event == api.HookPrepare {
		// An MCP server has no session, and must not wait for the import of another project.
		queue = string(req.Cwd)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	previous = t.queues[queue]
	left := make(chan struct{})
	t.queues[queue] = left
	return previous, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		close(left)
		if t.queues[queue] == left {
			delete(t.queues, queue)
		}
	}
}

func (t *Table) logFailure(req api.HookRequest, err error) {
	if err == nil {
		return
	}
	if hooklog.Add(t.cfg.Dir, api.HookFailure{Sandbox: req.Sandbox, Dir: req.Cwd, Message: err.Error()}) != nil {
		t.cfg.Log.Error("a hook failed", "error", err)
	}
}

func (t *Table) handle(ctx context.Context, req api.HookRequest, locate Locate) (none api.Sandbox, err error) {
	switch req.Event {
	case api.HookSettle, api.HookQuit:
		for _, c := range t.claim(func(c *hookCall) bool {
			return c.Session == req.Session && (c.Worker == req.Worker || req.Event == api.HookQuit)
		}) {
			err = errors.Join(err, c.advise(t.end(ctx, c.step, outcome{incomplete: true}, nil)))
		}
		return none, err
	case api.HookDenied:
		t.forget(req)
		return none, nil
	case api.HookBegin:
		// A call that begins again was refused the first time, or is reported twice.
		t.forget(req)
	case api.HookEnd:
		if c := t.claimCall(req); c != nil {
			how := outcome{req.ExitCode, req.Incomplete || c.late, req.Deadline}
			return none, c.advise(t.end(ctx, c.step, how, nil))
		}
	case api.HookPrepare, api.HookLook:
	default:
		return none, api.Errorf(api.ErrInvalid, "there is no event %s", phrase.Quote(string(req.Event)))
	}
	return locate(ctx, req, func(ctx context.Context, s Sandbox, dir string) error {
		at := Where{Dir: dir, Environment: string(routing.Host)}
		switch req.Event {
		case api.HookBegin:
			return t.beginCall(ctx, s, req, at)
		case api.HookLook, api.HookEnd:
			return recordWithoutBegin(ctx, s, req, at)
		default:
			return nil
		}
	})
}

func (t *Table) beginCall(ctx context.Context, s Sandbox, req api.HookRequest, at Where) error {
	st, err := t.begin(ctx, s, api.BeginStepRequest{Tool: req.Tool, Message: req.Message}, at)
	if err != nil {
		return err
	}
	c := &hookCall{req, st, overdue(req.Deadline)}
	t.mu.Lock()
	defer t.mu.Unlock()
	st.call = c
	if req.ExpiresMS > 0 {
		go t.expire(c)
	}
	return nil
}

// expire abandons a call that stays open too long, as that of an agent that died does.
func (t *Table) expire(c *hookCall) {
	select {
	case <-c.step.done:
	case <-t.cfg.Closing:
	case <-time.After(time.Duration(c.ExpiresMS) * time.Millisecond):
		if len(t.claim(func(other *hookCall) bool { return other == c })) > 0 {
			t.logFailure(c.HookRequest, c.advise(t.abandon(context.Background(), c.step)))
		}
	}
}

// recordWithoutBegin records a call that has no open step: a look, which changes
// no file, or an end whose begin never came.
func recordWithoutBegin(ctx context.Context, s Sandbox, req api.HookRequest, at Where) error {
	details := at.details(req.Tool)
	if req.Event == api.HookEnd || s.Delegated() {
		// An end alone is incomplete, because earlier edits cannot be told from the tool's.
		how := outcome{req.ExitCode, req.Incomplete || req.Event == api.HookEnd, req.Deadline}
		st := &Step{Sandbox: s, message: req.Message}
		_, err := st.checkpoint(ctx, details, how)
		return err
	}
	// A look repeats the head's tree, so the files need not be read.
	rec := s.Record()
	details.ExitCode = req.ExitCode
	c := record.Next(rec.Head(), snapshot.KindStep, rec.Head().Tree)
	c.Message, c.Step = req.Message, &details
	head, err := rec.Trees.Append(rec.Head(), c)
	if err != nil {
		return err
	}
	return rec.Update(func(st *record.State) { st.Head = head })
}

// AbandonCalls records as incomplete the steps that hooks began in a sandbox, whose
// lock the caller holds. Unlike a run, such a call may have ended long ago, so it
// must not stand in a user's way.
func (t *Table) AbandonCalls(ctx context.Context, rec *record.Handle) error {
	var steps []*Step
	for _, c := range t.claim(func(c *hookCall) bool { return c.step.Sandbox.Record() == rec }) {
		steps = append(steps, c.step)
	}
	return t.recordIncomplete(ctx, steps)
}

// claim returns the calls that match, oldest first, for the caller to end. No call
// is returned twice.
func (t *Table) claim(match func(*hookCall) bool) (claimed []*hookCall) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, st := range t.open {
		if st.call != nil && match(st.call) {
			claimed = append(claimed, st.call)
			st.call = nil
		}
	}
	return claimed
}

// claimCall claims the call that req is about, or returns nil.
func (t *Table) claimCall(req api.HookRequest) *hookCall {
	found := t.claim(func(c *hookCall) bool { return c.Session == req.Session && c.Call == req.Call })
	if len(found) == 0 && req.Guessed && req.Event != api.HookBegin {
		// Another hook may have rewritten the input from which the id was guessed.
		// The oldest call of the same tool is then the likeliest.
		matched := false
		found = t.claim(func(c *hookCall) bool {
			if matched {
				return false
			}
			matched = c.Session == req.Session && c.Tool == req.Tool
			return matched
		})
	}
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// forget closes the step of a call that never ran, and records nothing.
func (t *Table) forget(req api.HookRequest) {
	if c := t.claimCall(req); c != nil {
		t.remove(c.step)
	}
}

// advise adds -s and the call's sandbox to the commands that an error suggests.
func (c *hookCall) advise(err error) error {
	if failure, ok := errors.AsType[*api.Error](err); ok {
		return failure.Reworded(advice.Scope{Sandbox: c.step.Sandbox.Record().Name}.Complete)
	}
	return err
}
