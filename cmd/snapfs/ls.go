package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func lsCommand(c *cli) *cobra.Command {
	var here bool
	cmd := &cobra.Command{
		Use:        "ls [URL]",
		SuggestFor: []string{"list"},
		Short:      "List all sandboxes, this project's, or those on a remote",
		Example:    "  snapfs ls --here\n  snapfs ls --json | jq -r '.[].name'\n  snapfs ls s3://team-sandboxes/shop",
		Args:       arguments(0, 1),
	}
	findRemote := remoteFlags(cmd)
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		switch {
		case here && len(args) > 0:
			return usagef("--here does not go with a URL")
		case len(args) == 0 && cmd.Flags().Changed("key-file"):
			return usagef("--key-file goes with a URL")
		case here:
			return c.listProject(ctx)
		case len(args) > 0:
			from, err := findRemote(args[0])
			if err != nil {
				return err
			}
			return c.listRemote(ctx, from)
		}
		all, err := client.Do(ctx, c.client, api.CallList, api.Empty{})
		if err != nil {
			return err
		}
		if len(all) == 0 {
			c.hint(`There is no sandbox yet. In a project, "snapfs run" or "snapfs mount ." makes one.`)
		}
		return c.print(list(all), func(p *render.Printer) { p.Sandboxes(all) })
	})
	cmd.Flags().BoolVar(&here, "here", false, "compare this project's sandboxes: their changes, last steps and overlaps")
	return cmd
}

func (c *cli) listProject(ctx context.Context) error {
	all, err := client.Do(ctx, c.client, api.CallProject, c.target)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		c.hint(`This project has no sandbox yet. "snapfs run" or "snapfs mount ." makes one.`)
	}
	return c.print(list(all), func(p *render.Printer) { p.Project(all) })
}

func (c *cli) listRemote(ctx context.Context, from api.Remote) error {
	all, err := interruptible(ctx, c, api.CallListRemote, from)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		c.hint("Nothing has been pushed there.")
	}
	return c.print(list(all), func(p *render.Printer) { p.RemoteSandboxes(all) })
}
