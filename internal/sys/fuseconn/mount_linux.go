package fuseconn

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

const devicePath = "/dev/fuse"

// Available reports whether this process can mount. Its error wraps
// [ErrUnavailable] and says what is missing and how to get it.
func Available() error {
	fd, err := openDevice()
	if err != nil {
		return err
	}
	_ = unix.Close(fd)
	if os.Geteuid() != 0 {
		_, err = findFusermount()
	} else if !procs.MayMount() {
		err = unavailable(noPrivilege)
	}
	return err
}

const noPrivilege = "this process may not mount; start a container with --cap-add SYS_ADMIN --security-opt apparmor=unconfined"

func unavailable(why string) error { return fmt.Errorf("%w: %s", ErrUnavailable, why) }

func openDevice() (int, error) {
	fd, err := unix.Open(devicePath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.ENOENT):
		err = unavailable(`/dev/fuse does not exist; run "sudo modprobe fuse", or start a container with --device /dev/fuse`)
	case errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENXIO):
		err = unavailable(`the kernel has no fuse module loaded; run "sudo modprobe fuse"`)
	case errors.Is(err, unix.EACCES):
		err = unavailable(`you may not open /dev/fuse; run "sudo chmod 666 /dev/fuse"`)
	case errors.Is(err, unix.EPERM):
		err = unavailable("the use of /dev/fuse is forbidden here; start a container with --device /dev/fuse")
	case err != nil:
		err = fmt.Errorf("open %s: %w", devicePath, err)
	}
	return fd, err
}

// mount returns the device of a new mount at dir.
func mount(dir string, opts *Options) (int, error) {
	if info, err := os.Stat(dir); err != nil {
		return -1, err
	} else if !info.IsDir() {
		return -1, unix.ENOTDIR
	}
	flags := "default_permissions,max_read=" + strconv.Itoa(maxTransfer)
	if opts.AllowOther {
		flags += ",allow_other"
	}
	source := cmp.Or(opts.Source, opts.Type)
	if os.Geteuid() != 0 {
		return mountAsUser(dir, source, flags, opts)
	}
	fd, err := openDevice()
	if err != nil {
		return -1, err
	}
	flags += fmt.Sprintf(",fd=%d,rootmode=%o,user_id=0,group_id=%d", fd, unix.S_IFDIR, os.Getegid())
	var attrs uintptr = unix.MS_NOSUID | unix.MS_NOATIME
	if opts.NoDevices {
		attrs |= unix.MS_NODEV
	}
	if err = unix.Mount(source, dir, "fuse."+opts.Type, attrs, flags); err == nil {
		return fd, nil
	}
	_ = unix.Close(fd)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) {
		err = unavailable(noPrivilege)
	}
	return -1, err
}

// unmount detaches the topmost mount at dir, however busy it is.
func unmount(dir string) (err error) {
	if os.Geteuid() == 0 {
		err = unix.Unmount(dir, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
	} else {
		err = fusermount(nil, "-u", "-z", "--", dir)
	}
	if err != nil {
		return fmt.Errorf("unmount %s: %w", dir, err)
	}
	return nil
}

// resolve returns the absolute path of dir without symlinks. It asks nothing of
// a filesystem that is mounted there.
func resolve(dir string) (string, error) {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = unix.Close(fd) }()
	return os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
}

// deviceOf returns the number of the filesystem at dir without asking it.
func deviceOf(dir string) (uint64, error) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, dir, unix.AT_STATX_DONT_SYNC|unix.AT_SYMLINK_NOFOLLOW, 0, &st)
	return unix.Mkdev(st.Dev_major, st.Dev_minor), err
}
