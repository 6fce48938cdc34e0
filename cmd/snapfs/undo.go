package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func undoCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "undo [N]",
		Short: "Reverse one checkpoint's changes, and keep all later work",
		Long: `Reverse the changes of checkpoint N alone, and keep all later work. The default
is the last step that changed something. For a commit, it reverses them in the source.

If later work conflicts, nothing is changed and the exit status is 3.`,
		Example: `  snapfs undo
  snapfs undo 12`,
		Args: arguments(0, 1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			return callAndPrint(ctx, c, api.CallUndo, api.UndoRequest{Target: c.target, Rev: optional(args, 0)}, (*render.Printer).Undone)
		}),
	}
}
