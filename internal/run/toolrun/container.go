package toolrun

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// inContainer has the store's owner run the command in the step's container.
func (req Request) inContainer(ctx context.Context, steps Stepper, step api.Step) (hostrun.Result, error) {
	call := api.ExecRequest{
		Sandbox: step.Sandbox.Name, Container: step.Container, Step: step.ID, Command: req.Step.Command, Dir: step.Dir,
		Env: req.namedVariables(), TimeoutMS: (req.Timeout + time.Millisecond - 1).Milliseconds(),
	}
	if req.Shell {
		// The user's shell is one of this machine, which the image may lack.
		call.Command = append([]api.Text{"/bin/sh", "-c", `exec "$(command -v "${0##*/}" || echo /bin/sh)"`}, call.Command...)
	}
	streams := api.Streams{Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr}
	var interrupted atomic.Bool
	if req.Foreground {
		if isTerminal(req.Stdin) && isTerminal(req.Stdout) && isTerminal(req.Stderr) {
			// Keys such as Ctrl-C then reach the container's terminal, which acts on them.
			cooked, err := term.MakeRaw(syscall.Stdin)
			if err != nil {
				return hostrun.Result{}, err
			}
			defer term.Restore(syscall.Stdin, cooked) //nolint:errcheck // It fails only if the terminal has gone.
			call.Terminal = new(terminalSize())
		}
		defer passSignals(&streams, &interrupted)()
	}
	started := time.Now()
	exited, err := steps.Exec(ctx, call, streams)
	result := hostrun.Result{ExitCode: exited.ExitCode, TimedOut: exited.TimedOut, Duration: time.Since(started)}
	// An engine tells of a signal only as a shell does.
	if sig := syscall.Signal(exited.ExitCode - 128); sig > 0 && (ctx.Err() != nil || sig == syscall.SIGINT && (call.Terminal != nil || interrupted.Load())) {
		result.Signal = sig
	}
	return result, err
}

// namedVariables returns the variables of Set, with values from Env where they have none.
func (req Request) namedVariables() (env []api.Text) {
	for _, variable := range req.Set {
		if strings.Contains(variable, "=") {
			env = append(env, api.Text(variable))
		} else if value, ok := environ.List(req.Env).Lookup(variable); ok {
			env = append(env, api.Text(variable+"="+value))
		}
	}
	return env
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func terminalSize() api.TerminalSize {
	columns, rows, _ := term.GetSize(syscall.Stdout) // zero means unknown
	return api.TerminalSize{Rows: uint(rows), Columns: uint(columns)}
}

// passSignals sends this process's signals to the command, until stop is called.
func passSignals(streams *api.Streams, interrupted *atomic.Bool) (stop func()) {
	caught, done := make(chan os.Signal, 8), make(chan struct{})
	signals, resizes := make(chan syscall.Signal), make(chan api.TerminalSize)
	streams.Signals, streams.Resizes = signals, resizes
	for _, sig := range []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGPIPE,
	} {
		if !signal.Ignored(sig) {
			signal.Notify(caught, sig)
		}
	}
	go func() {
		for sig := range caught {
			interrupted.CompareAndSwap(false, sig == syscall.SIGINT)
			toSignals, toResizes := signals, resizes
			if sig == syscall.SIGWINCH {
				toSignals = nil
			} else {
				toResizes = nil
			}
			select {
			case toSignals <- sig.(syscall.Signal):
			case toResizes <- terminalSize():
			case <-done:
			}
		}
	}()
	return func() {
		signal.Stop(caught)
		close(caught)
		close(done)
	}
}
