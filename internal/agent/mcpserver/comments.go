package mcpserver

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

type commentsInput struct {
	choice
	Close []int `json:"close,omitempty" jsonschema:"the ids of comments that you have dealt with, to close them first"`
}

func (s *server) comments(ctx context.Context, t api.Target, in commentsInput, out *answer) error {
	if len(in.Close) > 0 {
		if _, err := client.Do(ctx, s.client, api.CallWithdraw, api.WithdrawRequest{Target: t, IDs: in.Close}); err != nil {
			return err
		}
	}
	open, err := client.Do(ctx, s.client, api.CallComments, t)
	if len(open) == 0 {
		out.Line("No comment is open.")
	}
	out.Comments(open)
	return err
}
