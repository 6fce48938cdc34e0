package fuseconn

import (
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// traffic counts the requests that move a file's pages or keep them from being
// written back. One has ended when its reply is sent.
type traffic struct{ begun, ended atomic.Uint64 }

func concernsPages(opcode uint32) bool {
	switch opcode {
	case opRead, opWrite, opSetAttr, opFsync, opFallocate, opCopyRange:
		return true
	}
	return false
}

// Clean reports whether the filesystem has been handed all that programs stored
// through shared mappings before the call. False means only that this is not
// certain. It waits for a request, so the caller must hold nothing that one needs.
//
// The kernel does not say which pages are dirty. But syncfs returns only once it has
// queued writes for them, though it may not wait for the replies, and it passes over
// a page only while other requests are in its way. So if no such request is seen
// around a syncfs, no page was dirty.
func (c *Conn) Clean() (clean bool) {
	ended := c.traffic.ended.Load()
	if c.traffic.begun.Load() != ended {
		return false
	}
	if ended == 0 {
		return true // The kernel has never had a page.
	}
	c.whileOpen(func() {
		// This thread is about to wait for its own process, which is safe only with a watchdog.
		clean = c.watch() == nil && c.queueDirtyPages() == nil && c.traffic.begun.Load() == ended
	})
	return clean
}

// queueDirtyPages returns once the reader has begun all that a syncfs has queued.
func (c *Conn) queueDirtyPages() error {
	root, err := c.openRoot()
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(root) }()
	if err := unix.Syncfs(root); err != nil {
		return err
	}
	// Requests are read in order, and the kernel never answers this one itself.
	return unix.Fstatfs(root, new(unix.Statfs_t))
}

// openRoot opens the mount's top directory, and never another filesystem that has
// taken its path.
func (c *Conn) openRoot() (int, error) {
	fd, err := unix.Open(c.dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer func() { _ = unix.Close(fd) }()
	var st unix.Statx_t
	if err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, 0, &st); err != nil {
		return -1, err
	}
	if unix.Mkdev(st.Dev_major, st.Dev_minor) != c.device {
		return -1, unix.EXDEV
	}
	return unix.Open("/proc/self/fd/"+strconv.Itoa(fd), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
}
