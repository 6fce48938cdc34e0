package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func pushCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push URL",
		Short: "Send the sandbox and its history to a remote",
		Long: `Send the sandbox and its history to URL, which is s3://BUCKET/PREFIX or a
directory. Unsaved work becomes a checkpoint first. Ignored files, such as .env,
travel too. S3 is reached through the usual AWS_* variables and profiles.

With --encrypt a new remote is an encrypted one. Its key is the age identity in
--key-file, or the passphrase in $SNAPFS_REMOTE_PASSPHRASE.`,
		Example: `  snapfs push s3://team-sandboxes/shop
  snapfs push --encrypt --key-file ~/team.key s3://team-sandboxes/private
  AWS_ENDPOINT_URL=http://storage:8333 snapfs push -s try s3://sandboxes
  snapfs push /mnt/shared/sandboxes`,
		Args: arguments(1, 1),
	}
	findRemote := remoteFlags(cmd)
	encrypt := cmd.Flags().Bool("encrypt", false, "make a new remote an encrypted one")
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		to, err := findRemote(args[0])
		if err != nil {
			return err
		}
		t, err := interruptible(ctx, c, api.CallPush, api.PushRequest{Target: c.target, Remote: to, Encrypt: *encrypt})
		if err != nil {
			return err
		}
		return c.print(t, func(p *render.Printer) { p.Line(render.Transfer("Pushed", t)) })
	})
	return cmd
}
