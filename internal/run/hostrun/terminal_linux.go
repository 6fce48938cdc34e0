package hostrun

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/run/hostrun/keeper"
)

// terminal is a command line's signals and terminal while a command has them.
// The command stays in the caller's process group, so that the other commands
// of a pipeline keep the terminal too.
type terminal struct {
	signals       chan os.Signal
	wasForeground bool
}

func borrowTerminal() *terminal {
	t := &terminal{signals: make(chan os.Signal, 32), wasForeground: keeper.ForegroundGroup() == syscall.Getpgrp()}
	keeper.Catch(t.signals)
	return t
}

// forwardSignals tells the keeper of each signal, until the terminal is released.
func (t *terminal) forwardSignals(conn *keeper.Conn) {
	for sig := range t.signals {
		conn.Send(keeper.Signal, int(sig.(syscall.Signal)))
	}
}

func (t *terminal) release() {
	signal.Stop(t.signals)
	close(t.signals)
	if !t.wasForeground {
		return
	}
	// An interactive shell that was killed did not hand the terminal back.
	if group := keeper.ForegroundGroup(); group > 0 && syscall.Kill(-group, 0) == syscall.ESRCH {
		keeper.SetForegroundGroup(syscall.Getpgrp())
	}
}

// PassInterrupt ends this process by SIGINT if that is how the command ended,
// and otherwise returns. A command line calls it last: a shell leaves a loop or
// script after Ctrl-C only if its child died of the signal, not for status 130.
func (r Result) PassInterrupt() {
	if r.Signal == syscall.SIGINT && !r.TimedOut {
		keeper.Raise(r.Signal)
	}
}
