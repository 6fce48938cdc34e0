package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/mountview"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

func exportCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "export REV DIR",
		Short: "Copy a whole state into a new directory, or with - to a tar stream",
		Example: `  snapfs export green /tmp/green
  snapfs export 3 - | gzip > state.tar.gz`,
		Args: arguments(2, 2),
		RunE: c.action(func(ctx context.Context, args []string) (err error) {
			req := api.ExportRequest{Target: c.target, Rev: args[0]}
			if args[1] == "-" {
				return c.exportTar(ctx, req)
			}
			if req.Dir, err = optionalDir(args, 1); err != nil {
				return err
			}
			// The daemon would write to its own mount or, for a command in a run, to the real source.
			if mountview.Inside(string(req.Dir)) || c.remapped(ctx, string(req.Dir)) {
				return api.Errorf(api.ErrFailed, "cannot export to %[1]s: it is inside a sandbox\n"+
					`Make the directory, and use the tar form: "snapfs export %[2]s - | tar -x -C DIR"`, phrase.Quote(args[1]), phrase.Quote(req.Rev))
			}
			if _, err := client.Do(ctx, c.client, api.CallExport, req); err != nil {
				return err
			}
			return c.print(map[string]api.Text{"path": req.Dir}, nil)
		}),
	}
}

// remapped reports whether this process is in a run, and dir at the place where
// that puts its sandbox, whatever the strategy.
func (c *cli) remapped(ctx context.Context, dir string) bool {
	run, inside := client.EnclosingRun()
	if !inside {
		return false
	}
	own, err := client.Do(ctx, c.client, api.CallLocate, api.Target{Sandbox: run.Sandbox})
	return err == nil && own.Path != own.Source && abspath.Within(dir, string(own.Source))
}

func (c *cli) exportTar(ctx context.Context, req api.ExportRequest) error {
	if c.out.Terminal {
		return usagef("a tar stream is not for a terminal; send it to a file or a pipe")
	}
	if err := c.refuseJSON("the output is a tar stream"); err != nil {
		return err
	}
	_, err := client.Download(ctx, c.client, api.CallTar, req, c.out)
	return err
}
