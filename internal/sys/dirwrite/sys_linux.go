package dirwrite

import (
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	canSyncFS       = true
	renameSwap      = unix.RENAME_EXCHANGE
	renameNoReplace = unix.RENAME_NOREPLACE
)

func syncFS(fd dirfd.FD) error { return unix.Syncfs(int(fd)) }

func syncFile(fd dirfd.FD) error { return unix.Fsync(int(fd)) }

func renameWith(from, to place, flags uint) error {
	return unix.Renameat2(int(from.dir), from.name, int(to.dir), to.name, flags)
}

func mknod(at place, e *snapshot.Entry) error {
	return unix.Mknodat(int(at.dir), at.name, uint32(e.Type)|0o600, int(e.Rdev))
}

// chmodAt follows no symlink. Before Linux 6.6 there is no call for that.
func chmodAt(at place, perm uint32) error {
	fd, err := unix.Openat(int(at.dir), at.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer dirfd.FD(fd).Close()
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), perm)
}

// mayHaveWriter is false if no program has the file open or mapped for writing.
// Only then does the kernel grant a read lease, which ends as the file is closed.
func mayHaveWriter(dir dirfd.FD, name string) bool {
	fd, err := dir.OpenFile(name)
	if err != nil {
		return true
	}
	defer fd.Close()
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return err != nil
}
