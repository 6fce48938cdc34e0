package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func eventsCommand(c *cli) *cobra.Command {
	var req api.EventsRequest
	var noFollow bool
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Print what happens in the store, as it happens",
		Long: `Print a line for each event of the store, or with -s of one sandbox, until the
daemon stops: its cursor, its kind, the sandbox and a checkpoint.

The kind "reset" says that earlier events are not known, so that a reader must look
at everything again. Without --after it is always the first.`,
		Example: "  snapfs events --json | jq -c 'select(.kind == \"checkpoint\")'",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			req.Sandbox = c.sandboxFlag
			c.client.Waiting = client.Waiting{}
			for {
				got, err := client.Do(ctx, c.client, api.CallEvents, req)
				if c.client.NoStart && errors.Is(err, client.ErrNoOwner) {
					return nil
				}
				if err != nil {
					return err
				}
				if err := c.printEvents(got); err != nil || noFollow {
					return err
				}
				// A reader must not bring back a daemon that the user has stopped.
				c.client.NoStart = true
				req.After, req.WaitMS = got.Cursor, time.Minute.Milliseconds()
			}
		}),
	}
	cmd.Flags().StringVar(&req.After, "after", "", "resume after the event with this `CURSOR`")
	cmd.Flags().BoolVar(&noFollow, "no-follow", false, "print what has happened already, and end")
	return cmd
}

func (c *cli) printEvents(got api.Events) error {
	for _, event := range got.All() {
		line := event.Cursor + " " + event.Kind
		if event.Sandbox != "" {
			line += fmt.Sprintf(" %s %d", event.Sandbox, event.Checkpoint)
		}
		if err := c.print(event, func(p *render.Printer) { p.Line(line) }); err != nil {
			return err
		}
	}
	return nil
}
