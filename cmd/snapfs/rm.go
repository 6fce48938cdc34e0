package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

func rmCommand(c *cli) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:        "rm",
		SuggestFor: []string{"remove", "delete"},
		Short:      "Remove the sandbox and its history",
		Long: `Remove the sandbox and its history. The source is not touched.

Without --force it refuses while there are uncommitted changes. New ignored
files and a refreshed git index do not count.`,
		Example: "  snapfs rm -s second-try --force",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			sandbox, err := client.Do(ctx, c.client, api.CallRemove, api.RemoveRequest{Target: c.target, Force: force})
			if err != nil {
				return err
			}
			c.hint("Removed the sandbox %s.", phrase.Quote(sandbox.Name))
			return c.print(sandbox, nil)
		}),
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "discard uncommitted changes")
	return cmd
}
