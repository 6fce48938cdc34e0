package snapfs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/run/toolrun"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

// StepOptions describe a step.
type StepOptions struct {
	// Tool names the tool, by default after the command.
	Tool    string
	Message string
	// RollbackOnFailure takes a failed step back, after recording it. If that is
	// refused, as beside another running step, the step is returned with the error.
	RollbackOnFailure bool
}

// RunOptions say how a command runs.
type RunOptions struct {
	StepOptions
	// In is host, devcontainer, image:REF or container:NAME. By default the
	// sandbox's setting, the project's and its devcontainer decide.
	In string
	// Network is that of a container made from an image.
	Network string
	// TrustDevcontainer starts a devcontainer whose files the sandbox has changed.
	TrustDevcontainer bool
	// Linked are the tool's other resources. If no setting overrides it, the tool
	// runs in the devcontainer of the one with the shallowest source, this sandbox
	// included, and is a step of that one.
	Linked []*Sandbox
	// Dir is the working directory, relative to the root.
	Dir string
	// Env adds NAME=VALUE to this process's environment, of which a container gets
	// nothing else. It is not recorded.
	Env []string
	// A stream that is nil is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Timeout, unless zero, is when all of the command's processes are ended.
	Timeout time.Duration
	// NoRemap runs in the sandbox's own directory. Otherwise the command sees
	// the sandbox at the source's path, which takes a mount namespace.
	NoRemap bool
	// Confine refuses writes outside the sandbox, the temporary directories
	// and the absolute paths of AllowWrite, and hides the store.
	Confine    bool
	AllowWrite []string
}

// Result is a recorded step.
type Result struct {
	// ExitCode is as in a shell, and 124 for a time-out. For a function it is
	// 0 or 1.
	ExitCode int
	TimedOut bool
	// Sandbox has the step in its history, and Checkpoint holds the state that it left.
	Sandbox    *Sandbox
	Checkpoint Checkpoint
	// Changes is all that the step changed, bar what went into a checkpoint
	// that was taken while it ran.
	Changes []strategy.Change
}

// Run runs a command in the sandbox, mounting it if need be, and records a step
// whatever the outcome. A command that fails is no error: see ExitCode. Ending
// ctx ends all of its processes; the step is then returned with ctx's error.
func (s *Sandbox) Run(ctx context.Context, command []string, opts RunOptions) (Result, error) {
	if err := checkDir(opts.Dir); err != nil {
		return Result{}, err
	}
	runner, dir, err := s.amongLinked(ctx, opts)
	if err != nil {
		return Result{}, err
	}
	if runner != s {
		opts.In, opts.Dir, opts.Linked = string(routing.Devcontainer), dir, nil
		return runner.Run(ctx, command, opts)
	}
	var result Result
	err = s.store.whileOpen(ctx, func(ctx context.Context) (err error) {
		result, err = s.run(ctx, command, dir, opts)
		return err
	})
	return result, err
}

func checkDir(dir string) error {
	if dir == "" || filepath.IsLocal(dir) {
		return nil
	}
	return api.Errorf(api.ErrInvalid, "cannot run in %s: it must be a directory of the sandbox, relative to its root", phrase.Quote(dir))
}

// whileOpen calls run, whose commands the closing of the store ends and waits for.
func (s *Store) whileOpen(ctx context.Context, run func(context.Context) error) error {
	s.running.RLock()
	defer s.running.RUnlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := run(ctx)
	if err != nil && s.life.Err() != nil {
		return api.Errorf(api.ErrClosed, "the store was closed: %w", err)
	}
	return err
}

func (s *Sandbox) request(ctx context.Context, command []string, dir string, opts RunOptions) (toolrun.Request, error) {
	info, err := s.store.engine.Locate(ctx, s.target)
	if err != nil {
		return toolrun.Request{}, err
	}
	begin := s.begin(opts.StepOptions)
	begin.Cwd, begin.Command = api.Text(filepath.Join(string(info.Path), dir)), rawtext.List(command)
	return toolrun.Request{
		Step: begin, Store: s.store.Dir(), Env: os.Environ(), Set: opts.Env,
		Execution: api.Execution{In: opts.In, Network: opts.Network, TrustDevcontainer: opts.TrustDevcontainer},
		Stdin:     opts.Stdin, Stdout: opts.Stdout, Stderr: opts.Stderr, Timeout: opts.Timeout,
		RollbackOnFailure: opts.RollbackOnFailure, NoRemap: opts.NoRemap, Confine: opts.Confine, AllowWrite: opts.AllowWrite,
	}, nil
}

func (s *Sandbox) run(ctx context.Context, command []string, dir string, opts RunOptions) (Result, error) {
	req, err := s.request(ctx, command, dir, opts)
	if err != nil {
		return Result{}, err
	}
	ran, err := toolrun.Run(ctx, s.store.engine, req)
	if ran.Checkpoint == nil {
		return Result{}, err
	}
	result, listErr := s.result(ctx, *ran.Checkpoint)
	result.TimedOut = ran.TimedOut
	if ran.Signal != 0 && err == nil {
		err = ctx.Err()
	}
	return result, errors.Join(err, listErr)
}

// amongLinked returns the sandbox that runs a tool, and the directory in it.
func (s *Sandbox) amongLinked(ctx context.Context, opts RunOptions) (*Sandbox, string, error) {
	if len(opts.Linked) == 0 {
		return s, opts.Dir, nil
	}
	all := append([]*Sandbox{s}, opts.Linked...)
	sources := make([]string, len(all))
	for i, each := range all {
		req := api.EnvironmentRequest{Target: each.target, In: string(routing.Devcontainer)}
		if i == 0 {
			req.Cwd, req.In = api.Text(filepath.Join(s.Path(), opts.Dir)), opts.In
		}
		env, err := s.store.engine.Environment(ctx, req)
		if err != nil && (i == 0 || !errors.Is(err, api.ErrNotFound)) {
			return nil, "", err
		}
		if i == 0 && routing.Level(env.Level) < routing.LevelDevcontainer {
			return s, opts.Dir, nil
		}
		if env.State != "" {
			sources[i] = each.Ref().Source
		}
	}
	i := routing.Shallowest(sources)
	if i <= 0 {
		return s, opts.Dir, nil
	}
	if dir, err := filepath.Rel(sources[i], filepath.Join(s.Ref().Source, opts.Dir)); err == nil && filepath.IsLocal(dir) {
		return all[i], dir, nil
	}
	return all[i], "", nil
}

// Step records a step around a tool that is a Go function, which gets the
// sandbox's directory to work in. The step is recorded even if the function
// fails, and its error is returned with the result, or if it panics.
func (s *Sandbox) Step(ctx context.Context, opts StepOptions, tool func(ctx context.Context, dir string) error) (result Result, err error) {
	step, err := s.store.engine.BeginStep(ctx, s.begin(opts))
	if err != nil {
		return Result{}, err
	}
	failed := true // unless tool returns nil
	defer func() {
		end := api.EndStepRequest{ID: step.ID}
		if failed {
			end.ExitCode, end.Rollback = 1, opts.RollbackOnFailure
		}
		c, endErr := api.Recorded(s.store.engine.EndStep(ctx, end))
		if c != nil {
			var listErr error
			result, listErr = s.result(ctx, *c)
			endErr = errors.Join(endErr, listErr)
		}
		if endErr != nil {
			err = errors.Join(err, endErr)
		}
	}()
	err = tool(ctx, string(step.Sandbox.Path))
	failed = err != nil
	return result, err
}

func (s *Sandbox) begin(opts StepOptions) api.BeginStepRequest {
	return api.BeginStepRequest{Target: s.target, Caller: s.store.caller, Tool: opts.Tool, Message: opts.Message}
}

func (s *Sandbox) result(ctx context.Context, c api.Checkpoint) (Result, error) {
	result := Result{ExitCode: c.ExitCode, Sandbox: s, Checkpoint: checkpointOf(c)}
	view, err := s.Diff(context.WithoutCancel(ctx), DiffOptions{Of: result.Checkpoint.Rev()})
	result.Changes = view.Changes
	return result, err
}
