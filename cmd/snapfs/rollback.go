package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

func rollbackCommand(c *cli) *cobra.Command {
	var force bool
	var hunks hunkFlags
	cmd := &cobra.Command{
		Use:   "rollback [-p [PATH]...]",
		Short: "Drop all that is uncommitted, or some hunks of it",
		Long: `Drop all that is uncommitted: the same as "snapfs restore base". With --hunk or -p,
drop only some hunks. What is dropped stays in the history.`,
		Example: `  snapfs rollback
  snapfs rollback -p src
  snapfs rollback --hunk 3fa1c07be254`,
		Args: func(cmd *cobra.Command, args []string) error {
			if hunks.ask {
				return arguments(0, many)(cmd, args)
			}
			return arguments(0, 0)(cmd, args)
		},
		RunE: c.action(func(ctx context.Context, args []string) error {
			ids, _, err := hunks.choose(ctx, c, c.target, "Drop", args)
			if err != nil {
				return err
			}
			return c.restore(ctx, api.RestoreRequest{Rev: "base", Hunks: ids, Force: force})
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, forceRestoreUsage)
	hunks.add(cmd, "drop")
	return cmd
}
