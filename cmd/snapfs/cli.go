package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// cli is what all commands share.
type cli struct {
	storeFlag, sandboxFlag, configFlag string
	json                               bool

	out     term.Stream
	console term.Console
	// understood is set once the command line has parsed.
	understood bool

	// These are set for a command that [cli.action] wraps.
	client client.Client
	target api.Target
}

// action makes a command's function, which finds the store and the sandbox chosen.
func (c *cli) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		if err := refuseEmptyFlags(cmd, "store", "sandbox"); err != nil {
			return err
		}
		if c.client.Store, err = client.FindStore(c.storeFlag); err != nil {
			return err
		}
		c.client.Waiting = c.waiting()
		c.target = api.Target{
			Sandbox: cmp.Or(c.sandboxFlag, client.SandboxInVariable(c.client.Store)),
			Cwd:     api.Text(client.WorkingDir()),
		}
		return run(cmd.Context(), args)
	}
}

// waiting has calls say what they wait for. A log is spared the news that the
// daemon is merely busy, unless that lasts.
func (c *cli) waiting() client.Waiting {
	// This console is apart from the command's, which belongs to one goroutine
	// and holds notes back for a pager.
	console := &term.Console{Stream: c.console.Stream}
	if console.Terminal {
		return client.Waiting{Say: console.Note}
	}
	return client.Waiting{Say: console.Note, Patience: 10 * time.Second}
}

// print prints a result: as JSON if that was asked for, else as text, if any.
func (c *cli) print(result any, text func(*render.Printer)) error {
	return c.printTo(c.out, result, text)
}

// callAndPrint makes a call and prints its result.
func callAndPrint[Request, Result any](ctx context.Context, c *cli, call api.Call[Request, Result], req Request, text func(*render.Printer, Result)) error {
	result, err := client.Do(ctx, c.client, call, req)
	if err != nil {
		return err
	}
	return c.print(result, func(p *render.Printer) { text(p, result) })
}

func (c *cli) printTo(s term.Stream, result any, text func(*render.Printer)) error {
	p := render.New(s)
	if c.json {
		if err := p.JSON(result); err != nil {
			return err
		}
	} else if text != nil {
		text(p)
	}
	return p.Flush()
}

// page sends long output through the pager. Notes follow it.
func (c *cli) page(write func(term.Stream) error) error {
	defer c.console.Hold()()
	if c.json {
		return write(c.out)
	}
	return term.Page(c.out, write)
}

// hint tells a person, but not a script, what could come next.
func (c *cli) hint(format string, args ...any) {
	if c.console.Terminal && !c.json {
		c.console.Line(c.console.Paint(term.Dim, term.Visible(fmt.Sprintf(format, args...))))
	}
}

// refuseJSON is for a command whose output is not its own.
func (c *cli) refuseJSON(instead string) error {
	if c.json {
		return usagef("--json does not apply here: %s", instead)
	}
	return nil
}

// list keeps an empty list from becoming null in JSON.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// scopeAdvice has every command that is suggested name the store and the
// sandbox that this one was given. Variables count as well as flags, since they
// may have been set for this command alone.
func (c *cli) scopeAdvice() {
	scope := advice.Scope{Sandbox: cmp.Or(c.sandboxFlag, os.Getenv(client.SandboxVariable))}
	// The command itself reports a store that cannot be found.
	scope.Store, _ = client.Absolute(cmp.Or(c.storeFlag, os.Getenv(client.StoreVariable)))
	if scope.Store != "" && c.storeFlag == "" {
		scope.Store = advice.StoreUnlessDefault(scope.Store)
	}
	c.out.Scope, c.console.Scope = scope, scope
}

// interruptible makes a long call, which Ctrl-C should wind up rather than cut
// off. The process then dies of the signal, as a shell expects; a second one
// ends it at once.
func interruptible[Request, Result any](ctx context.Context, c *cli, call api.Call[Request, Result], req Request) (Result, error) {
	var result Result
	err := c.untilInterrupted(ctx, func(ctx context.Context) (err error) {
		result, err = client.Do(ctx, c.client, call, req)
		return err
	})
	return result, err
}

// untilInterrupted is interruptible for any work that ends when its context does.
func (c *cli) untilInterrupted(ctx context.Context, work func(context.Context) error) error {
	if signal.Ignored(os.Interrupt) {
		return work(ctx)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop)
	err := work(ctx)
	if err == nil || ctx.Err() == nil {
		return err
	}
	c.console.Note("interrupted")
	hostrun.Result{Signal: syscall.SIGINT}.PassInterrupt()
	return exitStatus(128 + syscall.SIGINT)
}
