package main

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

func logCommand(c *cli) *cobra.Command {
	var limit uint
	var turns, patch bool
	var f format
	cmd := &cobra.Command{
		Use:   "log [PATH]...",
		Short: "Show the history, or the checkpoints that changed PATH",
		Long: `Show the history, newest first, or the checkpoints that changed PATH. Each line
counts what was added (+), modified (~), renamed (>) and deleted (-).

On a terminal, an agent's steps are grouped by the prompt that they answer.
JSON lists the oldest first.`,
		Example: `  snapfs log -n 10
  snapfs log --turns
  snapfs log -p src/cart.go
  snapfs log --glob '*_test.go'`,
		Args: arguments(0, many),
		RunE: c.action(func(ctx context.Context, args []string) error {
			withChanges := patch || f.context != nil || f.stat || f.names()
			if withChanges && (turns || c.json) {
				return usagef(`the changes of each entry go with neither --turns nor --json; "snapfs diff --turn N" and "snapfs show N --json" have them`)
			}
			listing, err := f.listing(args, c.json)
			if err != nil {
				return err
			}
			req := api.LogRequest{Target: c.target, Paths: listing.Paths, Globs: listing.Globs, Limit: int(limit), Summaries: !c.json && !withChanges}
			if turns {
				return c.logTurns(ctx, req)
			}
			history, err := client.Do(ctx, c.client, api.CallLog, req)
			if err != nil {
				return err
			}
			return c.page(func(s term.Stream) error {
				if withChanges {
					return c.logChanges(ctx, render.New(s), history, f, listing)
				}
				return c.printTo(s, list(history), func(p *render.Printer) { p.Log(history) })
			})
		}),
	}
	cmd.Flags().UintVarP(&limit, "max-count", "n", 0, "show only the newest `N`")
	cmd.Flags().BoolVar(&turns, "turns", false, "show one entry for each prompt that an agent answered with tool calls")
	cmd.Flags().BoolVarP(&patch, "patch", "p", false, "show each checkpoint with its changes, as \"snapfs show\" does")
	f.addFlags(cmd)
	return cmd
}

// logChanges prints checkpoints, given oldest first, with the newest on top and each with its changes.
func (c *cli) logChanges(ctx context.Context, p *render.Printer, history []api.Checkpoint, f format, listing api.Listing) error {
	if len(listing.Paths) > 0 {
		ctx = notify.Silenced(ctx) // Each checkpoint from before one of the paths was made would say so.
	}
	for i, checkpoint := range slices.Backward(history) {
		p.Checkpoint(checkpoint)
		err := c.printChanges(ctx, p, f, api.DiffRequest{Target: c.target, Listing: listing, Of: strconv.Itoa(checkpoint.Number)})
		if errors.Is(err, api.ErrLost) {
			p.Line("The contents of its changes were given up.")
		} else if err != nil {
			return err
		}
		if i > 0 {
			p.Line("")
		}
		if err := p.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (c *cli) printChanges(ctx context.Context, p *render.Printer, f format, req api.DiffRequest) error {
	if f.isPatch(c.json) {
		return c.printPatch(ctx, p, req)
	}
	diff, err := client.Do(ctx, c.client, api.CallDiff, req)
	if err != nil {
		return err
	}
	f.printList(p, diff)
	return nil
}

func (c *cli) logTurns(ctx context.Context, req api.LogRequest) error {
	turns, err := client.Do(ctx, c.client, api.CallTurns, req)
	if err != nil {
		return err
	}
	if len(turns) == 0 && len(req.Paths) == 0 {
		c.hint(`There are no turns. They are recorded under "snapfs agent", or after "snapfs hook install".`)
	}
	return c.page(func(s term.Stream) error {
		return c.printTo(s, list(turns), func(p *render.Printer) { p.Turns(turns) })
	})
}
