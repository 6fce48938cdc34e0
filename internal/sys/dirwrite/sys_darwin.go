package dirwrite

import (
	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	canSyncFS       = false
	renameSwap      = unix.RENAME_SWAP
	renameNoReplace = unix.RENAME_EXCL
)

// syncFS syncs every filesystem, since there is no call for one.
func syncFS(dirfd.FD) error { return unix.Sync() }

// syncFile also empties the drive's cache, which fsync does not.
func syncFile(fd dirfd.FD) error {
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0); err == nil {
		return nil
	}
	return unix.Fsync(int(fd))
}

func renameWith(from, to place, flags uint32) error {
	return unix.RenameatxNp(int(from.dir), from.name, int(to.dir), to.name, flags)
}

func mknod(place, *snapshot.Entry) error { return unix.ENOTSUP }

func chmodAt(at place, perm uint32) error {
	return unix.Fchmodat(int(at.dir), at.name, perm, unix.AT_SYMLINK_NOFOLLOW)
}

func mayHaveWriter(dirfd.FD, string) bool { return true }
