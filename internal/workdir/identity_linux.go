package workdir

import (
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// Identify returns the identity of the directory at path. A symlink is no
// directory.
//
// Inode numbers are used again at once, so the time of birth is part of it. The
// device is not, since a reboot may renumber that.
func Identify(path string) (ID, error) {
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
	return ID(fmt.Sprintf("%d@%d.%09d", st.Ino, st.Btime.Sec, st.Btime.Nsec)), nil
}
