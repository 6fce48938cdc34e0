package realdir

import (
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// Identify returns the identity of the directory at path. A symlink is no
// directory.
//
// Inode numbers are used again at once, so the time of birth is part of it. The
// device is not, since a reboot may renumber that.
func Identify(path string) (record.DirID, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	dir := dirfd.FD(fd)
	defer dir.Close()
	var st unix.Statx_t
	known := dir.Local() && unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &st) == nil
	if !known || st.Mask&unix.STATX_BTIME == 0 || st.Btime.Sec == 0 {
		return "", nil
	}
	id := fmt.Sprintf("%d@%d.%09d", st.Ino, st.Btime.Sec, st.Btime.Nsec)
	// The top of a btrfs snapshot has the inode number and the time of birth of
	// its source's. Only the filesystem id, which names the subvolume, differs.
	const subvolumeIno = 256
	var volume unix.Statfs_t
	if st.Ino == subvolumeIno && unix.Fstatfs(fd, &volume) == nil && uint32(volume.Type) == unix.BTRFS_SUPER_MAGIC {
		id += subvolumeMark + fmt.Sprintf("%08x%08x", uint32(volume.Fsid.Val[0]), uint32(volume.Fsid.Val[1]))
	}
	return record.DirID(id), nil
}

// OnlyCopyFromBefore reports whether the file at path has one name, and is known
// to have been made before then.
func OnlyCopyFromBefore(path string, then time.Time) bool {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_NLINK, &st)
	return err == nil && st.Mask&unix.STATX_BTIME != 0 && st.Btime.Sec != 0 && st.Nlink == 1 &&
		time.Unix(st.Btime.Sec, int64(st.Btime.Nsec)).Before(then)
}
