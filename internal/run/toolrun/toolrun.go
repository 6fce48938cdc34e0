// Package toolrun runs one command in a sandbox and records it as a step,
// whatever its outcome. The command line and a linked runner share it.
package toolrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/mountview"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// ExitFailure is the exit status that stands for a failure of snapfs.
const ExitFailure = 125

// Stepper records steps: an engine, or a client of one.
type Stepper interface {
	BeginStep(context.Context, api.BeginStepRequest) (api.Step, error)
	EndStep(context.Context, api.EndStepRequest) (api.Checkpoint, error)
	Exec(context.Context, api.ExecRequest, api.Streams) (api.Exited, error)
}

// Request says what to run, where and how.
type Request struct {
	// Step chooses the sandbox and holds the command.
	Step api.BeginStepRequest
	// Shell says that the command is the user's shell, since none was named.
	Shell bool
	// Store is the absolute path of the Stepper's store.
	Store string
	// Execution has the tool's own wishes; without any, the sandbox's settings decide.
	api.Execution
	// Env is the environment that a command on the host inherits.
	Env []string
	// Set holds further variables, as NAME=VALUE, or as NAME to pass one of Env on.
	Set []string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Foreground passes the terminal and signals through; see [hostrun.Spec].
	Foreground bool
	// Started, unless nil, is told the process that keeps the command.
	Started func(pid int)
	// Passed, unless nil, is called if the command has succeeded, while its step is still open.
	Passed func(api.Step) error

	Timeout           time.Duration
	RollbackOnFailure bool
	NoRemap           bool
	// Confine refuses writes outside the sandbox, the temporary directories and
	// the absolute paths of AllowWrite, and hides the store.
	Confine    bool
	AllowWrite []string
}

// Result is how the command ended, and what was recorded.
type Result struct {
	hostrun.Result
	// Checkpoint is the step, or nil if none was asked for.
	Checkpoint *api.Checkpoint
}

// Run runs the command. An error is a failure of snapfs, never of the command.
func Run(ctx context.Context, steps Stepper, req Request) (Result, error) {
	if err := req.validate(); err != nil {
		return Result{}, err
	}
	if err := RefuseAgentServer(rawtext.Strings(req.Step.Command)); err != nil {
		return Result{}, err
	}
	req.Env = environ.ForChild(req.Env)
	req.Environ, req.Step.Execution = req.Env, &req.Execution
	if req.Step.Trial != nil {
		req.Step.NoStep, req.Step.Hold = true, true
	}
	step, err := beginInSight(ctx, steps, req.Step)
	if err != nil {
		return Result{}, err
	}
	var result Result
	if step.Container != "" {
		result.Result, err = req.inContainer(ctx, steps, step)
	} else {
		result.Result, err = req.runOnHost(ctx, step)
	}
	if err != nil {
		result.ExitCode = ExitFailure
	}
	if result.TimedOut {
		notify.Notef(ctx, "the command was ended after its time-out of %s", req.Timeout)
	}
	noteLeftover(ctx, result.Leftover)
	if result.ExitCode == 0 && ctx.Err() == nil && req.Passed != nil {
		err = req.Passed(step)
	}
	if req.Step.NoStep {
		if step.ID != "" {
			// An owner that has gone no longer counts the command as running either.
			_, _ = steps.EndStep(context.WithoutCancel(ctx), api.EndStepRequest{ID: step.ID})
		}
		return result, err
	}
	end := api.EndStepRequest{ID: step.ID, ExitCode: result.ExitCode, Rollback: req.RollbackOnFailure && result.ExitCode != 0}
	recorded, endErr := api.Recorded(steps.EndStep(context.WithoutCancel(ctx), end))
	result.Checkpoint = recorded
	return result, errors.Join(err, endErr)
}

// beginInSight opens the step, and makes sure that this process sees a trial's fork.
// Inside a run it may not, since on some systems no later mount reaches a run's
// namespace. The fork is then a copy.
func beginInSight(ctx context.Context, steps Stepper, req api.BeginStepRequest) (api.Step, error) {
	step, err := steps.BeginStep(ctx, req)
	if err != nil || req.Trial == nil || step.Container != "" || mountview.Sees(step.Sandbox) {
		return step, err
	}
	if _, err := steps.EndStep(ctx, api.EndStepRequest{ID: step.ID}); err != nil {
		return step, err
	}
	req.Trial = new(*req.Trial)
	req.Trial.Copy = true
	return steps.BeginStep(ctx, req)
}

func (req Request) validate() error {
	switch {
	case len(req.Step.Command) == 0:
		return api.Errorf(api.ErrInvalid, "there is no command to run")
	case req.Step.Trial != nil && req.RollbackOnFailure:
		return api.Errorf(api.ErrInvalid, "a throw-away copy keeps no change, so leave out --rollback-on-failure")
	case req.Step.NoStep && req.RollbackOnFailure:
		return api.Errorf(api.ErrInvalid, "--rollback-on-failure needs a step to roll back; leave out --no-step")
	case len(req.AllowWrite) > 0 && !req.Confine:
		return api.Errorf(api.ErrInvalid, "--allow-write means something only with --confine")
	}
	for _, variable := range req.Set {
		if name, _, _ := strings.Cut(variable, "="); name == "" {
			return api.Errorf(api.ErrInvalid, "a variable needs a name: write NAME or NAME=VALUE")
		}
	}
	return nil
}

func (req Request) onHost(step api.Step) hostrun.Spec {
	sandbox, source := string(step.Sandbox.Path), string(step.Sandbox.Source)
	env := slices.Clone(req.Env)
	for _, variable := range req.Set {
		if strings.Contains(variable, "=") {
			env = append(env, variable)
		}
	}
	env = append(env, client.StoreVariable+"="+req.Store, client.SandboxVariable+"="+step.Sandbox.Name, wire.InsideRun+"=1")

	spec := hostrun.Spec{
		Command: rawtext.Strings(req.Step.Command), Env: env, Reachable: []string{client.StoreVariable},
		Sandbox: sandbox, Dir: string(step.Dir), Name: step.Sandbox.Name, Store: req.Store,
		Mounted: step.Sandbox.Strategy == "snapshot" || step.Sandbox.Strategy == "overlay",
		Stdin:   req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr,
		Timeout: req.Timeout, Foreground: req.Foreground, Started: req.Started,
		EndLeftover: req.Step.Trial != nil,
	}
	containAgent(&spec)
	// A worktree's .git leads into the source's, which a remap would hide.
	if !req.NoRemap && step.Sandbox.Strategy != "git_worktree" {
		spec.Source = source
	}
	if req.Confine {
		spec.Confine = &hostrun.Confinement{Writable: req.AllowWrite, Hidden: []string{req.Store}}
		if source != sandbox && source != "" {
			spec.Confine.ReadOnly = []string{source}
		}
	}
	return spec
}

func noteLeftover(ctx context.Context, left []hostrun.Process) {
	const shown = 5
	if len(left) == 0 {
		return
	}
	var names []string
	for _, p := range left[:min(len(left), shown)] {
		names = append(names, fmt.Sprintf("%s (pid %d)", phrase.Quote(p.Name), p.PID))
	}
	if len(left) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(left)-shown))
	}
	notify.Notef(ctx, "the command left running: %s\nWhat changes from now on goes into a later checkpoint.", strings.Join(names, ", "))
}
