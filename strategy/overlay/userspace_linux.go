package overlay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

const (
	program = "fuse-overlayfs"
	// pidFile is locked by the server for as long as it lives, so the number in
	// it is never taken for another process's.
	pidFile = "server.pid"
	logFile = "server.log"

	serverWait = 10 * time.Second
)

// userspace runs a fuse-overlayfs server for each mount. It survives a crash of
// the store's owner, and is ended by Unmount.
type userspace struct{ layers }

func (userspace) Available() error {
	if _, err := exec.LookPath(program); err != nil {
		return api.Errorf(api.ErrUnavailable, "without root it needs %s; install the package of that name", program)
	}
	return fuseconn.Available()
}

// Create refuses a tree that fuse-overlayfs would show with files missing.
func (u userspace) Create(ctx context.Context, spec strategy.DirSpec, tree snapshot.Entry) error {
	err := spec.Trees.Walk(tree, "", func(path string, e snapshot.Entry) error {
		if path == "" || !strings.HasPrefix(e.Name, ".wh.") {
			return nil
		}
		return api.Errorf(api.ErrUnsupported,
			"fuse-overlayfs takes %s for a mark of deletion\nLeave it out with --exclude '.wh.*', or choose another --strategy.", phrase.Quote(path))
	})
	if err != nil {
		return err
	}
	return u.layers.Create(ctx, spec, tree)
}

func (u userspace) Mount(ctx context.Context, spec strategy.DirSpec) error {
	if u.Mounted(spec) {
		return nil
	}
	if err := u.Available(); err != nil {
		return err
	}
	if err := u.Unmount(ctx, spec); err != nil {
		return err
	}
	cmd, err := start(spec)
	if err != nil {
		return err
	}
	var exited atomic.Bool
	go func() {
		_ = cmd.Wait() // its log says more
		exited.Store(true)
	}()
	if poll(ctx, serverWait, func() bool { return exited.Load() || u.Mounted(spec) }) && !exited.Load() {
		return nil
	}
	said, _ := os.ReadFile(filepath.Join(spec.Private, logFile))
	return errors.Join(ctx.Err(), api.Errorf(api.ErrUnavailable, "%s did not mount the sandbox:\n%s", program, bytes.TrimSpace(said)),
		u.Unmount(context.WithoutCancel(ctx), spec))
}

func start(spec strategy.DirSpec) (*exec.Cmd, error) {
	// It would cut the upper layer's path short there, and mount whatever that names.
	if strings.Contains(spec.Private, ":") {
		return nil, api.Errorf(api.ErrUnsupported, "%s cannot use a store whose path holds a colon\nChoose another --store, or another --strategy.", program)
	}
	lock, err := os.Create(filepath.Join(spec.Private, pidFile))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	log, err := os.Create(filepath.Join(spec.Private, logFile))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// Relative names keep the path's commas out of the options.
	// Without the writeback cache, ending the server loses nothing that was written.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,writeback=0,noatime", lowerDir, upperDir, workDir)
	if spec.AllowOther {
		options += ",allow_other"
	}
	cmd := environ.Command(context.Background(), spec.Private, nil, program, "-f", "-o", options, spec.Path)
	cmd.Stderr, cmd.ExtraFiles = log, []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := lock.WriteString(strconv.Itoa(cmd.Process.Pid)); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return cmd, nil
}

// Unmount ends the server. Merely detached, it would go on for as long as any
// namespace kept the mount, and share the layers with the next.
func (userspace) Unmount(ctx context.Context, spec strategy.DirSpec) error {
	if serving(spec) {
		text, _ := os.ReadFile(filepath.Join(spec.Private, pidFile))
		if pid, _ := strconv.Atoi(string(text)); pid > 1 {
			_ = unix.Kill(pid, unix.SIGKILL) // it may have just ended
		}
		if !poll(ctx, serverWait, func() bool { return !serving(spec) }) {
			return api.Errorf(api.ErrBusy, "the sandbox's %s does not end\nRun fusermount3 -uz on its directory, and try again.", program)
		}
	}
	return fuseconn.ClearDead(spec.Path, program)
}

func (userspace) Mounted(spec strategy.DirSpec) bool {
	if !serving(spec) || !isType(spec.Path, unix.FUSE_SUPER_MAGIC) {
		return false
	}
	// The bare mount point may itself lie on FUSE.
	var root, parent unix.Stat_t
	return unix.Lstat(spec.Path, &root) == nil && unix.Lstat(filepath.Dir(spec.Path), &parent) == nil && root.Dev != parent.Dev
}

func serving(spec strategy.DirSpec) bool {
	lock, err := os.Open(filepath.Join(spec.Private, pidFile))
	if err != nil {
		return false
	}
	defer lock.Close()
	return errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}
