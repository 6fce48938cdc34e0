package dirfd

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
)

const noAtime = unix.O_NOATIME

// ErrNoXattr reports an extended attribute that is not there.
const ErrNoXattr = unix.ENODATA

// Now returns a time that no later change to a local file is stamped before.
// The kernel stamps files by a clock that runs up to a tick behind.
func Now() time.Time {
	var ts unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &ts); err != nil {
		return time.Now().Add(-time.Second)
	}
	return time.Unix(ts.Unix())
}

// Local reports whether d's filesystem is known to stamp files by this
// machine's clock.
func (d FD) Local() bool {
	const zfs, bcachefs = 0x2fc12fc1, 0xca451a4e
	var st unix.Statfs_t
	if unix.Fstatfs(int(d), &st) != nil {
		return false
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs, bcachefs:
		return true
	}
	return false
}

// Mounts returns the type of each filesystem that is mounted below d, by
// relative path. It touches none of them.
func (d FD) Mounts() (map[string]string, error) {
	root, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(d)))
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]string{}, nil // no /proc, as in a bare chroot
	}
	if err != nil {
		return nil, err
	}
	table, err := mounttab.Own()
	mounts := map[string]string{}
	for _, m := range table {
		if rel, ok := abspath.Below(root, m.Point); ok && rel != "" {
			mounts[rel] = m.Type
		}
	}
	return mounts, err
}
