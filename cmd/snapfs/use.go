package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func useCommand(c *cli) *cobra.Command {
	var req api.UseRequest
	cmd := &cobra.Command{
		Use:        "use [NAME]",
		SuggestFor: []string{"switch"},
		Short:      "Choose which of the project's sandboxes commands mean",
		Long: `Make NAME the current sandbox of its project, or without NAME print which is.

Commands in the project then mean that one, where they would otherwise have several
to choose from. -s, $SNAPFS_SANDBOX and a sandbox's own directory still come first.
Hooks and MCP never go by it.`,
		Example: "  snapfs use second-try\n  snapfs use --clear",
		Args:    arguments(0, 1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			req.Target, req.Name = c.target, optional(args, 0)
			if req.Name == "" && !req.Clear && c.sandboxFlag != "" {
				return usagef("use takes the sandbox's name as its argument, and not with -s")
			}
			current, err := client.Do(ctx, c.client, api.CallUse, req)
			switch {
			case err != nil:
				return err
			case current == nil:
				c.hint("This project has no current sandbox.")
			case req.Name == "":
				return c.print(current, func(p *render.Printer) { p.Line(current.Name) })
			case c.target.Sandbox != "" && c.target.Sandbox != current.Name && c.target.Sandbox != current.ID:
				c.console.Note("warning: -s and $SNAPFS_SANDBOX come first, and here they choose " + phrase.Quote(c.target.Sandbox))
			default:
				c.hint("The current sandbox of %s is %s.", phrase.Quote(string(current.Source)), current.Name)
			}
			return c.print(current, nil)
		}),
	}
	cmd.ValidArgsFunction = c.asking(c.sandboxNames)
	cmd.Flags().BoolVar(&req.Clear, "clear", false, "have no current sandbox")
	return cmd
}
