package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

const forceRestoreUsage = "under the strategy none, rewind the real files"

func restoreCommand(c *cli) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "restore REV [PATH]...",
		Short: "Put an earlier state back, in place",
		Long: `Put the state of REV back, whole or at some paths, while the sandbox stays mounted.
REV is a checkpoint's number, a tag, or base.

Unsaved work becomes a checkpoint first, so a restore can be taken back.`,
		Example: `  snapfs restore 3
  snapfs restore base go.mod go.sum`,
		Args: arguments(1, many),
		RunE: c.action(func(ctx context.Context, args []string) error {
			return c.restore(ctx, api.RestoreRequest{Rev: args[0], Paths: rawtext.List(args[1:]), Force: force})
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, forceRestoreUsage)
	return cmd
}

func (c *cli) restore(ctx context.Context, req api.RestoreRequest) error {
	req.Target, req.Summary, req.Changes = c.target, c.out.Terminal, c.json
	outcome, err := client.Do(ctx, c.client, api.CallRestore, req)
	if err != nil {
		return err
	}
	err = c.print(outcome, func(p *render.Printer) {
		if len(req.Hunks) > 0 {
			p.Dropped(len(req.Hunks), outcome)
		} else {
			p.Restored(req.Rev, outcome)
		}
	})
	// A transaction cannot go forward again.
	if sum := outcome.Summary; sum == nil || len(sum.Sample) == 0 || sum.Sample[0].Statement == "" {
		c.hint(`To take it back: "snapfs restore %d"`, outcome.Previous)
	}
	c.noteStaleWriters(ctx)
	return err
}

// noteStaleWriters tells a person of the processes that still write to a replaced
// file. It is only advice, so its own failure does not count.
func (c *cli) noteStaleWriters(ctx context.Context) {
	if !c.console.Terminal {
		return
	}
	sandbox, err := client.Do(ctx, c.client, api.CallLocate, c.target)
	if err != nil || !sandbox.Mounted || sandbox.Path == "" {
		return
	}
	writers, _ := procs.Writers(string(sandbox.Path))
	told := map[int]bool{}
	for _, w := range writers {
		// The daemon has named the writers of files that a landing moved aside.
		if w.Deleted && !told[w.PID] && !strings.Contains(w.Path, ".snapfs-") {
			told[w.PID] = true
			notify.Notef(ctx, "%s (pid %d) still writes to the replaced %s, where nothing is kept; restart it", phrase.Quote(w.Name), w.PID, phrase.Quote(w.Path))
		}
	}
}
