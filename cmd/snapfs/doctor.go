package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/version"
)

func doctorCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine lacks, and how to mend it",
		Long: `Check this machine and the store, and print the fix for each thing that is wrong.
It starts no daemon and no container, and changes nothing.

The exit status is 1 if a check fails. A warning is about something that only some
uses need.`,
		Example: `  snapfs doctor
  snapfs doctor --json`,
		Args: arguments(0, 0),
		RunE: c.action(func(context.Context, []string) error {
			return client.ExecCompanion(client.DaemonProgram, "doctor", "--store", c.client.Store, "--client", version.String(), "--json="+strconv.FormatBool(c.json))
		}),
	}
}
