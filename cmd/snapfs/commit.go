package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func commitCommand(c *cli) *cobra.Command {
	var req api.CommitRequest
	var branch, message string
	var hunks hunkFlags
	cmd := &cobra.Command{
		Use:   "commit [PATH]...",
		Short: "Merge the sandbox's changes into the source",
		Long: `Merge the sandbox's changes into the source: all of them, or none. Edits made in
the source meanwhile are kept. On a conflict nothing is changed and the exit
status is 3. The sandbox lives on, and "snapfs undo N" takes a commit back.

With --branch the work lands as a git branch of the source's repository, and your
files, HEAD and index stay as they are. Repeating it adds to the branch.`,
		Example: `  snapfs commit --dry-run
  snapfs commit src go.mod
  snapfs commit -p
  snapfs commit --branch tax -m "Add the tax"`,
		Args: arguments(0, many),
	}
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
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
		return callAndPrint(ctx, c, api.CallCommit, req, func(p *render.Printer, o api.Outcome) { p.Committed(sandbox.Source, o, req.DryRun) })
	})
	cmd.Flags().BoolVarP(&req.DryRun, "dry-run", "n", false, "say what would change, and change nothing")
	cmd.Flags().BoolVar(&req.Force, "force", false, "let the sandbox win conflicts")
	cmd.Flags().StringVarP(&branch, "branch", "b", "", "land the work as the git branch `NAME`, and leave the source's checkout alone")
	cmd.Flags().StringVarP(&message, "message", "m", "", "with --branch, the `TEXT` of the git commit; by default it comes from the steps")
	hunks.add(cmd, "land")
	return cmd
}
