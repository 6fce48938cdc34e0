package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func undoCommand(c *cli) *cobra.Command {
	var turn string
	cmd := &cobra.Command{
		Use:   "undo [N]",
		Short: "Reverse one checkpoint's changes, and keep all later work",
		Long: `Reverse the changes of checkpoint N alone, and keep all later work. The default
is the last step that changed something. For a commit, it reverses them in the source.
With --turn, it reverses all that an agent did in answer to one prompt.

If later work conflicts, nothing is changed and the exit status is 3.`,
		Example: `  snapfs undo
  snapfs undo 12
  snapfs undo --turn last`,
		Args: arguments(0, 1),
	}
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		if err := refuseEmptyFlags(cmd, "turn"); err != nil {
			return err
		}
		req := api.UndoRequest{Target: c.target, Rev: optional(args, 0), Turn: turn}
		return callAndPrint(ctx, c, api.CallUndo, req, (*render.Printer).Undone)
	})
	cmd.Flags().StringVar(&turn, "turn", "", "take back all of turn `N`, which may be \"last\"")
	return cmd
}
