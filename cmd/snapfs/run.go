package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/toolrun"
	"github.com/snapfs-go/snapfs/internal/run/trial"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func runCommand(c *cli) *cobra.Command {
	var req toolrun.Request
	var resultFile string
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND [ARG]...]",
		Short: "Run a command in the sandbox, and record it as a step",
		Long: `Run a command (by default $SHELL) in the sandbox, and record what it changed as
one step. In a project that has no sandbox yet, make one. The command sees the
sandbox at the source's own path.

The exit status is the command's own; 124 is a time-out, 125 a failure of
snapfs, and 126 and 127 are as in a shell.

This isolates changes to the project. It is no security boundary: without
--confine or a container, the command can write anywhere else that you can.`,
		Example: `  snapfs run -- npm install
  snapfs run --timeout 10m --rollback-on-failure -- make test
  snapfs run --at 12 -- make test
  snapfs run --in image:alpine -- apk add curl
  snapfs run --confine --allow-write ~/.cache -- ./build.sh`,
		Annotations: map[string]string{failureStatus: strconv.Itoa(toolrun.ExitFailure)},
		RunE: c.action(func(ctx context.Context, args []string) error {
			if req.Shell = len(args) == 0; req.Shell {
				args = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
			}
			req.Step.Command = rawtext.List(args)
			return c.run(ctx, req, resultFile)
		}),
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	executionFlags(cmd, &req)
	confinementFlags(cmd, &req)
	flags.Func("at", "run in a throw-away copy of the state at `REV`, and record nothing", func(rev string) error {
		if rev == "" {
			return errors.New("it needs a revision")
		}
		req.Step.Trial = &api.Trial{At: rev}
		return nil
	})
	flags.StringVar(&req.Step.Tool, "tool", "", "the tool's `NAME` for the log")
	flags.StringVarP(&req.Step.Message, "message", "m", "", "`TEXT` for the log")
	flags.BoolVar(&req.RollbackOnFailure, "rollback-on-failure", false, "take the step's changes back if the command fails")
	flags.StringVar(&resultFile, "result", "", "write the step to `FILE` as JSON")
	flags.BoolVar(&req.Step.NoStep, "no-step", false, "record nothing: for a dev server, or an agent whose hooks record its calls")
	return cmd
}

// executionFlags adds the flags that say where and how a command runs.
func executionFlags(cmd *cobra.Command, req *toolrun.Request) {
	flags := cmd.Flags()
	flags.StringVar(&req.In, "in", "", "the `ENV` to run in: host, devcontainer, image:REF or container:NAME (default as \"snapfs env\" shows)")
	flags.StringVar(&req.Network, "network", "", "the `NETWORK` of a container made from an image, such as none")
	flags.BoolVar(&req.TrustDevcontainer, "trust-devcontainer", false, "start a devcontainer whose own files the sandbox has changed")
	flags.StringArrayVarP(&req.Set, "env", "e", nil, "set or pass on a variable, as `NAME[=VALUE]` (repeatable)")
	durationFlag(cmd, "timeout", "end all of the command's processes after `DURATION`", func(d time.Duration) { req.Timeout = d })
	flags.BoolVar(&req.NoRemap, "no-remap", false, "run in the sandbox's own directory rather than at the source's path")
}

func confinementFlags(cmd *cobra.Command, req *toolrun.Request) {
	flags := cmd.Flags()
	flags.BoolVar(&req.Confine, "confine", false, "refuse writes outside the sandbox and the temporary directories, and hide the store")
	flags.StringArrayVar(&req.AllowWrite, "allow-write", nil, "with --confine, allow writes to `PATH` too (repeatable)")
}

// completeRun gives req what this process knows: its user, its sandbox and its environment.
func (c *cli) completeRun(req *toolrun.Request) (err error) {
	if req.Step.Caller, err = client.FindCaller(c.configFlag); err != nil {
		return err
	}
	for i, path := range req.AllowWrite {
		if req.AllowWrite[i], err = client.Absolute(path); err != nil {
			return err
		}
	}
	req.Step.Target, req.Env = c.target, os.Environ()
	return nil
}

func (c *cli) run(ctx context.Context, req toolrun.Request, resultFile string) error {
	if err := cmp.Or(c.refuseJSON("the output is the command's; use --result FILE"), checkResultFile(resultFile, req)); err != nil {
		return err
	}
	if err := c.completeRun(&req); err != nil {
		return err
	}
	req.Step.Create, req.Foreground = true, true
	req.Stdin, req.Stdout, req.Stderr = os.Stdin, os.Stdout, os.Stderr

	owner := trial.Through(c.client, &req)
	result, err := toolrun.Run(ctx, owner, req)
	ranInTrial := req.Step.Trial != nil && err == nil
	if resultFile != "" && (result.Checkpoint != nil || ranInTrial) {
		err = errors.Join(err, writeResult(resultFile, result, err))
	}
	if err != nil {
		return err
	}
	if result.Checkpoint != nil && c.console.Terminal {
		p := render.New(c.console.Stream)
		p.Step(*result.Checkpoint)
		_ = p.Flush() // the command's own status matters more
	}
	result.PassInterrupt()
	return exitStatus(result.ExitCode)
}

// checkResultFile fails before the command runs rather than after. It creates
// nothing, which might become one of the sandbox's changes.
func checkResultFile(path string, req toolrun.Request) error {
	if path == "" {
		return nil
	}
	if req.Step.NoStep {
		return usagef("--result needs a step to describe; leave out --no-step")
	}
	err := unix.Access(path, unix.W_OK)
	if errors.Is(err, os.ErrNotExist) {
		err = unix.Access(filepath.Dir(path), unix.W_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot write the result to %s: %w", phrase.Quote(path), err)
	}
	return nil
}

// writeResult adds to the step what its exit status leaves open: a command may
// itself exit with 124 or 125.
func writeResult(path string, result toolrun.Result, failure error) error {
	step := struct {
		*api.Checkpoint
		// ExitCode is there without a checkpoint too, as after --at.
		ExitCode int    `json:"exit_code"`
		TimedOut bool   `json:"timed_out"`
		Error    string `json:"error,omitempty"`
	}{Checkpoint: result.Checkpoint, ExitCode: result.ExitCode, TimedOut: result.TimedOut}
	if failure != nil {
		step.Error = failure.Error()
	}
	data, err := json.Marshal(step)
	if err == nil {
		err = os.WriteFile(path, append(data, '\n'), 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	return nil
}
