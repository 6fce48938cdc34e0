package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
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
	// UserWide says that the hook was installed for all of the user's projects.
	UserWide bool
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
			var notice string
			notice, err = withDeadline(deadline, func() (string, error) { return a.forward(ctx, opts, req, p) })
			if a.worktrees && p.entersDirectory() {
				notice += virtualenvNotice(opts.Client.Store, string(req.Cwd))
			}
			output = a.output(p.Event, notice)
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

// output is what a hook prints, with a notice for the model if there is one.
func (a Agent) output(event, notice string) string {
	if notice == "" {
		return a.emptyOutput
	}
	reply, _ := json.Marshal(map[string]any{ // strings always encode
		"hookSpecificOutput": map[string]string{"hookEventName": event, "additionalContext": notice},
	})
	return string(reply) + "\n"
}

// forward sends an event to the store's owner, and returns what the model is to be told.
func (a Agent) forward(ctx context.Context, opts Options, req api.HookRequest, p payload) (notice string, err error) {
	if req.Event = a.meaning(p.Event, p.Tool); req.Event == "" {
		return "", nil
	}
	if err := a.fill(&req, p); err != nil {
		return "", err
	}
	c, starts := opts.Client, req.Event == api.HookPrepare && !req.Prompted
	if opts.UserWide && req.Sandbox == "" {
		_, inProject := projectOf(resolve(string(req.Project)))
		req.ExistingOnly = !inProject
	}
	if req.ExistingOnly {
		// Outside a project, only a sandbox that the user has made records anything.
		if _, noStore := os.Stat(c.Store); starts || noStore != nil {
			return "", nil //nolint:nilerr // Without a store there is no sandbox.
		}
	}
	if starts {
		// Nobody waits for the answer, so this must be a request that any daemon takes.
		req.HookDetails = api.HookDetails{}
		err := client.Post(ctx, c, api.CallHook, req)
		a.noteHeard(c.Store, req, true)
		return "", err
	}
	// With no daemon, no call is open.
	c.NoStart = req.Tool == "" && !req.Prompted || req.Event == api.HookDenied
	result, err := send(ctx, c, req)
	if result.Name != "" || !req.ExistingOnly {
		a.noteHeard(c.Store, req, false)
	}
	if c.NoStart && errors.Is(err, client.ErrNoOwner) {
		return "", nil
	}
	return result.Notice, err
}

// fill completes the request for an event from its payload.
func (a Agent) fill(req *api.HookRequest, p payload) error {
	p.fill(req)
	req.Agent, req.Replied = a.Name, p.Event == a.reply
	if p.Event == a.prompt {
		p.fillPrompt(req)
	}
	if req.Event != api.HookBegin && req.Event != api.HookEnd && req.Event != api.HookLook {
		return nil
	}
	if p.Tool == "" {
		return errors.New("the event has no tool_name")
	}
	if req.Event != api.HookLook {
		req.Files = p.files(string(req.Cwd))
	}
	if a.amend != nil {
		a.amend(p, req)
	}
	return nil
}

// olderDaemon is in the answer of a daemon that meets a field which it does not know.
// The first release has no kind of error for that.
const olderDaemon = "the daemon does not understand the request"

// send makes the call. A daemon of the first release gets it again, with only the fields
// that it knows, and so records steps without their turns.
func send(ctx context.Context, c client.Client, req api.HookRequest) (api.HookResult, error) {
	result, err := client.Do(ctx, c, api.CallHook, req)
	if !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), olderDaemon) {
		return result, err
	}
	if req.ExistingOnly {
		return api.HookResult{}, nil // That daemon would make a sandbox.
	}
	req.HookDetails = api.HookDetails{}
	return client.Do(ctx, c, api.CallHook, req)
}

// noteHeard records that the agent's hooks fire. When the agent starts, it also records
// which of the project's files hold them, so that their loss can be noticed.
func (a Agent) noteHeard(store string, req api.HookRequest, starts bool) {
	dir := resolve(string(req.Project))
	heard := hooklog.Heard{Agent: a.Name, Dir: api.Text(dir), Sandbox: req.Sandbox}
	if !starts && heard.Touch(store) == nil {
		return
	}
	for _, f := range withHooks(a.projectFiles(a.dirsRead(dir))) {
		heard.Settings = append(heard.Settings, api.Text(f.file))
	}
	_ = heard.Save(store) // If the store cannot be written, the call itself has said so.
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
