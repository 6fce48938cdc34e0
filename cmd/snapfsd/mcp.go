package main

import (
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/agent/hooks"
	"github.com/snapfs-go/snapfs/internal/agent/mcpserver"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

func mcpCommand() *cobra.Command {
	var opts hooks.Options
	cmd := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve MCP on the standard streams, for \"snapfs mcp\"",
		Example: "  snapfsd mcp --sandbox shop",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if opts.Client.Store, err = client.FindStore(opts.Client.Store); err != nil {
				return err
			}
			locating, err := opts.Locating()
			if err != nil {
				return err
			}
			if opts.Sandbox != "" {
				locating.Cwd = "/" // a name that is given wins
			}
			// A directory that is held would outlive its sandbox's unmount.
			if err := os.Chdir("/"); err != nil {
				return err
			}
			return mcpserver.New(opts.Client, locating).Run(cmd.Context(), &mcp.StdioTransport{})
		},
	}
	cmd.Flags().StringVar(&opts.Client.Store, "store", "", "the store's `DIR`")
	cmd.Flags().StringVar(&opts.Sandbox, "sandbox", "", "the sandbox's `NAME` (default: where the agent works)")
	cmd.Flags().StringVar(&opts.Config, "config", "", "the `FILE` of settings")
	return cmd
}
