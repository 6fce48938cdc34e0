package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// store is a throw-away store, used through whole commands.
type store struct {
	shell
	// dir is the store, whereas shell.dir is where its commands run.
	dir string
}

// newStore names a store whose daemon is stopped when the scope ends.
func (l *lab) newStore() store {
	dir := l.path("store")
	s := store{l.in(l.root).with("SNAPFS_STORE="+dir, "SNAPFS_DAEMON_IDLE=1h"), dir}
	s.program = l.Program
	l.later(s.stop)
	return s
}

func (s store) stop(ctx context.Context) error {
	if s.run(ctx, "daemon", "stop") == nil {
		return nil
	}
	// On a full disk the daemon stays for as long as it holds unsaved changes.
	var all []api.Sandbox
	err := s.decode(ctx, &all, "ls")
	for _, each := range all {
		err = errors.Join(err, s.run(ctx, "rm", "-s", each.Name, "--force"))
	}
	return errors.Join(err, s.run(ctx, "daemon", "stop"))
}

// sandbox is a store whose commands act on one sandbox.
type sandbox struct {
	store
	path string
}

// newSandbox mounts source in a store of its own.
func (l *lab) newSandbox(ctx context.Context, source string, flags ...string) (sandbox, error) {
	s := l.newStore()
	path, err := s.output(ctx, append([]string{"mount", source, "--force", "--name", "main"}, flags...)...)
	s.shell = s.with("SNAPFS_SANDBOX=main")
	return sandbox{s, path}, err
}

// diskUse adds up the files under dir, but not those in mounts: their lengths,
// or where that is less, what they take on the disk.
func diskUse(dir string) (total float64, err error) {
	var device uint64
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var st syscall.Stat_t
		if err == nil {
			err = syscall.Lstat(path, &st)
		}
		switch {
		case err != nil:
		case path == dir:
			device = uint64(st.Dev)
		case uint64(st.Dev) != device:
			return filepath.SkipDir
		case st.Mode&syscall.S_IFMT == syscall.S_IFREG:
			total += float64(min(st.Size, st.Blocks*512))
		}
		return err
	})
	return total, err
}

// decode runs a command of snapfs with --json.
func (s store) decode(ctx context.Context, result any, args ...string) error {
	out, err := s.output(ctx, append(args, "--json")...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(out), result); err != nil {
		return fmt.Errorf("snapfs %s: %w", args[0], err)
	}
	return nil
}

// checkSteps makes sure that the log has that many complete steps, and that the
// last one changed something.
func (s store) checkSteps(ctx context.Context, want int) error {
	var log []api.Checkpoint
	if err := s.decode(ctx, &log, "log"); err != nil {
		return err
	}
	log = slices.DeleteFunc(log, func(c api.Checkpoint) bool { return c.StepDetails == nil || c.Incomplete })
	if len(log) != want {
		return fmt.Errorf("%d tool calls left %d complete steps", want, len(log))
	}
	var last api.Shown
	err := s.decode(ctx, &last, "show", strconv.Itoa(log[want-1].Number))
	if err == nil && len(last.Changes) == 0 {
		return errors.New("the last step recorded no change")
	}
	return err
}
