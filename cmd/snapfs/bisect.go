package main

import (
	"context"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/toolrun"
	"github.com/snapfs-go/snapfs/internal/run/trial"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func bisectCommand(c *cli) *cobra.Command {
	var req toolrun.Request
	search := trial.Search{
		Trying: func(next api.Bisection) { c.console.Note(render.Trying(next)) },
		Tried:  func(run api.BisectRun) { c.console.Note(render.Tried(run)) },
	}
	cmd := &cobra.Command{
		Use:   "bisect [flags] -- COMMAND [ARG]...",
		Short: "Find the first checkpoint at which a command fails",
		Long: `Find the first checkpoint at which a command fails, and print its number. Each run
is in a throw-away copy of one checkpoint, ignored files included, at the source's
path. The sandbox is untouched.

Status 0 passes, 125 skips a checkpoint, and any other fails. The command's output
goes to standard error.`,
		Example: `  snapfs bisect -- npm test
  snapfs show $(snapfs bisect --good 12 -- go test ./cart)`,
		Args: arguments(1, many),
	}
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		if err := refuseEmptyFlags(cmd, "good", "bad"); err != nil {
			return err
		}
		req.Step.Command = rawtext.List(args)
		var first api.Checkpoint
		err := c.judge(ctx, &req, func(ctx context.Context, owner trial.Owner) (err error) {
			first, err = trial.Bisect(ctx, owner, req, search)
			return err
		})
		if err != nil {
			return err
		}
		if err := c.print(first, func(p *render.Printer) { p.Line(strconv.Itoa(first.Number)) }); err != nil {
			return err
		}
		c.hint(`"snapfs show %d" shows what it changed, and "snapfs undo %[1]d" takes that back.`, first.Number)
		return nil
	})
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&search.Good, "good", "", "a `REV` at which the command passes (default 0)")
	flags.StringVar(&search.Bad, "bad", "", "a `REV` at which it fails (default the present state)")
	executionFlags(cmd, &req)
	confinementFlags(cmd, &req)
	return cmd
}

// judge completes req and calls run, for commands whose exit status is a verdict.
// Those do not get the terminal: Ctrl-C must reach this process, or a command that
// catches it would seem to have failed.
func (c *cli) judge(ctx context.Context, req *toolrun.Request, run func(context.Context, trial.Owner) error) error {
	if err := c.completeRun(req); err != nil {
		return err
	}
	req.Stdout, req.Stderr = os.Stderr, os.Stderr
	owner := trial.Through(c.client, req)
	return c.untilInterrupted(ctx, func(ctx context.Context) error { return run(ctx, owner) })
}
