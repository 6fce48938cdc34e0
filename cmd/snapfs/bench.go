package main

import (
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/benchflags"
)

func benchCommand(c *cli) *cobra.Command {
	cmd := benchflags.Command(new(benchflags.Flags))
	cmd.Args = arguments(0, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		return client.ExecCompanion(client.DaemonProgram, slices.Insert(benchflags.Arguments(cmd, args), 1, "--program="+self, "--json="+strconv.FormatBool(c.json))...)
	}
	return cmd
}
