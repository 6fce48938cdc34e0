package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func updateCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "update",
		Short: "Merge the source's newer changes into the sandbox",
		Long: `Merge the source's newer changes into the sandbox. Conflicts get markers in the
sandbox, never in the source, and the exit status is then 3. A binary or deleted
file in conflict keeps the sandbox's side.`,
		Example: "  snapfs update && snapfs commit",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			outcome, err := client.Do(ctx, c.client, api.CallUpdate, c.target)
			if err != nil {
				return err
			}
			if err := c.print(outcome, func(p *render.Printer) { p.Updated(outcome) }); err != nil || len(outcome.Conflicts) == 0 {
				return err
			}
			return api.Errorf(api.ErrConflict, "the update left %s in the sandbox\n"+
				"Edit each file, or take the source's with \"snapfs restore base PATH\", then commit.", phrase.Count(len(outcome.Conflicts), "conflict"))
		}),
	}
}
