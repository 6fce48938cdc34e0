package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

func logCommand(c *cli) *cobra.Command {
	var limit uint
	var turns bool
	cmd := &cobra.Command{
		Use:   "log [PATH]...",
		Short: "Show the history, or the checkpoints that changed PATH",
		Long: `Show the history, newest first, or the checkpoints that changed PATH. Each line
counts what was added (+), modified (~), renamed (>) and deleted (-).

On a terminal, an agent's steps are grouped by the prompt that they answer.
JSON lists the oldest first.`,
		Example: `  snapfs log -n 10
  snapfs log --turns
  snapfs log src/cart.go`,
		Args: arguments(0, many),
		RunE: c.action(func(ctx context.Context, args []string) error {
			req := api.LogRequest{Target: c.target, Paths: rawtext.List(args), Limit: int(limit), Summaries: !c.json}
			if turns {
				return c.logTurns(ctx, req)
			}
			history, err := client.Do(ctx, c.client, api.CallLog, req)
			if err != nil {
				return err
			}
			return c.page(func(s term.Stream) error {
				return c.printTo(s, list(history), func(p *render.Printer) { p.Log(history) })
			})
		}),
	}
	cmd.Flags().UintVarP(&limit, "max-count", "n", 0, "show only the newest `N`")
	cmd.Flags().BoolVar(&turns, "turns", false, "show one entry for each prompt that an agent answered with tool calls")
	return cmd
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
