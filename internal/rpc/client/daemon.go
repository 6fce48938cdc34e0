package client

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/config/sourceurl"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// exitTimeout bounds the wait for a daemon that has already saved everything.
const exitTimeout = 5 * time.Second

func (c Client) connect(ctx context.Context) (*net.UnixConn, error) {
	conn, err := wire.Dial(c.Store)
	if wire.Absent(err) {
		if err := c.start(ctx); err != nil {
			return nil, err
		}
		if conn, err = wire.Dial(c.Store); wire.Absent(err) {
			return nil, errNotReceived
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	if err != nil {
		return nil, api.Errorf(api.ErrUnavailable, "cannot reach the store %s: %w", phrase.Quote(c.Store), err)
	}
	return conn, nil
}

// start returns once the daemon listens. The daemon is not this process's
// child, so a run never counts it among the command's processes.
func (c Client) start(ctx context.Context) error {
	if c.NoStart {
		return api.Errorf(ErrNoOwner, "no daemon is running for the store %s", phrase.Quote(c.Store))
	}
	if err := RefuseInsideRun(c.Store); err != nil {
		return err
	}
	program, err := FindCompanion(DaemonProgram)
	if err != nil {
		return err
	}
	cmd := environ.Command(ctx, "/", sourceurl.WithoutVariables(os.Environ()), program, "start", "--store", c.Store)
	defer c.awaitStart()()
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case len(output) == 0:
		return api.Errorf(api.ErrUnavailable, "cannot start %s: %w", phrase.Quote(program), err)
	}
	return api.Errorf(api.ErrUnavailable, "cannot start the daemon: %s", wire.Complaint(string(output)))
}

// RefuseInsideRun returns an error if this process must not start a daemon,
// which would take the run's sandbox for its source.
func RefuseInsideRun(store string) error {
	if _, inside := EnclosingRun(); !inside {
		return nil
	}
	return api.Errorf(ErrNoOwner, "the daemon of %s is out of reach, and cannot be started from inside \"snapfs run\"\n"+
		"Run this command outside it.", phrase.Quote(store))
}

// Stop has the daemon save and unmount everything, and returns when it has
// gone. With no daemon it fails with [ErrNoOwner].
func Stop(ctx context.Context, c Client) (api.Owner, error) {
	owner, err := Do(ctx, c.withoutStart(), api.CallStop, api.Empty{})
	if err != nil {
		return owner, err
	}
	for end := time.Now().Add(exitTimeout); alive(owner.PID) && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
	return owner, nil
}

// alive counts a zombie as gone, since a container may have nobody to reap it.
func alive(pid int) bool {
	status, _ := procs.Stat(pid) // not every system has /proc
	return syscall.Kill(pid, 0) == nil && status.State != 'Z'
}

// The companions of snapfs: the programs that hold the engine, and the review page.
const (
	DaemonProgram = "snapfsd"
	ReviewProgram = "snapfs-review"
)

// FindCompanion looks beside this program's real path, and then on PATH.
func FindCompanion(companion string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), companion)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(companion); err == nil {
		return path, nil
	}
	return "", api.Errorf(api.ErrUnavailable, "cannot find %s beside %s or on PATH\n"+
		"Install all programs of snapfs in one directory, as \"make install\" does.", companion, phrase.Quote(self))
}

// ExecCompanion replaces this process with a companion. It returns only if that fails.
func ExecCompanion(companion string, args ...string) error {
	program, err := FindCompanion(companion)
	if err != nil {
		return err
	}
	err = syscall.Exec(program, append([]string{program}, args...), environ.ForChild(os.Environ()))
	return api.Errorf(api.ErrUnavailable, "cannot run %s: %w", phrase.Quote(program), err)
}
