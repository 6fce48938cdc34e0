package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func (f file) Sync() error { return f.call("fdatasync", unix.Fdatasync) }

func (f file) StartSync(off, n int64) {
	// Without a wait flag this consumes no write error, so Sync still sees it.
	_ = f.call("sync_file_range", func(fd int) error {
		return unix.SyncFileRange(fd, off, n, unix.SYNC_FILE_RANGE_WRITE)
	})
}

func (f file) Allocate(size int64) error {
	return f.call("fallocate", func(fd int) error { return unix.Fallocate(fd, 0, 0, size) })
}

// call runs a system call on the descriptor, safely against a concurrent Close.
func (f file) call(op string, fn func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	closed := conn.Control(func(fd uintptr) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = fn(int(fd))
		}
	})
	if err = errors.Join(closed, err); err != nil {
		return &os.PathError{Op: op, Path: f.Name(), Err: err}
	}
	return nil
}
