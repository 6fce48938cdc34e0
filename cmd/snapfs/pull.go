package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/sys/mountview"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func pullCommand(c *cli) *cobra.Command {
	var req api.PullRequest
	var source string
	cmd := &cobra.Command{
		Use:   "pull URL NAME [DIR]",
		Short: "Make a sandbox from a remote, or bring one up to date",
		Long: `Make a sandbox from the one called NAME at URL, at DIR or at a default place,
and print its path. If it is here already, bring it up to date in place.

It can be committed only once --source has named a directory of this machine.`,
		Example: `  sandbox=$(snapfs pull s3://team-sandboxes/shop try) && cd "$sandbox"
  snapfs pull s3://team-sandboxes/shop try --source ~/shop
  snapfs pull /mnt/shared/sandboxes prepared --name job-17`,
		Args: arguments(2, 3),
	}
	findRemote := remoteFlags(cmd)
	cmd.RunE = c.action(func(ctx context.Context, args []string) (err error) {
		if c.sandboxFlag != "" {
			return usagef("-s does not apply here; give the sandbox another name with --name")
		}
		if err := refuseEmptyFlags(cmd, "source", "name"); err != nil {
			return err
		}
		req.Name, req.Cwd, req.Source = args[1], c.target.Cwd, api.Text(source)
		if req.Remote, err = findRemote(args[0]); err != nil {
			return err
		}
		if req.Dir, err = optionalDir(args, 2); err != nil {
			return err
		}
		if req.Caller, err = client.FindCaller(c.configFlag); err != nil {
			return err
		}
		t, err := interruptible(ctx, c, api.CallPull, req)
		if err != nil {
			return err
		}
		if c.json && mountview.Sees(t.Sandbox) {
			return c.print(t, nil)
		}
		c.hint("%s", render.Transfer("Pulled", t))
		return c.printMounted(t.Sandbox, nil)
	})
	flags := cmd.Flags()
	flags.StringVar(&source, "source", "", "the local `DIR` that commit merges into")
	flags.StringVar(&req.As, "name", "", "the sandbox's `NAME` here (default the remote's)")
	flags.StringVar(&req.Strategy, "strategy", "", "a new sandbox's `STRATEGY`: snapshot, or filesystem_copy where there is no FUSE")
	return cmd
}
