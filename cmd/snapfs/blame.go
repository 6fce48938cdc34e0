package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

func blameCommand(c *cli) *cobra.Command {
	req := api.BlameRequest{Qualified: true}
	cmd := &cobra.Command{
		Use:   "blame [REV:]PATH",
		Short: "Show the checkpoint that last changed each line of a file",
		Long: `Show each line of a file beside the checkpoint that last changed it, following the
file through renames. 0 marks a line from the start, and - an edit that no
checkpoint holds yet.`,
		Example: `  snapfs blame src/cart.go
  snapfs blame 12:src/cart.go`,
		Args: arguments(1, 1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			req.Target, req.Path = c.target, api.Text(args[0])
			blame, err := client.Do(ctx, c.client, api.CallBlame, req)
			if err != nil {
				return err
			}
			return c.page(func(s term.Stream) error {
				return c.printTo(s, blame.Lines, func(p *render.Printer) { p.Blame(blame) })
			})
		}),
	}
	cmd.Flags().StringVar(&req.Rev, "at", "", "the file as it was at `REV`")
	return cmd
}
