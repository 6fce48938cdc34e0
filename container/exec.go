package container

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Exit statuses that are not the command's own.
const (
	exitTimeout    = 124
	exitCannotRun  = 126
	exitNotFound   = 127
	exitKilled     = 137
	neverStarted   = -1
	refusalPrefix  = "OCI runtime exec failed"
	statusInterval = 5 * time.Millisecond
)

// Size is that of a terminal.
type Size struct{ Rows, Columns uint }

// Command says what to run in a container.
type Command struct {
	Args []string
	// Env adds to the container's own variables.
	Env []string
	// Dir and User are by default the container's.
	Dir, User string

	// Stdin may be nil. If it blocks, it may still be read once after Run returns.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, unless nil, gives the command one. All output then goes to Stdout.
	Terminal *Size
	Resizes  <-chan Size
	// Signals are passed on to the command's processes.
	Signals <-chan syscall.Signal
	// Timeout, unless zero, is when all of the command's processes are ended.
	Timeout time.Duration

	// made, unless nil, is told the engine's id for the command.
	made func(exec string)
}

// Result is how a command ended.
type Result struct {
	// ExitCode is as in a shell, and 124 after a time-out.
	ExitCode int
	TimedOut bool
}

// Run runs a command in the running container, and waits for it. An error is
// never the command's own. When ctx ends, so do the command's processes.
func (c *Container) Run(ctx context.Context, cmd Command) (Result, error) {
	job := &job{c: c, user: cmd.User, mark: markName + "=" + rand.Text(), over: make(chan struct{})}
	cmd.Env = append(slices.Clone(cmd.Env), job.mark)
	// The streams stay open while the processes are being ended.
	patient, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	cmd.Stdout, cmd.Stderr = &sink{cmd.Stdout, giveUp}, &sink{cmd.Stderr, giveUp}
	cmd.made = func(exec string) { job.exec.Store(&exec) }
	timedOut := make(chan bool, 1)
	go func() { timedOut <- job.supervise(ctx, cmd, hangUp) }()
	status, err := c.execute(patient, cmd)
	close(job.over)
	result := Result{ExitCode: status, TimedOut: <-timedOut}
	if (err != nil || status == neverStarted || status == exitKilled) && !result.TimedOut {
		err = cmp.Or(c.hasEnded(patient), err)
	}
	if err == nil && status == neverStarted {
		result.ExitCode, err = c.whyNot(patient, cmd)
	}
	if result.TimedOut {
		result.ExitCode = exitTimeout
	}
	return result, c.e.explain(context.WithoutCancel(ctx), "run a command in the container", err)
}

// sink passes output on until its reader has gone. The command is then ended,
// as it would be by SIGPIPE.
type sink struct {
	w      io.Writer
	broken func()
}

func (s *sink) Write(p []byte) (int, error) {
	if s.w != nil {
		if _, err := s.w.Write(p); err != nil {
			s.w = nil
			s.broken()
		}
	}
	return len(p), nil
}

// execute runs a command to its end, or until ctx ends.
func (c *Container) execute(ctx context.Context, cmd Command) (status int, err error) {
	opts := container.ExecOptions{
		Cmd: cmd.Args, Env: cmd.Env, WorkingDir: cmd.Dir, User: cmd.User,
		AttachStdin: cmd.Stdin != nil, AttachStdout: true, AttachStderr: true, Tty: cmd.Terminal != nil,
	}
	if opts.Tty {
		// Without keys of its own, the engine would take Ctrl-P for the start of a detach.
		opts.ConsoleSize, opts.DetachKeys = &[2]uint{cmd.Terminal.Rows, cmd.Terminal.Columns}, "ctrl-^,ctrl-_,ctrl-^,ctrl-_,ctrl-^"
	}
	made, err := c.e.api.ContainerExecCreate(ctx, c.ID(), opts)
	if err != nil {
		return 0, err
	}
	if cmd.made != nil {
		cmd.made(made.ID)
	}
	stream, err := c.e.api.ContainerExecAttach(ctx, made.ID, container.ExecAttachOptions{Tty: opts.Tty, ConsoleSize: opts.ConsoleSize})
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	if opts.Tty {
		resizing, stop := context.WithCancel(ctx)
		defer stop()
		go c.resize(resizing, made.ID, *cmd.Terminal, cmd.Resizes)
	}
	stdout := &refusalGuard{w: cmd.Stdout, began: c.e.podman}
	broken := relay(stream, cmd, stdout)
	for {
		state, err := c.e.api.ContainerExecInspect(ctx, made.ID)
		switch {
		case err != nil:
			return 0, err
		case state.Running && broken != nil:
			return 0, broken
		case state.Running:
			time.Sleep(statusInterval)
		case state.Pid == 0 && stdout.held != nil:
			return neverStarted, nil
		default:
			if stdout.held != nil {
				_, err = cmd.Stdout.Write(stdout.held)
			}
			return state.ExitCode, err
		}
	}
}

func relay(stream types.HijackedResponse, cmd Command, stdout io.Writer) (err error) {
	if cmd.Stdin != nil {
		go func() {
			// These fail once the command has gone, which is no fault.
			_, _ = io.Copy(stream.Conn, cmd.Stdin)
			if cmd.Terminal == nil {
				_ = stream.CloseWrite()
			}
		}()
	}
	if cmd.Terminal != nil {
		_, err = io.Copy(stdout, stream.Reader)
	} else {
		_, err = stdcopy.StdCopy(stdout, cmd.Stderr, stream.Reader)
	}
	// The engine resets the connection if the command left input unread.
	if errors.Is(err, syscall.ECONNRESET) {
		return nil
	}
	return err
}

func (c *Container) resize(ctx context.Context, exec string, size Size, resizes <-chan Size) {
	for {
		// It fails only for a command that has just ended.
		_ = c.e.api.ContainerExecResize(ctx, exec, container.ResizeOptions{Height: size.Rows, Width: size.Columns})
		select {
		case size = <-resizes:
		case <-ctx.Done():
			return
		}
	}
}

// refusalGuard holds back what may be Docker's word that a command could not be
// started, which comes as if it were the command's output.
type refusalGuard struct {
	w     io.Writer
	held  []byte
	began bool
}

func (g *refusalGuard) Write(p []byte) (int, error) {
	if !g.began && bytes.HasPrefix(p, []byte(refusalPrefix)) {
		g.began, g.held = true, bytes.Clone(p)
		return len(p), nil
	}
	held := g.held
	g.began, g.held = true, nil
	if held != nil {
		if _, err := g.w.Write(held); err != nil {
			return 0, err
		}
	}
	return g.w.Write(p)
}

// hasEnded fails if the container has ended, and so taken a command along.
func (c *Container) hasEnded(ctx context.Context) error {
	info, err := c.e.api.ContainerInspect(ctx, c.ID())
	if cerrdefs.IsNotFound(err) || err == nil && !info.State.Running {
		return errors.New("it was stopped, or its main process ended\nFor a container that does not keep running by itself, use --in image:REF")
	}
	return nil
}

// whyNot tells, as a shell would, why a command could not be started.
func (c *Container) whyNot(ctx context.Context, cmd Command) (int, error) {
	info, err := c.e.api.ContainerInspect(ctx, c.ID())
	if err != nil {
		return 0, err
	}
	has := func(path string) bool {
		_, err := c.e.api.ContainerStatPath(ctx, info.ID, path)
		return err == nil
	}
	dir := cmp.Or(cmd.Dir, info.Config.WorkingDir, "/")
	if !has(dir) {
		return 0, fmt.Errorf("it has no directory %s", dir)
	}
	name, places := cmd.Args[0], "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	if value, ok := environ.List(slices.Concat(info.Config.Env, cmd.Env)).Lookup("PATH"); ok {
		places = value
	}
	if path.IsAbs(name) {
		places = "/"
	} else if strings.Contains(name, "/") {
		places = dir
	}
	status, why := exitNotFound, "command not found"
	if slices.ContainsFunc(strings.Split(places, ":"), func(place string) bool { return has(path.Join(place, name)) }) {
		status, why = exitCannotRun, "cannot be executed"
	}
	fmt.Fprintln(cmd.Stderr, "snapfs:", phrase.Message(fmt.Errorf("%s: %s in the container", phrase.Quote(name), why)))
	return status, nil
}
