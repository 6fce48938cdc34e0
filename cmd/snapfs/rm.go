package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

func rmCommand(c *cli) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:        "rm [NAME]...",
		SuggestFor: []string{"remove", "delete"},
		Short:      "Remove the sandbox, or those named, with their history",
		Long: `Remove the sandbox, or those named, with their history. The source is not touched.

Without --force it refuses one that has uncommitted changes, and goes on with the
others. New ignored files and a refreshed git index do not count.`,
		Example: "  snapfs rm\n  snapfs rm second-try third-try --force",
		Args:    arguments(0, many),
		RunE: c.action(func(ctx context.Context, names []string) error {
			if len(names) > 0 {
				return c.removeNamed(ctx, names, force)
			}
			sandbox, err := c.remove(ctx, c.target, force)
			if err != nil {
				return err
			}
			return c.print(sandbox, nil)
		}),
	}
	cmd.ValidArgsFunction = c.asking(c.sandboxNames)
	cmd.Flags().BoolVarP(&force, "force", "f", false, "discard uncommitted changes")
	return cmd
}

func (c *cli) remove(ctx context.Context, t api.Target, force bool) (api.Sandbox, error) {
	sandbox, err := client.Do(ctx, c.client, api.CallRemove, api.RemoveRequest{Target: t, Force: force})
	if err == nil {
		c.hint("Removed the sandbox %s.", phrase.Quote(sandbox.Name))
	}
	return sandbox, err
}

// removeNamed removes as many of the sandboxes as it can, and fails if any is left.
func (c *cli) removeNamed(ctx context.Context, names []string, force bool) error {
	if c.sandboxFlag != "" {
		return usagef("-s does not go with names; give all of them as arguments")
	}
	removed := []api.Sandbox{}
	var failure error
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		sandbox, err := c.remove(ctx, api.Target{Sandbox: name}, force)
		if err != nil {
			c.console.Error(err)
			failure = exitStatus(exitFailed)
			continue
		}
		removed = append(removed, sandbox)
	}
	if err := c.print(removed, nil); err != nil {
		return err
	}
	return failure
}
