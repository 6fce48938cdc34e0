package dirfd

import (
	"time"

	"golang.org/x/sys/unix"
)

const noAtime = 0

// ErrNoXattr reports an extended attribute that is not there.
const ErrNoXattr = unix.ENOATTR

// Now returns a time that no later change to a local file is stamped before.
func Now() time.Time { return time.Now().Round(0) }

// Local reports whether d's filesystem is known to stamp files by this
// machine's clock.
func (d FD) Local() bool {
	var st unix.Statfs_t
	return unix.Fstatfs(int(d), &st) == nil && st.Flags&unix.MNT_LOCAL != 0
}

// Mounts returns the mounts below d that must not be touched. Sandboxes are
// mounted on Linux alone, so there are none.
func (d FD) Mounts() (map[string]string, error) { return map[string]string{}, nil }
