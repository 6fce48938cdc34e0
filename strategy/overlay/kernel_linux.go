package overlay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

func newMounter() strategy.Mounter {
	if os.Geteuid() == 0 {
		return kernel{}
	}
	return userspace{}
}

// kernel mounts overlayfs.
type kernel struct{ layers }

const noPrivilege = "this process may not mount; start a container with --cap-add SYS_ADMIN --security-opt apparmor=unconfined"

func (kernel) Available() error {
	// Unlike /proc/filesystems, this loads the module and tries the privilege.
	fd, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	switch {
	case err == nil:
		return unix.Close(fd)
	case errors.Is(err, unix.ENODEV):
		return api.Errorf(api.ErrUnavailable, `the kernel has no overlayfs; run "sudo modprobe overlay"`)
	case errors.Is(err, unix.EPERM):
		return api.Errorf(api.ErrUnavailable, noPrivilege)
	}
	return nil // a kernel too old to ask; Mount will tell
}

func (k kernel) Mount(ctx context.Context, spec strategy.DirSpec) error {
	if k.Mounted(spec) {
		return nil
	}
	private, err := dirfd.OpenRoot(spec.Private)
	if err != nil {
		return fmt.Errorf("open %s: %w", phrase.Quote(spec.Private), err)
	}
	defer private.Close()
	// Named through a descriptor, the layers' path may have any length and any
	// commas or colons. redirect_dir lets directories be renamed; index refuses
	// a second mount of the same layers, which would hide changes from the first.
	options := fmt.Sprintf("lowerdir=%[1]s/%s,upperdir=%[1]s/%[3]s,workdir=%[1]s/%[4]s,redirect_dir=on,index=on,metacopy=off",
		fmt.Sprintf("/proc/self/fd/%d", private), lowerDir, upperDir, workDir)
	// The client that has just unmounted may not have left it yet.
	poll(ctx, time.Second, func() bool {
		err = unix.Mount("snapfs", spec.Path, "overlay", unix.MS_NOSUID|unix.MS_NOATIME, options)
		return !errors.Is(err, unix.EBUSY)
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EBUSY):
		return api.Errorf(api.ErrBusy, "a process still holds the sandbox's former mount\nLeave that directory, or let running commands end, and try again.")
	case errors.Is(err, unix.ESTALE):
		return api.Errorf(api.ErrUnavailable, "the kernel does not mount an overlay's layers once they have been copied\n"+
			"Use the first store, or go on from a checkpoint with \"snapfs fork NEW --at REV\". The changed files are in %s.",
			phrase.Quote(filepath.Join(spec.Private, upperDir)))
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES):
		return api.Errorf(api.ErrUnavailable, noPrivilege+"\nOr use --strategy copy_on_write.")
	}
	return api.Errorf(api.ErrUnavailable,
		"the kernel refused an overlay of %s: %w\nIts layers cannot lie on NFS, FUSE or another overlay. Choose a --store elsewhere, or --strategy copy_on_write.",
		phrase.Quote(spec.Private), err)
}

func (k kernel) Unmount(_ context.Context, spec strategy.DirSpec) error {
	if !k.Mounted(spec) {
		return nil
	}
	if err := unix.Unmount(spec.Path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil {
		return fmt.Errorf("unmount %s: %w", phrase.Quote(spec.Path), err)
	}
	if !spec.Made {
		return nil
	}
	return renew(spec.Path)
}

// renew replaces an empty mount point by a new one. Any mount namespace that was
// made meanwhile has a copy of the mount, which would keep the layers busy, and
// removing the directory is the one thing that detaches those too.
func renew(dir string) error {
	var st unix.Stat_t
	if unix.Lstat(dir, &st) != nil || unix.Rmdir(dir) != nil {
		return nil // it holds something, or is another's mount point
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(os.Lchown(dir, int(st.Uid), int(st.Gid)), unix.Chmod(dir, st.Mode&0o7777))
}

// Mounted tells this overlay from any other by its root, which has the inode
// number of one of its layers.
func (kernel) Mounted(spec strategy.DirSpec) bool {
	var root, layer unix.Stat_t
	if !isType(spec.Path, unix.OVERLAYFS_SUPER_MAGIC) || unix.Lstat(spec.Path, &root) != nil {
		return false
	}
	return slices.ContainsFunc([]string{lowerDir, upperDir}, func(name string) bool {
		return unix.Lstat(filepath.Join(spec.Private, name), &layer) == nil && layer.Ino == root.Ino
	})
}

func isType(path string, magic uint32) bool {
	var st unix.Statfs_t
	return dirfd.Retry(func() error { return unix.Statfs(path, &st) }) == nil && uint32(st.Type) == magic
}

// poll waits for something that the kernel announces in no other way.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	for end := time.Now().Add(limit); !done(); time.Sleep(2 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(end) {
			return false
		}
	}
	return true
}
