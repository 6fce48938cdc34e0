package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func envCommand(c *cli) *cobra.Command {
	var req api.EnvironmentRequest
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Show where a command would run, and why",
		Long: `Show where "snapfs run" would run a command, and start nothing. The first of
these levels that applies decides:

  0  the command's own --in
  1  the sandbox's setting (mount --in) with priority override
  2  the project's (.snapfs.toml) with priority override
  3  the nearest devcontainer at or above the working directory
  4  the sandbox's setting with priority fallback
  5  the project's with priority fallback
  6  the host`,
		Example: "  snapfs env\n  snapfs env --in devcontainer --json",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) (err error) {
			req.Target = c.target
			return callAndPrint(ctx, c, api.CallEnvironment, req, func(p *render.Printer, env api.Environment) {
				name := env.Environment
				if env.State != "" {
					name += fmt.Sprintf(" (%s, %s)", phrase.Quote(string(env.Config)), env.State)
				}
				p.Line(fmt.Sprintf("%s  level %d: %s", name, env.Level, env.Reason))
			})
		}),
	}
	cmd.Flags().StringVar(&req.In, "in", "", "the `ENV` that the command would ask for")
	return cmd
}
