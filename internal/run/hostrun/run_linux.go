package hostrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/run/hostrun/keeper"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

// Run runs the command and waits for it. An error is a failure of snapfs, never
// of the command. When ctx is done, or the calling process dies, all of the
// command's processes are ended as in a time-out; the Result then tells of the signal.
func Run(ctx context.Context, spec Spec) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	req, err := plan(spec)
	if err != nil {
		return Result{}, err
	}
	streams, err := openStreams(spec)
	if err != nil {
		return Result{}, fmt.Errorf("connect the command's streams: %w", err)
	}
	var term *terminal
	if spec.Foreground {
		term = borrowTerminal()
		defer term.release()
	}
	pid, conn, err := startKeeper(req, streams.fds())
	streams.closeChildEnds()
	if err != nil {
		return Result{}, errors.Join(err, streams.finish())
	}
	defer conn.Close()
	if spec.Started != nil {
		spec.Started(pid)
	}
	began := time.Now()
	if spec.Foreground {
		// This process must stop only when the keeper says so. Had it ignored these
		// signals before starting the keeper, the command would ignore them too.
		defer keeper.Ignore(syscall.SIGTTIN)()
		defer keeper.Ignore(syscall.SIGTTOU)()
	}
	// A keeper that is dead already is reported through its wait status.
	_ = conn.SendRequest(req)
	defer context.AfterFunc(ctx, func() { conn.Send(keeper.End, 0) })()
	if spec.Foreground {
		go term.forwardSignals(conn)
	}

	last := converse(conn)
	status := reap(pid)
	result, err := interpret(req, last, status)
	result.Duration = time.Since(began)
	return result, errors.Join(err, streams.finish())
}

// converse returns the keeper's last message, or the zero one if it died.
func converse(conn *keeper.Conn) keeper.Message {
	for {
		msg, err := conn.Receive()
		if err != nil || msg.Kind != keeper.Stopped {
			return msg
		}
		keeper.Raise(syscall.Signal(msg.Number))
		conn.Send(keeper.Resumed, 0)
	}
}

func reap(pid int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}

func interpret(req *keeper.Request, last keeper.Message, keeperStatus syscall.WaitStatus) (Result, error) {
	status := syscall.WaitStatus(last.Number)
	switch last.Kind {
	case keeper.Exited, keeper.TimedOut:
	case keeper.Forbidden:
		return Result{}, forbidden(req, errors.New(last.Text))
	case keeper.Failed:
		return Result{}, errors.New(last.Text)
	default:
		if !keeperStatus.Signaled() {
			return Result{}, fmt.Errorf("the process that starts the command exited early, with status %d", keeperStatus.ExitStatus())
		}
		// The command, if it had started, died with its keeper.
		status = keeperStatus
	}
	result := Result{ExitCode: status.ExitStatus(), Leftover: last.Leftover}
	if status.Signaled() {
		result.Signal = status.Signal()
		result.ExitCode = 128 + int(result.Signal)
	}
	if last.Kind == keeper.TimedOut {
		result.TimedOut, result.ExitCode = true, ExitTimeout
	}
	return result, nil
}

func forbidden(req *keeper.Request, cause error) error {
	if req.Confine {
		return fmt.Errorf("%w (%w)", ErrNoConfine, cause)
	}
	return fmt.Errorf("%w (%w)", ErrNoNamespaces, cause)
}

func startKeeper(req *keeper.Request, files []uintptr) (int, *keeper.Conn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, nil, fmt.Errorf("start the command: %w", err)
	}
	defer func() { _ = unix.Close(pair[1]) }()
	conn := keeper.NewConn(pair[0])
	// The socket must not take the number of a descriptor that the command inherits.
	for req.Foreground && keeper.Inheritable(len(files)) {
		files = append(files, uintptr(len(files)))
	}
	attr := &syscall.ProcAttr{Env: environ.ForChild(os.Environ()), Files: append(files, uintptr(pair[1])), Sys: namespaces(req)}
	attr.Sys.Setsid = !req.Foreground
	pid, err := syscall.ForkExec("/proc/self/exe", keeper.Args(len(files)), attr)
	if err == nil {
		return pid, conn, nil
	}
	conn.Close()
	if attr.Sys.Cloneflags != 0 && !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.ENOMEM) {
		return 0, nil, forbidden(req, err)
	}
	return 0, nil, fmt.Errorf("start the command through /proc/self/exe: %w", err)
}

func namespaces(req *keeper.Request) *syscall.SysProcAttr {
	if req.Source == "" && !req.Confine {
		return &syscall.SysProcAttr{}
	}
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 && procs.MayMount() {
		return &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS}
	}
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWNS | unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
}
