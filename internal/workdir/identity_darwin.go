package workdir

import (
	"io/fs"
	"strconv"

	"golang.org/x/sys/unix"
)

// Identify returns the identity of the directory at path. A symlink is no
// directory.
//
// APFS never uses an inode number again. The time of birth would not help,
// since setting an earlier modification time moves it.
func Identify(path string) (ID, error) {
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
	return ID(strconv.FormatUint(st.Ino, 10)), nil
}
