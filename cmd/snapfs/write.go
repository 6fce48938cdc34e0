package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

func writeCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "write PATH",
		Short:   "Write standard input to one file of the sandbox",
		Example: "  echo 'DEBUG=1' | snapfs write -s shop .env",
		Args:    arguments(1, 1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			change, err := client.Write(ctx, c.client, api.FileRequest{Target: c.target, Path: api.Text(args[0])}, os.Stdin)
			if err != nil {
				return err
			}
			c.noteStaleWriters(ctx)
			return c.print(change, nil)
		}),
	}
}
