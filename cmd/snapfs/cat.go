package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

func catCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "cat [REV:]PATH",
		Short:   "Print one file, as it is or as it was",
		Example: "  snapfs cat 3:src/cart.go",
		Args:    arguments(1, 1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			if err := c.refuseJSON("cat prints the file's own bytes"); err != nil {
				return err
			}
			_, err := client.Download(ctx, c.client, api.CallRead, api.FileRequest{Target: c.target, Path: api.Text(args[0]), Qualified: true}, c.out)
			return err
		}),
	}
}
