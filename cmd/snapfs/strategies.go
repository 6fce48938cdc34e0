package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func strategiesCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "strategies",
		Short:   "List the ways to make a sandbox, and which work here",
		Example: "  snapfs strategies --json | jq -r '.[] | select(.available).name'",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			caller, err := client.FindCaller(c.configFlag)
			if err != nil {
				return err
			}
			return callAndPrint(ctx, c, api.CallStrategies, caller, (*render.Printer).Strategies)
		}),
	}
}
