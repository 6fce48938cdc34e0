package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

func mcpCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let an agent checkpoint, diff, restore, undo and fork, over MCP",
		Long: `Serve the Model Context Protocol on standard input and output. The agent gets the
tools checkpoint, list, diff, restore, undo, fork, blame, bisect and comments, for
the sandbox that it works in and the forks that it makes. Committing stays with you.`,
		Example: `  claude mcp add snapfs -- snapfs mcp
  snapfs mcp -s shop`,
		Args: arguments(0, 0),
		RunE: c.action(func(context.Context, []string) error {
			return client.ExecCompanion(client.DaemonProgram, "mcp", "--store", c.client.Store, "--sandbox", c.sandboxFlag, "--config", c.configFlag)
		}),
	}
}
