package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

func diffCommand(c *cli) *cobra.Command {
	var f format
	var turn, against string
	cmd := &cobra.Command{
		Use:   "diff [REV [REV]] [-- PATH...]",
		Short: "Show what is uncommitted, or what differs between two states",
		Long: `Compare the base (or the first REV) with the present state (or the second), as a
patch that "git apply" takes.

Git's directories and ignored paths are folded into a counted line each.
--all, --name-only, --name-status and --json list every path.`,
		Example: `  snapfs diff --stat
  snapfs diff 3 5 -- src
  snapfs diff --turn last
  snapfs diff --hunks --glob '*.go'
  snapfs diff --against second
  snapfs diff > work.patch`,
		Args: arguments(0, many),
	}
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		if err := refuseEmptyFlags(cmd, "turn", "against"); err != nil {
			return err
		}
		revs := args
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			revs = args[:dash]
		}
		if len(revs) > 2 {
			return usagef("diff takes two revisions at most; paths go after --")
		}
		listing, err := f.listing(args[len(revs):], c.json)
		if err != nil {
			return err
		}
		req := api.DiffRequest{Target: c.target, Listing: listing, From: optional(revs, 0), To: optional(revs, 1), Turn: turn, Against: against}
		err = c.page(func(s term.Stream) error {
			if f.isPatch(c.json) {
				return c.printPatch(ctx, render.New(s), req)
			}
			diff, err := client.Do(ctx, c.client, api.CallDiff, req)
			if err != nil {
				return err
			}
			return c.printTo(s, list(diff.Changes), func(p *render.Printer) { f.printList(p, diff) })
		})
		refusedRev := errors.Is(err, api.ErrNotFound) || errors.Is(err, api.ErrInvalid) && turn+against != ""
		if refusedRev && len(revs) > 0 {
			if _, statErr := os.Lstat(revs[len(revs)-1]); statErr == nil {
				return fmt.Errorf("%w\nA path goes after two dashes: snapfs diff -- %s", err, phrase.Quote(revs[len(revs)-1]))
			}
		}
		return err
	})
	f.addFlags(cmd)
	f.addHunksFlag(cmd)
	cmd.Flags().StringVar(&against, "against", "", "compare the present state of the sandbox `NAME` with this one's")
	_ = cmd.RegisterFlagCompletionFunc("against", c.asking(c.sandboxNames)) // the flag exists
	cmd.Flags().StringVar(&turn, "turn", "", "show what an agent changed in turn `N`, which may be \"last\"")
	return cmd
}
