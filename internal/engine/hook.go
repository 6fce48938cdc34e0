package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// hookState is what the engine knows of coding agents.
type hookState struct {
	mu sync.Mutex // guards the fields below
	// last holds, by session, the channel that its newest pending event will close.
	last map[string]chan struct{}
	// calls are the open steps that hooks began, oldest first.
	calls []*hookCall
}

// hookCall is an open step, with the event that began it.
type hookCall struct {
	api.HookRequest
	step *step
	// late says that the tool may have started before the step did.
	late bool
}

// Hook acts on an event of a coding agent. The work goes on if ctx ends, since
// an agent does not wait for a first import, and a failure is then logged.
func (e *Engine) Hook(ctx context.Context, req api.HookRequest) (api.Sandbox, error) {
	type answer struct {
		sandbox api.Sandbox
		err     error
	}
	const verb = "record the agent's call"
	answered := make(chan answer)
	wait, done := e.hooks.queue(queueOf(req))
	go func() {
		wait()
		sandbox, err := call(context.Background(), e, verb, func(ctx context.Context) (api.Sandbox, error) { return e.hook(ctx, req) })
		done()
		select {
		case answered <- answer{sandbox, err}:
		case <-ctx.Done():
			e.logHookFailure(req, err)
		}
	}()
	select {
	case a := <-answered:
		return a.sandbox, a.err
	case <-ctx.Done():
		return api.Sandbox{}, explain(verb, ctx.Err())
	}
}

func (e *Engine) logHookFailure(req api.HookRequest, err error) {
	if err != nil && hooklog.Add(e.dir, api.HookFailure{Sandbox: req.Sandbox, Dir: req.Cwd, Message: err.Error()}) != nil {
		e.opts.Log.Error("a hook failed", "error", err)
	}
}

// queueOf names the queue that keeps an event in order. An MCP server has no
// session, and must not wait for the first import of another project's.
func queueOf(req api.HookRequest) string {
	if req.Session == "" && req.Event == api.HookPrepare {
		return string(req.Cwd)
	}
	return req.Session
}

// queue takes a place among a session's events.
func (h *hookState) queue(session string) (wait, done func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last == nil {
		h.last = map[string]chan struct{}{}
	}
	before, mine := h.last[session], make(chan struct{})
	h.last[session] = mine
	wait = func() {
		if before != nil {
			<-before
		}
	}
	return wait, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if close(mine); h.last[session] == mine {
			delete(h.last, session)
		}
	}
}

func (h *hookState) pending() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.last) > 0
}

// take removes and returns the open calls that match.
func (h *hookState) take(match func(*hookCall) bool) (taken []*hookCall) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = slices.DeleteFunc(h.calls, func(c *hookCall) bool {
		if !match(c) {
			return false
		}
		taken = append(taken, c)
		return true
	})
	return taken
}

// takeCall removes the open call that req is about, if there is one.
func (h *hookState) takeCall(req api.HookRequest) *hookCall {
	found := h.take(func(c *hookCall) bool { return c.Session == req.Session && c.Call == req.Call })
	if len(found) == 0 && req.Guessed && req.Event != api.HookBegin {
		// Another hook may have rewritten the input that the guess was made from.
		seen := 0
		found = h.take(func(c *hookCall) bool {
			if c.Session != req.Session || c.Tool != req.Tool {
				return false
			}
			seen++
			return seen == 1
		})
	}
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

func (e *Engine) hook(ctx context.Context, req api.HookRequest) (none api.Sandbox, err error) {
	switch req.Event {
	case api.HookSettle, api.HookQuit:
		for _, c := range e.hooks.take(func(c *hookCall) bool {
			return c.Session == req.Session && (c.Worker == req.Worker || req.Event == api.HookQuit)
		}) {
			err = errors.Join(err, c.end(ctx, api.HookRequest{Incomplete: true}))
		}
		return none, err
	case api.HookDenied, api.HookBegin:
		// A call that begins again was refused the first time, or is reported twice.
		if c := e.hooks.takeCall(req); c != nil {
			e.closeStep(c.step)
		}
		if req.Event == api.HookDenied {
			return none, nil
		}
	case api.HookEnd:
		if c := e.hooks.takeCall(req); c != nil {
			req.Incomplete = req.Incomplete || c.late
			return none, c.end(ctx, req)
		}
	case api.HookPrepare, api.HookLook:
	default:
		return none, api.Errorf(api.ErrInvalid, "there is no event %s", phrase.Quote(string(req.Event)))
	}
	name, err := e.agentSandbox(ctx, req)
	if err != nil {
		return none, err
	}
	return changing(ctx, e, "use the sandbox "+phrase.Quote(name), api.Target{Sandbox: name}, func(ctx context.Context, s *sandbox) (api.Sandbox, error) {
		switch req.Event {
		case api.HookBegin:
			err = s.beginCall(ctx, req)
		case api.HookLook:
			err = s.recordLook(ctx, req)
		case api.HookEnd:
			// With no begin, stray edits cannot be told from the tool's.
			req.Incomplete = true
			err = s.recordCall(ctx, req, s.callDetails(req))
		default:
		}
		return s.describe(), err
	})
}

func overdue(req api.HookRequest) bool {
	return !req.Deadline.IsZero() && time.Now().After(req.Deadline)
}
