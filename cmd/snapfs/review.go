package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

func reviewCommand(c *cli) *cobra.Command {
	var noOpen bool
	var port uint16
	cmd := &cobra.Command{
		Use:   "review",
		Short: "Follow an agent's work in the browser, and keep what is good",
		Long: `Serve the review page of this project until interrupted, print its address and open
the browser. The page has the timeline and every diff, and there you keep or drop
hunks, undo steps, comment for the agent and commit. It listens on this machine
only, and its address holds a secret.`,
		Example: `  snapfs review
  snapfs review --no-open --port 7400    # then: ssh -L 7400:127.0.0.1:7400 HOST`,
		Args: arguments(0, 0),
		RunE: c.action(func(context.Context, []string) error {
			return client.ExecCompanion(client.ReviewProgram, "--store", c.client.Store, "--sandbox", c.target.Sandbox, "--port", strconv.Itoa(int(port)),
				"--open="+strconv.FormatBool(!noOpen), "--json="+strconv.FormatBool(c.json))
		}),
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the address")
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on port `N` (default: any free one)")
	return cmd
}
