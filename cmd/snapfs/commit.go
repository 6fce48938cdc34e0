package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/toolrun"
	"github.com/snapfs-go/snapfs/internal/run/trial"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func commitCommand(c *cli) *cobra.Command {
	var req api.CommitRequest
	var branch, message, script string
	var check toolrun.Request
	// scriptFlags holds the flags that say how the script of --check runs.
	scriptFlags := &cobra.Command{}
	var hunks hunkFlags
	cmd := &cobra.Command{
		Use:   "commit [PATH]...",
		Short: "Merge the sandbox's changes into the source",
		Long: `Merge the sandbox's changes into the source: all of them, or none. Edits made in
the source meanwhile are kept. On a conflict nothing is changed and the exit
status is 3. The sandbox lives on, and "snapfs undo N" takes a commit back.

With --branch the work lands as a git branch of the source's repository, and your
files, HEAD and index stay as they are. Repeating it adds to the branch.

With --check, SCRIPT runs first, with sh, in a throw-away copy of the merged result
at the source's path. Just that result lands if it passes. If it fails the exit status
is 1, and if the source has changed meanwhile it is 3.`,
		Example: `  snapfs commit --dry-run
  snapfs commit src go.mod
  snapfs commit -p
  snapfs commit --check "make test"
  snapfs commit --branch tax -m "Add the tax"`,
		Args: arguments(0, many),
	}
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		if err := cmp.Or(refuseEmptyFlags(cmd, "plan"), requireCheckFlag(cmd, scriptFlags.Flags())); err != nil {
			return err
		}
		if cmd.Flags().Changed("branch") {
			req.Branch, req.Environ = new(api.Text(branch)), rawtext.List(os.Environ())
		}
		req.Message = api.Text(message)
		sandbox, err := client.Do(ctx, c.client, api.CallLocate, c.target)
		if err != nil {
			return err
		}
		if hunks.ask && req.Branch != nil {
			return usagef("a branch gets all of the work, so -p does not go with --branch")
		}
		req.Target = api.Target{Sandbox: sandbox.Name, Cwd: c.target.Cwd}
		if req.Hunks, req.Paths, err = hunks.choose(ctx, c, req.Target, "Commit", args); err != nil {
			return err
		}
		var outcome api.Outcome
		if cmd.Flags().Changed("check") {
			err = c.judge(ctx, &check, func(ctx context.Context, owner trial.Owner) (err error) {
				outcome, err = trial.Check(ctx, owner, check, script, req)
				return err
			})
		} else {
			outcome, err = client.Do(ctx, c.client, api.CallCommit, req)
		}
		if err != nil {
			return err
		}
		return c.print(outcome, func(p *render.Printer) { p.Committed(sandbox.Source, outcome, req.DryRun) })
	})
	cmd.Flags().BoolVarP(&req.DryRun, "dry-run", "n", false, "say what would change, and change nothing")
	cmd.Flags().BoolVar(&req.Force, "force", false, "let the sandbox win conflicts")
	cmd.Flags().StringVarP(&branch, "branch", "b", "", "land the work as the git branch `NAME`, and leave the source's checkout alone")
	cmd.Flags().StringVarP(&message, "message", "m", "", "with --branch, the `TEXT` of the git commit; by default it comes from the steps")
	hunks.add(cmd, "land")
	cmd.Flags().StringVar(&req.Plan, "plan", "", "land only if the change is still the one for which --dry-run --json gave `TOKEN`")
	cmd.Flags().StringVar(&script, "check", "", "land only if `SCRIPT` passes in the merged result")
	executionFlags(scriptFlags, &check)
	scriptFlags.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Usage = "with --check, " + flag.Usage
		cmd.Flags().AddFlag(flag)
	})
	return cmd
}

// requireCheckFlag refuses the flags for a script without one, which the user may have forgotten.
func requireCheckFlag(cmd *cobra.Command, scriptFlags *pflag.FlagSet) (err error) {
	scriptFlags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !cmd.Flags().Changed("check") {
			err = usagef("--%s means something only with --check", flag.Name)
		}
	})
	return err
}
