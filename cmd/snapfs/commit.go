package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func commitCommand(c *cli) *cobra.Command {
	var req api.CommitRequest
	cmd := &cobra.Command{
		Use:   "commit [PATH]...",
		Short: "Merge the sandbox's changes into the source",
		Long: `Merge the sandbox's changes into the source: all of them, or none. Edits made in
the source meanwhile are kept. On a conflict nothing is changed and the exit
status is 3. The sandbox lives on, and "snapfs undo N" takes a commit back.`,
		Example: `  snapfs commit --dry-run
  snapfs commit src go.mod`,
		Args: arguments(0, many),
		RunE: c.action(func(ctx context.Context, args []string) error {
			sandbox, err := client.Do(ctx, c.client, api.CallLocate, c.target)
			if err != nil {
				return err
			}
			req.Target, req.Paths = api.Target{Sandbox: sandbox.Name, Cwd: c.target.Cwd}, rawtext.List(args)
			return callAndPrint(ctx, c, api.CallCommit, req, func(p *render.Printer, o api.Outcome) { p.Committed(sandbox.Source, o, req.DryRun) })
		}),
	}
	cmd.Flags().BoolVarP(&req.DryRun, "dry-run", "n", false, "say what would change, and change nothing")
	cmd.Flags().BoolVar(&req.Force, "force", false, "let the sandbox win conflicts")
	return cmd
}
