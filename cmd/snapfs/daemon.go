package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/version"
)

func daemonCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "daemon status|stop|run",
		Short:   "See, stop or run the process that owns the store",
		Long:    "The daemon owns the store and its mounts. It starts when a command needs it, and\nleaves when nothing is mounted.",
		Example: "  snapfs daemon status",
		Args:    arguments(0, 0),
		RunE:    func(*cobra.Command, []string) error { return usagef("name one of status, stop and run") },
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "status",
		Short:   "Show the daemon, without starting one; exit 1 if none runs",
		Example: "  snapfs daemon status --json",
		Args:    arguments(0, 0),
		RunE:    c.action(c.daemonStatus),
	}, &cobra.Command{
		Use:     "stop",
		Short:   "Save and unmount everything, and return when the daemon has gone",
		Example: "  snapfs daemon stop",
		Args:    arguments(0, 0),
		RunE:    c.action(c.daemonStop),
	}, &cobra.Command{
		Use:     "run",
		Short:   "Be the daemon, in the foreground, for a service manager",
		Example: "  snapfs daemon run --store /var/lib/snapfs",
		Args:    arguments(0, 0),
		RunE: c.action(func(context.Context, []string) error {
			return client.ExecCompanion(client.DaemonProgram, "serve", "--store", c.client.Store)
		}),
	})
	return cmd
}

func (c *cli) daemonStatus(ctx context.Context, _ []string) error {
	c.client.NoStart = true
	owner, err := client.Do(ctx, c.client, api.CallOwner, api.Empty{})
	if err != nil {
		return err
	}
	if owner.Version != version.String() && !owner.Linked {
		c.hint(`This snapfs is version %s. After "snapfs daemon stop", the next daemon will be too.`, version.String())
	}
	return c.print(owner, func(p *render.Printer) { p.Owner(owner) })
}

func (c *cli) daemonStop(ctx context.Context, _ []string) error {
	owner, err := client.Stop(ctx, c.client)
	if errors.Is(err, client.ErrNoOwner) {
		c.hint("No daemon was running.")
		return c.print(api.Empty{}, nil)
	} else if err != nil {
		return err
	}
	return c.print(owner, nil)
}
