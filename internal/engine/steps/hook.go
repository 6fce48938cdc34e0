package steps

import (
	"context"
	"errors"
	"maps"
	"slices"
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
// locked, and then describes it. If the event is to be dropped, it does neither.
type Locate func(ctx context.Context, req api.HookRequest, act Action) (api.Sandbox, error)

// Action is done in a locked sandbox. The agent works in its directory dir.
type Action func(ctx context.Context, s Sandbox, dir string) error

// Hook acts on an event of a coding agent, after the earlier events of its session.
// The work goes on if ctx ends, since an agent does not wait for a first import.
// A failure is then logged.
func (t *Table) Hook(ctx context.Context, req api.HookRequest, locate Locate) (api.HookResult, error) {
	const verb = "record the agent's call"
	var result api.HookResult
	answer := make(chan error)
	previous, leave := t.enqueue(req)
	go func() {
		if previous != nil {
			<-previous
		}
		err := t.cfg.Call(context.Background(), verb, func(ctx context.Context) (err error) {
			result, err = t.handleOnce(ctx, req, locate)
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
		return result, err
	case <-ctx.Done():
		return api.HookResult{}, t.cfg.Explain(verb, ctx.Err())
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

// callKey names one call of one agent.
type callKey struct{ session, worker, call string }

// handleOnce drops a call's event that repeats its last one. An agent whose hooks are
// installed in several places reports each event to all of them.
func (t *Table) handleOnce(ctx context.Context, req api.HookRequest, locate Locate) (api.HookResult, error) {
	key := callKey{req.Session, req.Worker, req.Call}
	t.mu.Lock()
	repeated := req.Digest != "" && t.reported[key] == req.Digest
	t.mu.Unlock()
	if repeated {
		return api.HookResult{}, nil
	}
	result, err := t.handle(ctx, req, locate)
	dropped := req.ExistingOnly && result.Name == ""
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case req.Event == api.HookSettle || req.Event == api.HookQuit:
		maps.DeleteFunc(t.reported, func(k callKey, _ string) bool { return settles(req, k.session, k.worker) })
	case req.Digest != "" && err == nil && !dropped:
		t.reported[key] = req.Digest
	}
	return result, err
}

// settles reports whether a settle or a quit is about the calls of that worker.
func settles(req api.HookRequest, session, worker string) bool {
	return session == req.Session && (worker == req.Worker || req.Event == api.HookQuit)
}

func (t *Table) handle(ctx context.Context, req api.HookRequest, locate Locate) (result api.HookResult, err error) {
	switch req.Event {
	case api.HookSettle, api.HookQuit:
		err = t.endUnreported(ctx, func(call *api.HookRequest) bool { return settles(req, call.Session, call.Worker) })
		if req.Replied || req.Event == api.HookQuit {
			err = errors.Join(err, t.replied(ctx, req))
		}
		if !req.Prompted {
			return result, err
		}
		t.logFailure(req, err)
	case api.HookDenied:
		t.forget(req)
		return result, nil
	case api.HookBegin:
		// A call that begins again was refused the first time.
		t.forget(req)
		t.logFailure(req, t.endUnreported(ctx, func(call *api.HookRequest) bool { return precedes(call, req) }))
	case api.HookLook:
		t.logFailure(req, t.endUnreported(ctx, func(call *api.HookRequest) bool { return precedes(call, req) }))
	case api.HookEnd:
		if st := t.claimCall(req); st != nil {
			result.Name = st.Sandbox.Record.Name
			how := outcome{exitCode: req.ExitCode, incomplete: req.Incomplete || st.late, deadline: req.Deadline, event: &req}
			return result, st.advise(t.end(ctx, st, how, nil))
		}
	case api.HookPrepare:
	default:
		return result, api.Errorf(api.ErrInvalid, "there is no event %s", phrase.Quote(string(req.Event)))
	}
	result.Sandbox, err = locate(ctx, req, func(ctx context.Context, s Sandbox, dir string) error {
		at := Where{Dir: dir, Environment: string(routing.Host)}
		switch {
		case req.Prompted:
			result.Notice = t.prompted(ctx, s, req)
		case req.Event == api.HookBegin:
			return t.beginCall(ctx, s, req, at)
		case req.Event == api.HookLook || req.Event == api.HookEnd:
			return t.recordWithoutBegin(ctx, s, req, at)
		}
		return nil
	})
	return result, err
}

// precedes reports whether an open call must have returned, since next has come. Codex
// reports no end for a patch that fails, nor for a command that it leaves running.
func precedes(call *api.HookRequest, next api.HookRequest) bool {
	if call.Session != next.Session || call.Worker != next.Worker {
		return false
	}
	return call.Exclusive || next.Exclusive || slices.Contains(next.Returned, call.Call)
}

// endUnreported records as incomplete the open calls that match.
func (t *Table) endUnreported(ctx context.Context, match func(call *api.HookRequest) bool) (err error) {
	for _, st := range t.claim(func(st *Step) bool { return match(st.call) }) {
		err = errors.Join(err, st.advise(t.end(ctx, st, outcome{incomplete: true}, nil)))
	}
	return err
}

func (t *Table) beginCall(ctx context.Context, s Sandbox, req api.HookRequest, at Where) error {
	st := newStep(s, api.BeginStepRequest{Tool: req.Tool, Message: req.Message}, at)
	st.session = t.sessionsOf(s.Record).get(req.Session)
	t.watchBackground(s, st.session)
	if err := t.begin(ctx, st); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	st.call, st.late = &req, overdue(req.Deadline)
	if req.ExpiresMS > 0 {
		go t.expire(st)
	}
	return nil
}

// recordCall makes the checkpoint of a step that a hook began.
func (t *Table) recordCall(ctx context.Context, st *Step, how outcome) (*snapshot.Checkpoint, error) {
	details := st.finalDetails(ctx)
	if end := how.event; end != nil {
		details.Background, details.ExitUnknown = end.Background, end.ExitUnknown
		details.Outside = st.changedOutside(end)
	} else if st.call.Exclusive {
		if err := t.leaveOutOthersWork(ctx, st); err != nil {
			return nil, err
		}
	} else {
		details.Background = st.call.Background
	}
	c, err := st.checkpoint(ctx, details, how)
	if err == nil && details.Background {
		t.logFailure(*st.call, t.addBackground(st, c))
	}
	return c, err
}

// expire abandons a call that stays open too long, as that of an agent that died does.
func (t *Table) expire(st *Step) {
	select {
	case <-st.done:
	case <-t.cfg.Closing:
	case <-time.After(time.Duration(st.call.ExpiresMS) * time.Millisecond):
		if len(t.claim(func(other *Step) bool { return other == st })) > 0 {
			t.logFailure(*st.call, st.advise(t.abandon(context.Background(), st)))
		}
	}
}

// recordWithoutBegin records a call that has no open step: a look, which changes
// no file, or an end whose begin never came or whose step has been closed.
func (t *Table) recordWithoutBegin(ctx context.Context, s Sandbox, req api.HookRequest, at Where) error {
	st := &Step{Sandbox: s, message: req.Message, session: t.sessionsOf(s.Record).get(req.Session)}
	isThisCall := func(call backgroundCall) bool { return call.Call == req.Call }
	if req.Event == api.HookEnd && slices.ContainsFunc(st.session.Background, isThisCall) {
		return t.endBackground(ctx, s, st.session, isThisCall)
	}
	details := at.details(req.Tool)
	if req.Event == api.HookEnd || s.Delegated {
		// An end alone is incomplete, because earlier edits cannot be told from the tool's.
		how := outcome{exitCode: req.ExitCode, incomplete: req.Incomplete || req.Event == api.HookEnd, deadline: req.Deadline}
		_, err := st.checkpoint(ctx, details, how)
		return err
	}
	// A look repeats the head's tree, so the files need not be read.
	rec := s.Record
	details.ExitCode, details.Turn = req.ExitCode, st.turn(ctx)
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
	return t.recordIncomplete(ctx, t.claim(func(st *Step) bool { return st.Sandbox.Record == rec }))
}

// claim returns the steps that hooks began and that match, oldest first, for the
// caller to end. No step is returned twice.
func (t *Table) claim(match func(*Step) bool) (claimed []*Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, st := range t.open {
		if st.call != nil && !st.claimed && match(st) {
			claimed = append(claimed, st)
			st.claimed = true
		}
	}
	return claimed
}

// claimCall claims the step of the call that req is about, or returns nil.
func (t *Table) claimCall(req api.HookRequest) *Step {
	found := t.claim(func(st *Step) bool { return st.call.Session == req.Session && st.call.Call == req.Call })
	if len(found) > 0 {
		return found[0]
	}
	if !req.Guessed || req.Event == api.HookBegin {
		return nil
	}
	// Another hook may have rewritten the input from which the id was guessed.
	// The oldest call of the same tool is then the likeliest.
	var oldest *Step
	t.claim(func(st *Step) bool {
		if oldest == nil && st.call.Session == req.Session && st.call.Tool == req.Tool {
			oldest = st
		}
		return st == oldest
	})
	return oldest
}

// forget closes the step of a call that never ran, and records nothing.
func (t *Table) forget(req api.HookRequest) {
	if st := t.claimCall(req); st != nil {
		t.remove(st)
	}
}

// advise adds -s and the step's sandbox to the commands that an error suggests.
func (st *Step) advise(err error) error {
	return api.Reword(err, advice.Scope{Sandbox: st.Sandbox.Record.Name}.Complete)
}
