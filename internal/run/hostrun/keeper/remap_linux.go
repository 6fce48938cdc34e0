package keeper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// isolate arranges the keeper's new mount namespace, and gives up the right to change it.
func isolate(req *Request) error {
	// As a slave it sees sandboxes that are mounted later, and leaks no mount.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return forbiddenError{fmt.Errorf("separate the mounts: %w", err)}
	}
	if err := coverWithCopies(req); err != nil {
		return err
	}
	arrange := remap
	if req.Confine {
		arrange = confine
	}
	if err := arrange(req); err != nil {
		return err
	}
	if err := dropCapabilities(req.Confine); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

func remap(req *Request) error {
	for _, variable := range req.Reachable {
		dir := environ.List(req.Env).Get(variable)
		if resolved, err := filepath.EvalSymlinks(dir); err != nil || !abspath.Within(resolved, req.Source) {
			continue
		}
		// A bind elsewhere would need a mount point, and put the directory in
		// the way of whatever empties /tmp.
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("keep %s reachable: %w", phrase.Quote(dir), err)
		}
		reachable := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)
		req.Env = append(req.Env, variable+"="+reachable)
		if dir == req.Store {
			req.Store = reachable
		}
	}
	// The sandbox is opened first, since the label covers one that lies inside the source.
	sandbox, err := unix.Open(req.Sandbox, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return mountError(req.Source, err)
	}
	defer func() { _ = unix.Close(sandbox) }()
	if err := mountLabel(req); err != nil {
		return err
	}
	return mountError(req.Source, unix.Mount(fmt.Sprintf("/proc/self/fd/%d", sandbox), req.Source, "", unix.MS_BIND|unix.MS_REC, ""))
}

// mountLabel puts an empty mount at the source's path, for the sandbox to cover.
// It is there for its line in the mount table, which names the sandbox and its
// store under every strategy.
func mountLabel(req *Request) error {
	if req.Name == "" {
		return nil
	}
	label := mounttab.Label{Sandbox: req.Name, Store: req.Store, Run: true}
	return mountError(req.Source, unix.Mount(label.Source(), req.Source, "tmpfs", unix.MS_RDONLY, ""))
}

func mountError(path string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("mount at %s: %w", phrase.Quote(path), err)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, unix.ENOSYS) {
		return forbiddenError{err}
	}
	return err
}
