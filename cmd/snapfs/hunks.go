package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/hunkpick"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

// hunkFlags are how commit and rollback are told of hunks.
type hunkFlags struct {
	ids []string
	ask bool
}

// add adds the flags to a command that does verb to hunks.
func (h *hunkFlags) add(cmd *cobra.Command, verb string) {
	cmd.Flags().StringArrayVar(&h.ids, "hunk", nil, verb+` just the hunk with this `+"`ID`"+`, from "snapfs diff --hunks" (repeatable)`)
	cmd.Flags().BoolVarP(&h.ask, "patch", "p", false, "ask hunk by hunk, at the given paths if there are any")
}

// choose returns the hunks and the whole paths that the command is about. With -p
// it asks, with verb in each question, and paths only limit what it asks about. If
// nothing is chosen it says so, and ends the command.
func (h *hunkFlags) choose(ctx context.Context, c *cli, target api.Target, verb string, paths []string) (ids []string, whole []api.Text, err error) {
	if !h.ask {
		return h.ids, rawtext.List(paths), nil
	}
	if len(h.ids) > 0 {
		return nil, nil, usagef("-p asks for the hunks, so it does not go with --hunk")
	}
	if err := c.refuseJSON("-p asks a person; a program uses --hunk"); err != nil {
		return nil, nil, err
	}
	listing := api.Listing{Paths: rawtext.List(paths), Fold: true, Hunks: true}
	diff, err := client.Do(ctx, c.client, api.CallDiff, api.DiffRequest{Target: target, Listing: listing, ForPeople: true})
	if err != nil {
		return nil, nil, err
	}
	if ids, err = hunkpick.Ask(os.Stdin, c.out, verb, diff.Changes); err != nil {
		return nil, nil, err
	}
	p := render.New(c.out)
	p.NotAsked(diff.Folds)
	if len(ids) == 0 {
		p.Line("No hunk was chosen, and nothing was changed.")
	}
	if err := p.Flush(); err != nil || len(ids) > 0 {
		return ids, nil, err
	}
	return nil, nil, exitStatus(0)
}
