package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// The defaults of [Options].
const (
	DefaultDeadline = 10 * time.Second
	DefaultExpiry   = 15 * time.Minute
)

// worktreeDeadline is longer, since no agent can go on without its worktree.
const worktreeDeadline = 9 * time.Minute

// Options say where an event goes.
type Options struct {
	Client client.Client
	// Sandbox and Config are what the user named, if anything.
	Sandbox, Config string
	// Deadline is the longest that the agent is kept waiting.
	Deadline time.Duration
	// Expiry is how long a call may go without an end.
	Expiry time.Duration
}

// Locating returns a request that asks for the sandbox of the agent that started this
// process.
func (o Options) Locating() (req api.HookRequest, err error) {
	req.Event, req.Sandbox, req.Cwd = api.HookPrepare, o.Sandbox, api.Text(client.WorkingDir())
	// Outside a run, $SNAPFS_SANDBOX says nothing of where the agent's changes land.
	if run, inside := client.EnclosingRun(); inside && run.InStore(o.Client.Store) {
		req.Sandbox = cmp.Or(req.Sandbox, run.Sandbox)
	}
	req.Caller, err = client.FindCaller(o.Config)
	return req, err
}

// Answer reads one event, acts on it and writes the reply that the agent expects. The
// reply never allows or denies a call. Answer returns by the deadline and logs any
// failure. It may leave goroutines running, so the process must then exit.
func (a Agent) Answer(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	// Notes are for people, and what a hook prints may reach the model.
	ctx = notify.Silenced(ctx)
	opts.Client.Waiting = client.Waiting{}
	deadline, output := time.Now().Add(opts.Deadline), a.emptyOutput
	// Even the working directory may be on a mount that does not answer.
	req, err := withDeadline(deadline, opts.Locating)
	p, readErr := withDeadline(deadline, func() (payload, error) { return readPayload(in) })
	if err = errors.Join(err, readErr); err == nil {
		req.Project = req.Cwd
		if dir := os.Getenv(a.projectVariable); filepath.IsAbs(dir) {
			req.Project = api.Text(dir)
		}
		if filepath.IsAbs(p.Cwd) {
			req.Cwd = api.Text(p.Cwd)
		}
		if a.worktrees && (p.Event == worktreeCreate || p.Event == worktreeRemove) {
			output, err = withDeadline(time.Now().Add(worktreeDeadline), func() (string, error) { return worktree(ctx, opts.Client, req, p) })
		} else {
			req.Deadline, req.ExpiresMS = deadline, opts.Expiry.Milliseconds()
			_, err = withDeadline(deadline, func() (any, error) { return nil, a.forward(ctx, opts.Client, req, p) })
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", short(p.Event+" "+p.Tool), err)
		}
	}
	_, _ = io.WriteString(out, output) // an agent that does not listen misses nothing
	if err != nil {
		// If the log cannot be written, the error that is returned is the only report.
		_ = hooklog.Add(opts.Client.Store, api.HookFailure{Sandbox: req.Sandbox, Dir: req.Cwd, Message: err.Error()})
	}
	return err
}

func (a Agent) forward(ctx context.Context, c client.Client, req api.HookRequest, p payload) error {
	p.fill(&req)
	switch req.Event = a.meaning(p.Event, p.Tool); req.Event {
	case "":
		return nil
	case api.HookPrepare:
		return client.Post(ctx, c, api.CallHook, req)
	case api.HookDenied, api.HookSettle, api.HookQuit:
		c.NoStart = true // with no daemon, no call is open
	default:
		if p.Tool == "" {
			return errors.New("the event has no tool_name")
		}
	}
	_, err := client.Do(ctx, c, api.CallHook, req)
	if c.NoStart && errors.Is(err, client.ErrNoOwner) {
		return nil
	}
	return err
}

// withDeadline waits for work until the deadline, and turns its panic into an error.
func withDeadline[T any](deadline time.Time, work func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("internal error: %v", cause)
			}
			done <- r
		}()
		r.value, r.err = work()
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-time.After(time.Until(deadline)):
		var none T
		return none, errors.New("the hook's deadline passed, so its step is incomplete")
	}
}
