// Package hostrun runs one command on the host as if it had been run directly,
// but with a sandbox standing at its source's path.
//
// The command is the child of a keeper: this same program, started again and
// taken over by package keeper before main. A program that links this package
// needs to do nothing for that.
package hostrun

import (
	"errors"
	"io"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

var (
	// ErrNoNamespaces means that the system forbids what a remap needs.
	ErrNoNamespaces = errors.New("this system does not allow the namespaces that put the sandbox at the source's path; " +
		"\"snapfs doctor\" prints the fix, or use --no-remap to run in the sandbox's own directory")
	// ErrNoConfine means that the system lacks what confinement needs.
	ErrNoConfine = errors.New("this system cannot confine a command, which takes namespaces and Landlock (Linux 5.19); " +
		"leave out --confine, or run in a container with --in")
)

// ExitTimeout is the exit status of a command that ran out of time.
const ExitTimeout = 124

// Spec says what to run, and where.
type Spec struct {
	// Command is looked up in Env's PATH, as the sandbox sees it.
	Command []string
	// Env is the whole environment. The last of two equal names wins, and Run sets PWD.
	Env []string
	// Sandbox is the sandbox's directory.
	Sandbox string
	// Mounted says that Sandbox is a mount point. The command then never starts
	// in the bare directory beneath.
	Mounted bool
	// Name and Store are those of the sandbox. A remap shows them in the
	// command's mount table; see [mounttab.Label].
	Name, Store string
	// Source is where the sandbox must appear. Empty, or equal to Sandbox, means no remap.
	// If that path ceases to lead to the sandbox, the command is killed and Run fails.
	Source string
	// Dir is the working directory, relative to the sandbox's root.
	Dir string
	// Reachable names variables of Env that hold a directory which the command
	// needs even if it lies inside Source, where the remap covers it. Such a
	// variable is changed to a path under /proc, which lasts as long as the
	// command and must be used without resolving its links. Confine overrides this.
	Reachable []string

	// An *os.File passes straight through; nil is /dev/null.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// Timeout, unless zero, is when all of the command's processes are ended.
	Timeout time.Duration
	// EndLeftover ends the processes that still run when the command has ended.
	EndLeftover bool
	// Confine, unless nil, limits what the command can reach.
	Confine *Confinement
	// Foreground is for a command line: the terminal, job control, signals and
	// inherited descriptors pass through. Without it the command gets a session
	// of its own, and Run touches no process-wide state.
	Foreground bool
	// Started is called before the command starts, with the process that FindTree takes.
	Started func(pid int)
}

// Confinement refuses writes outside the sandbox, the temporary directories
// and ordinary devices.
type Confinement struct {
	// Writable are further files and directories that may be written. They must exist.
	Writable []string
	// ReadOnly directories stay protected even inside a writable one. Without a
	// remap, the real source belongs here.
	ReadOnly []string
	// Hidden directories look empty, but for a sandbox beneath them.
	Hidden []string
}

// Result is how a command ended.
type Result struct {
	// ExitCode is as in a shell: 126 and 127 for a command that could not be
	// started, 128+n for a signal. A time-out gives ExitTimeout.
	ExitCode int
	// Signal is the signal that ended the command, or zero.
	Signal   syscall.Signal
	TimedOut bool
	Duration time.Duration
	// Leftover are processes of the command that still run.
	Leftover []Process
}

// Process is a running process. Only its PID and Name are set.
type Process = procs.Status
