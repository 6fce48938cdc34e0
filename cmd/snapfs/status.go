package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func statusCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show the sandbox's state and what is uncommitted",
		Example: "  snapfs status -s shop",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			status, err := client.Do(ctx, c.client, api.CallStatus, c.target)
			if err != nil {
				return err
			}
			defer c.noteStranded(status.Sandbox)
			return c.print(status, func(p *render.Printer) { p.Status(status) })
		}),
	}
}
