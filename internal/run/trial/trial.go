// Package trial runs commands in throw-away forks, to bisect a history and to check
// a commit. The store's owner makes every decision, but runs no command on the host.
// These are the loops around it that the command line, MCP and linked runners share.
package trial

import (
	"context"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/run/toolrun"
)

// Owner is the owner of a store: an engine, or what [Through] returns.
type Owner interface {
	toolrun.Stepper
	Locate(context.Context, api.Target) (api.Sandbox, error)
	Bisect(context.Context, api.BisectRequest) (api.Bisection, error)
	Commit(context.Context, api.CommitRequest) (api.Outcome, error)
}

// Through returns the owner that c calls, and has req tell it of the command's
// processes, so that it ends them if this one is killed.
func Through(c client.Client, req *toolrun.Request) Owner {
	step := &client.Step{Client: c}
	req.Store, req.Started = c.Store, step.Started
	return remote{step}
}

type remote struct{ *client.Step }

func (r remote) Locate(ctx context.Context, req api.Target) (api.Sandbox, error) {
	return client.Do(ctx, r.Client, api.CallLocate, req)
}

func (r remote) Bisect(ctx context.Context, req api.BisectRequest) (api.Bisection, error) {
	return client.Do(ctx, r.Client, api.CallBisect, req)
}

func (r remote) Commit(ctx context.Context, req api.CommitRequest) (api.Outcome, error) {
	return client.Do(ctx, r.Client, api.CallCommit, req)
}

// Search says between which revisions to bisect; see [api.BisectRequest].
type Search struct {
	Good, Bad string
	// Trying, unless nil, is called before each run, and Tried after it.
	Trying func(api.Bisection)
	Tried  func(api.BisectRun)
}

// Bisect returns the first checkpoint at which the command of req fails.
func Bisect(ctx context.Context, owner Owner, req toolrun.Request, search Search) (api.Checkpoint, error) {
	// Every run must be of the same sandbox, whatever others come or go meanwhile.
	sandbox, err := owner.Locate(ctx, req.Step.Target)
	if err != nil {
		return api.Checkpoint{}, err
	}
	req.Step.Sandbox = sandbox.ID
	question := api.BisectRequest{Target: req.Step.Target, Good: search.Good, Bad: search.Bad}
	for {
		answer, err := owner.Bisect(ctx, question)
		if err != nil {
			return api.Checkpoint{}, err
		}
		if answer.First != nil {
			return *answer.First, nil
		}
		if search.Trying != nil {
			search.Trying(answer)
		}
		req.Step.Trial = &api.Trial{At: answer.Next}
		result, err := run(ctx, owner, req)
		if err != nil {
			return api.Checkpoint{}, err
		}
		tried := api.BisectRun{At: answer.Next, ExitCode: result.ExitCode}
		question.Runs = append(question.Runs, tried)
		if search.Tried != nil {
			search.Tried(tried)
		}
	}
}

// run runs a command whose status is a verdict. One that was interrupted has given none.
func run(ctx context.Context, owner Owner, req toolrun.Request) (toolrun.Result, error) {
	result, err := toolrun.Run(ctx, owner, req)
	if err == nil && ctx.Err() != nil {
		err = fmt.Errorf("the command was interrupted: %w", ctx.Err())
	}
	return result, err
}

// ErrCheckFailed says that the script of a checked commit failed, and nothing was changed.
const ErrCheckFailed api.Kind = "check_failed"

// Check runs a script with sh in the source as commit would leave it, and makes that
// commit if the script succeeds. req says how the script runs.
func Check(ctx context.Context, owner Owner, req toolrun.Request, script string, commit api.CommitRequest) (api.Outcome, error) {
	if strings.TrimSpace(script) == "" {
		return api.Outcome{}, api.Errorf(api.ErrInvalid, "the check is empty, and would pass whatever is committed\nGive it a script, as in --check \"make test\".")
	}
	var outcome api.Outcome
	passed := false
	req.Step.Sandbox, req.Step.Trial = commit.Sandbox, &api.Trial{Commit: &commit}
	req.Step.Command = []api.Text{"sh", "-c", api.Text(script)}
	req.Passed = func(step api.Step) (err error) {
		passed = true
		outcome, err = owner.Commit(ctx, api.CommitRequest{Target: commit.Target, Trial: step.ID, DryRun: commit.DryRun})
		return err
	}
	result, err := toolrun.Run(ctx, owner, req)
	switch {
	case err != nil || passed:
		return outcome, err
	case ctx.Err() != nil:
		return outcome, fmt.Errorf("the check was interrupted, and nothing was changed: %w", ctx.Err())
	}
	return outcome, api.Errorf(ErrCheckFailed, "cannot commit: the check failed with status %d in the merged result\n"+
		"Nothing was changed. \"snapfs update\" brings the source's changes into the sandbox, where you can mend it.", result.ExitCode)
}
