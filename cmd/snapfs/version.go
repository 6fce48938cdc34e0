package main

import (
	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/version"
)

func versionCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  snapfs version",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return c.print(map[string]string{"version": version.String()}, func(p *render.Printer) { p.Line("snapfs " + version.String()) })
		},
	}
}
