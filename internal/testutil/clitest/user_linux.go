package clitest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// privateMounts starts a process in a namespace from which no mount spreads.
func privateMounts() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
}

// becomeUser starts the test program again as an ordinary user, who gets a home
// and, since the machine's may be root's alone, a FUSE device node. Both exist
// in this process's private mount namespace only.
func becomeUser() error {
	const (
		scratch = "/mnt"
		node    = scratch + "/fuse"
		home    = scratch + "/home"
		nobody  = disktest.Nobody
	)
	own, err1 := os.Readlink("/proc/self/ns/mnt")
	parent, err2 := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", os.Getppid()))
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	if own == parent {
		return errors.New("not in a private mount namespace: unset " + childVar)
	}
	var fuse unix.Stat_t
	for _, step := range []func() error{
		func() error { return unix.Stat("/dev/fuse", &fuse) },
		func() error { return unix.Mount("tmpfs", scratch, "tmpfs", 0, "mode=755") },
		func() error { return unix.Mknod(node, unix.S_IFCHR, int(fuse.Rdev)) },
		func() error { return os.Chmod(node, 0o666) },
		func() error { return unix.Mount(node, "/dev/fuse", "", unix.MS_BIND, "") },
		func() error { return os.Mkdir(home, 0o700) },
		func() error { return os.Chown(home, nobody, nobody) },
		func() error { return syscall.Setgroups(nil) },
		func() error { return syscall.Setgid(nobody) },
		func() error { return syscall.Setuid(nobody) },
	} {
		if err := step(); err != nil {
			return fmt.Errorf("becoming an ordinary user: %w", err)
		}
	}

	// A closed directory on PATH would turn "not found" into "permission denied".
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return unix.Access(dir, unix.X_OK) != nil
	})
	if err := errors.Join(
		os.Setenv("PATH", strings.Join(path, ":")), os.Setenv("HOME", home), os.Setenv(childVar, ready),
		os.Unsetenv("GOCACHE"), os.Unsetenv("XDG_CACHE_HOME"),
	); err != nil {
		return err
	}
	return syscall.Exec(os.Args[0], os.Args, os.Environ())
}
