package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

func rollbackCommand(c *cli) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "rollback",
		Short:   "Drop all that is uncommitted",
		Long:    `Drop all that is uncommitted: the same as "snapfs restore base". It stays in the history.`,
		Example: "  snapfs rollback",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			return c.restore(ctx, api.RestoreRequest{Rev: "base", Force: force})
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, forceRestoreUsage)
	return cmd
}
