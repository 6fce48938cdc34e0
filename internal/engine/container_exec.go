package engine

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

// command lets the end of a step wait for its command in a container.
type command struct {
	mu   sync.Mutex
	stop func()
}

func (c *command) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stop != nil {
		c.stop()
	}
}

// Exec runs a command in a container that BeginStep has readied. When ctx ends,
// or the step does, so do the command's processes.
func (e *Engine) Exec(ctx context.Context, req api.ExecRequest, streams api.Streams) (api.Exited, error) {
	// Not through call, whose pin would hold the collector up for as long as it runs.
	if err := e.admit(); err != nil {
		return api.Exited{}, explain("run", err)
	}
	defer e.calls.Done()
	ctx, cancel := e.bound(ctx)
	defer cancel()
	if st := e.step(req.Step); st != nil {
		over := make(chan struct{})
		defer close(over)
		st.command.mu.Lock()
		st.command.stop = func() { cancel(); <-over }
		st.command.mu.Unlock()
	}
	result, err := e.exec(ctx, req, streams)
	return api.Exited(result), explain("run", err)
}

func (e *Engine) exec(ctx context.Context, req api.ExecRequest, streams api.Streams) (result container.Result, err error) {
	s, err := e.choose(api.Target{Sandbox: req.Sandbox})
	if err != nil {
		return result, err
	}
	boxes, err := s.boxes()
	b := boxes[req.Container]
	if err != nil || b.c == nil || len(req.Command) == 0 {
		return result, errors.Join(err, api.Errorf(api.ErrInvalid, "it takes a command, and the container that begin-step has named"))
	}
	resizes := make(chan container.Size)
	cmd := container.Command{
		Args: rawtext.Strings(req.Command), Env: slices.Concat(b.Env, rawtext.Strings(req.Env)), User: b.User,
		Stdin: streams.Stdin, Stdout: streams.Stdout, Stderr: streams.Stderr, Signals: streams.Signals, Resizes: resizes,
		Terminal: (*container.Size)(req.Terminal), Timeout: time.Duration(req.TimeoutMS) * time.Millisecond,
	}
	if b.Workspace != "" {
		cmd.Dir = path.Join(b.Workspace, strings.TrimPrefix(string(req.Dir), string(b.Folder)))
	}
	go func() {
		for {
			select {
			case size := <-streams.Resizes:
				select {
				case resizes <- container.Size(size):
				case <-ctx.Done():
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return b.c.Run(ctx, cmd)
}
