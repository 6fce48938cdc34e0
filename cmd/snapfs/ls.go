package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func lsCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:        "ls [URL]",
		SuggestFor: []string{"list"},
		Short:      "List all sandboxes, or those on a remote",
		Example:    "  snapfs ls --json | jq -r '.[].name'\n  snapfs ls s3://team-sandboxes/shop",
		Args:       arguments(0, 1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				return c.listRemote(ctx, args[0])
			}
			all, err := client.Do(ctx, c.client, api.CallList, api.Empty{})
			if err != nil {
				return err
			}
			if len(all) == 0 {
				c.hint(`There is no sandbox yet. In a project, "snapfs run" or "snapfs mount ." makes one.`)
			}
			return c.print(list(all), func(p *render.Printer) { p.Sandboxes(all) })
		}),
	}
}

func (c *cli) listRemote(ctx context.Context, url string) error {
	from, err := client.FindRemote(url, nil)
	if err != nil {
		return err
	}
	all, err := interruptible(ctx, c, api.CallListRemote, from)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		c.hint("Nothing has been pushed there.")
	}
	return c.print(list(all), func(p *render.Printer) { p.RemoteSandboxes(all) })
}
