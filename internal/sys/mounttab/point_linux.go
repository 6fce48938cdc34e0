package mounttab

import (
	"errors"

	"golang.org/x/sys/unix"
)

// MayBePoint reports false if path is certainly no mount point. That costs far less
// than reading the table, and asks nothing of a filesystem that is mounted there.
func MayBePoint(path string) bool {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC|unix.AT_SYMLINK_NOFOLLOW, 0, &st)
	if err != nil {
		return !errors.Is(err, unix.ENOENT)
	}
	// Linux before 5.8 does not say.
	return st.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT == 0 || st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}
