package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/snapshot"
)

// beginCall opens the step of an agent's tool call.
func (s *sandbox) beginCall(ctx context.Context, req api.HookRequest) error {
	dir, _ := s.inside(string(req.Cwd))
	id, err := s.openStep(ctx, api.BeginStepRequest{Tool: req.Tool, Message: req.Message}, dir, string(routing.Host), "")
	if err != nil {
		return err
	}
	c := &hookCall{req, s.e.step(id), overdue(req)}
	s.e.hooks.mu.Lock()
	defer s.e.hooks.mu.Unlock()
	s.e.hooks.calls = append(s.e.hooks.calls, c)
	if req.ExpiresMS > 0 {
		go c.expire(time.Duration(req.ExpiresMS) * time.Millisecond)
	}
	return nil
}

// expire gives a call up in time, for an agent that died without a word.
func (c *hookCall) expire(after time.Duration) {
	e := c.step.sandbox.e
	select {
	case <-c.step.done:
	case <-e.life.Done():
	case <-time.After(after):
		if len(e.hooks.take(func(other *hookCall) bool { return other == c })) > 0 {
			_, err := e.EndStep(e.life, api.EndStepRequest{ID: c.step.id, Incomplete: true})
			e.logHookFailure(c.HookRequest, err)
		}
	}
}

// end records a call that has been taken from the open ones.
func (c *hookCall) end(ctx context.Context, req api.HookRequest) (err error) {
	s := c.step.sandbox
	ctx, advise := advising(ctx, advice.Scope{Sandbox: s.name})
	defer advise(&err)
	defer s.e.closeStep(c.step)
	if err := s.begin(ctx); err != nil {
		return err
	}
	defer s.unlock()
	req.Message = c.Message
	return s.recordCall(ctx, req, c.step.ended(ctx))
}

func (s *sandbox) callDetails(req api.HookRequest) snapshot.Step {
	dir, _ := s.inside(string(req.Cwd))
	return snapshot.Step{Tool: req.Tool, Cwd: api.Text(cmp.Or(dir, ".")), Environment: string(routing.Host)}
}

// recordCall durably adds the step of a call that has ended.
func (s *sandbox) recordCall(ctx context.Context, req api.HookRequest, details snapshot.Step) error {
	_, err := s.checkpoint(ctx, snapshot.KindStep, func(c *snapshot.Checkpoint) {
		// Only now, after the cut, is it known whether the agent waited for it.
		if details.ExitCode = req.ExitCode; req.Incomplete || overdue(req) {
			details.ExitCode, details.Incomplete = -1, true
		}
		c.Message, c.Step = req.Message, &details
	})
	if err != nil {
		return err
	}
	return s.e.store.Sync()
}

// recordLook adds a step that changed nothing, without looking at the files.
func (s *sandbox) recordLook(ctx context.Context, req api.HookRequest) error {
	details := s.callDetails(req)
	if s.delegate() != nil { // its checkpoints are the strategy's to make
		return s.recordCall(ctx, req, details)
	}
	details.ExitCode = req.ExitCode
	c := following(s.head(), snapshot.KindStep, s.head().Tree)
	c.Message, c.Step = req.Message, &details
	head, err := s.trees.Append(s.head(), c)
	if err != nil {
		return err
	}
	return s.amend(func(st *state) { st.head = head })
}

// giveUpCalls ends the sandbox's open calls as incomplete. Unlike a run, a call
// that is open may long be over, so it must not stand in a user's way.
func (s *sandbox) giveUpCalls(ctx context.Context) (err error) {
	for _, c := range s.e.hooks.take(func(c *hookCall) bool { return c.step.sandbox == s }) {
		_, recordErr := s.recordStep(ctx, c.step, api.EndStepRequest{Incomplete: true})
		err = errors.Join(err, recordErr)
	}
	return err
}
