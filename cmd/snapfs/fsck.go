package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func fsckCommand(c *cli) *cobra.Command {
	var req api.CheckRequest
	cmd := &cobra.Command{
		Use:     "fsck",
		Short:   "Check the store, and exit 1 if it is damaged",
		Example: "  snapfs fsck --read-data",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			checked, err := client.Do(ctx, c.client, api.CallCheck, req)
			if err != nil {
				return err
			}
			checked.Problems = list(checked.Problems)
			if err := c.print(checked, func(p *render.Printer) { p.Checked(checked) }); err != nil || len(checked.Problems) == 0 {
				return err
			}
			if req.Repair {
				return api.Errorf(api.ErrDamaged, "the store has damage that could not be repaired")
			}
			return api.Errorf(api.ErrDamaged, "the store is damaged; \"snapfs fsck --repair\" mends what it can")
		}),
	}
	cmd.Flags().BoolVar(&req.ReadData, "read-data", false, "read and verify the content of every file too")
	cmd.Flags().BoolVar(&req.Repair, "repair", false, "rebuild indexes, and take lost blocks from the source where it still has them")
	return cmd
}
