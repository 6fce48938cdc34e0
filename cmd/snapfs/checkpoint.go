package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func checkpointCommand(c *cli) *cobra.Command {
	var req api.CheckpointRequest
	cmd := &cobra.Command{
		Use:     "checkpoint",
		Short:   "Save the present state durably, and print its number",
		Example: `  snapfs checkpoint -m "tests pass" --tag green`,
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			req.Target = c.target
			return callAndPrint(ctx, c, api.CallCheckpoint, req, func(p *render.Printer, saved api.Checkpoint) { p.Line(strconv.Itoa(saved.Number)) })
		}),
	}
	cmd.Flags().StringVarP(&req.Message, "message", "m", "", "`TEXT` for the log")
	cmd.Flags().StringArrayVar(&req.Tags, "tag", nil, "a `TAG` to use in place of the number (repeatable)")
	return cmd
}
