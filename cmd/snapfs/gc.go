package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func gcCommand(c *cli) *cobra.Command {
	var req api.CollectRequest
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Free the data that no sandbox needs, and compress the rest",
		Example: `  snapfs gc
  snapfs gc --older-than 30d
  snapfs gc --upgrade`,
		Args: arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			return callAndPrint(ctx, c, api.CallCollect, req, (*render.Printer).Collected)
		}),
	}
	durationFlag(cmd, "older-than", "also give up the file contents of untagged checkpoints older than `DURATION`",
		func(age time.Duration) { req.OlderThanMS = new(age.Milliseconds()) })
	cmd.Flags().BoolVar(&req.Upgrade, "upgrade", false, "first move the store to the newest format, which older releases refuse")
	return cmd
}
