package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func commentCommand(c *cli) *cobra.Command {
	req := api.CommentRequest{Qualified: true}
	cmd := &cobra.Command{
		Use:   "comment PATH[:LINE] TEXT",
		Short: "Leave a remark for the agent's next prompt, and print its id",
		Long: `Leave a remark for the agent, and print its id. The agent gets it with its next
prompt, along with the lines that it is about. LINE may be a range, as in 10-14.`,
		Example: `  snapfs comment src/cart.go:42 "round this to cents"
  snapfs comment go.mod "why the new dependency?"`,
		Args: arguments(2, 2),
	}
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		if err := refuseEmptyFlags(cmd, "at"); err != nil {
			return err
		}
		req.Target, req.Path, req.Text = c.target, api.Text(args[0]), args[1]
		return callAndPrint(ctx, c, api.CallComment, req, func(p *render.Printer, left api.Comment) { p.Line(strconv.Itoa(left.ID)) })
	})
	cmd.Flags().StringVar(&req.Rev, "at", "", "take the lines from `REV`, such as base for deleted ones")
	return cmd
}

func commentsCommand(c *cli) *cobra.Command {
	var withdraw []int
	cmd := &cobra.Command{
		Use:     "comments",
		Short:   "List the comments that have not reached the agent yet",
		Example: "  snapfs comments\n  snapfs comments --withdraw 2",
		Args:    arguments(0, 0),
	}
	cmd.RunE = c.action(func(ctx context.Context, _ []string) error {
		if cmd.Flag("withdraw").Changed {
			closed, err := client.Do(ctx, c.client, api.CallWithdraw, api.WithdrawRequest{Target: c.target, IDs: withdraw})
			if err != nil {
				return err
			}
			c.hint("Withdrew %s.", phrase.Count(len(closed), "comment"))
			return c.print(closed, nil)
		}
		open, err := client.Do(ctx, c.client, api.CallComments, c.target)
		if err != nil {
			return err
		}
		if len(open) == 0 {
			c.hint("No comment is open.")
		}
		return c.print(list(open), func(p *render.Printer) { p.Comments(open) })
	})
	cmd.Flags().IntSliceVar(&withdraw, "withdraw", nil, "close the comment with this `ID`, unsent (repeatable)")
	return cmd
}
