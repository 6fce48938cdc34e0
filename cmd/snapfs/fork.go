package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

func forkCommand(c *cli) *cobra.Command {
	var req api.ForkRequest
	cmd := &cobra.Command{
		Use:   "fork NAME [DIR]",
		Short: "Make a new sandbox from this one, and print its path",
		Example: `  snapfs fork second-try
  snapfs fork older /tmp/older --at 3`,
		Args: arguments(1, 2),
		RunE: c.action(func(ctx context.Context, args []string) (err error) {
			req.Target, req.Name = c.target, args[0]
			if req.Dir, err = optionalDir(args, 1); err != nil {
				return err
			}
			return c.printMounted(client.Do(ctx, c.client, api.CallFork, req))
		}),
	}
	cmd.Flags().StringVar(&req.At, "at", "", "start from `REV` rather than the present state")
	return cmd
}
