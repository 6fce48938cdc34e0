package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
)

// interruptible makes a long call, which Ctrl-C should wind up rather than cut
// off. The process then dies of the signal, as a shell expects; a second one
// ends it at once.
func interruptible[Request, Result any](ctx context.Context, c *cli, call api.Call[Request, Result], req Request) (Result, error) {
	if signal.Ignored(os.Interrupt) {
		return client.Do(ctx, c.client, call, req)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop)
	result, err := client.Do(ctx, c.client, call, req)
	if err == nil || ctx.Err() == nil {
		return result, err
	}
	c.console.Note("interrupted")
	hostrun.Result{Signal: syscall.SIGINT}.PassInterrupt()
	return result, exitStatus(128 + syscall.SIGINT)
}
