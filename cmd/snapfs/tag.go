package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

func tagCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "tag NAME [REV]",
		Short: "Tag a checkpoint that exists, by default the newest",
		Long: `Tag a checkpoint that exists, by default the newest. A tag never moves, and keeps
its checkpoint from "gc --older-than". Unlike one from "checkpoint --tag", it is
not pushed.`,
		Example: "  snapfs tag green 12",
		Args:    arguments(1, 2),
		RunE: c.action(func(ctx context.Context, args []string) error {
			tagged, err := client.Do(ctx, c.client, api.CallTag, api.TagRequest{Target: c.target, Name: args[0], Rev: optional(args, 1)})
			if err != nil {
				return err
			}
			c.hint("Tagged checkpoint %d as %s.", tagged.Number, args[0])
			return c.print(tagged, nil)
		}),
	}
}
