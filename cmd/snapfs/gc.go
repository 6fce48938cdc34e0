package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func gcCommand(c *cli) *cobra.Command {
	var req api.CollectRequest
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Free the data that no sandbox needs",
		Example: `  snapfs gc
  snapfs gc --older-than 30d`,
		Args: arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			collected, err := client.Do(ctx, c.client, api.CallCollect, req)
			if err != nil {
				return err
			}
			return c.print(collected, func(p *render.Printer) { p.Collected(collected) })
		}),
	}
	durationFlag(cmd, "older-than", "also give up the file contents of untagged checkpoints older than `DURATION`",
		func(age time.Duration) { req.OlderThanMS = new(age.Milliseconds()) })
	return cmd
}
