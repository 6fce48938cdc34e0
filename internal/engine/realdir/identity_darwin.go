package realdir

import (
	"io/fs"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/engine/record"
)

// Identify returns the identity of the directory at path. A symlink is no
// directory.
//
// APFS never uses an inode number again. The time of birth would not help,
// since setting an earlier modification time moves it.
func Identify(path string) (record.DirID, error) {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	if err == nil && st.Mode&unix.S_IFMT != unix.S_IFDIR {
		err = unix.ENOTDIR
	}
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	var volume unix.Statfs_t
	known := unix.Statfs(path, &volume) == nil && unix.ByteSliceToString(volume.Fstypename[:]) == "apfs"
	if !known {
		return "", nil
	}
	return record.DirID(strconv.FormatUint(st.Ino, 10)), nil
}

// OnlyCopyFromBefore reports whether the file at path has one name, and is known
// to have been made before then.
func OnlyCopyFromBefore(path string, then time.Time) bool {
	var st unix.Stat_t
	return unix.Lstat(path, &st) == nil && st.Btim.Sec > 0 && st.Nlink == 1 && time.Unix(st.Btim.Unix()).Before(then)
}
