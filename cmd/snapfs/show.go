package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

func showCommand(c *cli) *cobra.Command {
	var f format
	cmd := &cobra.Command{
		Use:   "show REV [-- PATH...]",
		Short: "Show one checkpoint and its changes",
		Example: `  snapfs show 7
  snapfs show green --stat`,
		Args: arguments(1, many),
		RunE: c.action(func(ctx context.Context, args []string) error {
			listing, err := f.listing(args[1:], c.json)
			if err != nil {
				return err
			}
			listCtx := ctx
			if f.isPatch(c.json) {
				listCtx = notify.Silenced(ctx) // the patch brings the same notes
			}
			shown, err := client.Do(listCtx, c.client, api.CallShow, api.ShowRequest{Target: c.target, Listing: listing, Rev: args[0]})
			if err != nil {
				return err
			}
			shown.Changes = list(shown.Changes)
			return c.page(func(s term.Stream) error {
				if f.isPatch(c.json) {
					p := render.New(s)
					p.Checkpoint(shown.Checkpoint)
					return c.printPatch(ctx, p, api.DiffRequest{Target: c.target, Listing: listing, Of: strconv.Itoa(shown.Number)})
				}
				return c.printTo(s, shown, func(p *render.Printer) {
					if !f.nameStatus {
						p.Checkpoint(shown.Checkpoint)
					}
					f.printList(p, shown.Diff)
				})
			})
		}),
	}
	f.addFlags(cmd)
	return cmd
}
