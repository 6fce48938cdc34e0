package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func takeCommand(c *cli) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "take NAME [PATH]...",
		Short: "Merge another sandbox's changes into this one",
		Long: `Merge the uncommitted changes of the sandbox NAME into this one, whole or at some
paths, as one step that "snapfs undo" takes back. On a conflict nothing is changed
and the exit status is 3. Git's commits and index are not taken.`,
		Example: `  snapfs diff --against second --stat
  snapfs take second src/cart_test.go`,
		Args: arguments(1, many),
		RunE: c.action(func(ctx context.Context, args []string) error {
			req := api.TakeRequest{Target: c.target, From: args[0], Paths: rawtext.List(args[1:]), Force: force}
			return callAndPrint(ctx, c, api.CallTake, req, func(p *render.Printer, o api.Outcome) { p.Taken(req.From, o) })
		}),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return c.asking(c.sandboxNames)(cmd, args, prefix)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "let the other sandbox win conflicts")
	return cmd
}
