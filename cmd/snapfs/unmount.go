package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

func unmountCommand(c *cli) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:        "unmount",
		SuggestFor: []string{"umount"},
		Short:      "Save the sandbox and unmount it; nothing is discarded",
		Example:    "  snapfs unmount -s shop",
		Args:       arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			sandbox, err := client.Do(ctx, c.client, api.CallUnmount, api.UnmountRequest{Target: c.target, Force: force})
			if err != nil {
				return err
			}
			c.hint(`Unmounted. To bring it back: "snapfs mount -s %s"`, phrase.Quote(sandbox.Name))
			return c.print(sandbox, nil)
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "unmount even under a command that runs with --no-step")
	return cmd
}
