package main

import (
	"context"
	"errors"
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
		Use:   "show [REV] [-- PATH...]",
		Short: "Show one checkpoint, by default the newest, and its changes",
		Example: `  snapfs show
  snapfs show 7 -- src
  snapfs show green --stat`,
		Args: arguments(0, many),
	}
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		rev, paths := optional(args, 0), args[min(1, len(args)):]
		// Scripts write "show -- REV" too, so what follows the dashes is a path only if it is no revision.
		if len(args) > 0 && cmd.ArgsLenAtDash() == 0 && !c.isRevision(ctx, rev) {
			rev, paths = "", args
		}
		listing, err := f.listing(paths, c.json)
		if err != nil {
			return err
		}
		listCtx, req := ctx, api.ShowRequest{Target: c.target, Listing: listing, Rev: rev}
		if f.isPatch(c.json) {
			listCtx, req.Hunks = notify.Silenced(ctx), false // the patch brings the same notes, and the hunks
		}
		shown, err := client.Do(listCtx, c.client, api.CallShow, req)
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
				if !f.names() {
					p.Checkpoint(shown.Checkpoint)
				}
				f.printList(p, shown.Diff)
			})
		})
	})
	f.addFlags(cmd)
	f.addHunksFlag(cmd)
	return cmd
}

// isRevision reports whether word may name a checkpoint. The call that follows
// reports any other failure.
func (c *cli) isRevision(ctx context.Context, word string) bool {
	_, err := client.Do(notify.Silenced(ctx), c.client, api.CallDiff, api.DiffRequest{Target: c.target, From: word, To: word})
	return !errors.Is(err, api.ErrNotFound)
}
