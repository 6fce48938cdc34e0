// Package dirfd reaches into real directories through descriptors, one name at a
// time, so that no symlink is followed and no path is too long. Its errors are
// bare errnos: the caller knows the path.
package dirfd

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// FD is an open file or directory.
type FD int

// Retry calls fn again while a signal interrupts it, as happens on FUSE and
// network filesystems whatever the handler's flags.
func Retry(fn func() error) error {
	for {
		if err := fn(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// retryInt is [Retry] for a call that returns a count or a descriptor.
func retryInt(fn func() (int, error)) (n int, err error) {
	err = Retry(func() error {
		n, err = fn()
		return err
	})
	return n, err
}

// OpenRoot opens a directory by path. It alone follows symlinks.
func OpenRoot(path string) (FD, error) {
	return FD(unix.AT_FDCWD).openQuietly(path, unix.O_DIRECTORY)
}

// OpenDir opens a child directory.
func (d FD) OpenDir(name string) (FD, error) {
	return d.openQuietly(name, unix.O_DIRECTORY|unix.O_NOFOLLOW)
}

// OpenFile opens a child for reading. It does not block if that has just been
// replaced by a FIFO.
func (d FD) OpenFile(name string) (FD, error) {
	return d.openQuietly(name, unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY)
}

// Create makes a new, private file and opens it for writing.
func (d FD) Create(name string) (FD, error) {
	return d.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
}

// openQuietly leaves the access time alone, if we own the file.
func (d FD) openQuietly(name string, flags int) (FD, error) {
	fd, err := d.open(name, flags|noAtime)
	if errors.Is(err, unix.EPERM) {
		return d.open(name, flags)
	}
	return fd, err
}

func (d FD) open(name string, flags int) (FD, error) {
	fd, err := retryInt(func() (int, error) { return unix.Openat(int(d), name, flags|unix.O_CLOEXEC, 0o600) })
	return FD(fd), err
}

// Close closes a descriptor that was not written to.
func (d FD) Close() { _ = unix.Close(int(d)) }

// Stat describes d itself.
func (d FD) Stat() (st unix.Stat_t, err error) {
	err = Retry(func() error { return unix.Fstat(int(d), &st) })
	return st, err
}

// Lstat describes a child.
func (d FD) Lstat(name string) (st unix.Stat_t, err error) {
	err = Retry(func() error { return unix.Fstatat(int(d), name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	return st, err
}

// Readlink returns the target of a child.
func (d FD) Readlink(name string) (target string, err error) {
	var buf [4096]byte
	n, err := retryInt(func() (int, error) { return unix.Readlinkat(int(d), name, buf[:]) })
	return string(buf[:max(n, 0)]), err
}

// scratch is as large as a list of attributes, or a value, can be on Linux.
type scratch [64 << 10]byte

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Names lists a newly opened directory, sorted.
func (d FD) Names() (names []string, err error) {
	buf, _ := scratches.Get().(*scratch)
	defer scratches.Put(buf)
	for n := 1; n > 0 && err == nil; {
		n, err = retryInt(func() (int, error) { return unix.ReadDirent(int(d), buf[:]) })
		_, _, names = unix.ParseDirent(buf[:max(n, 0)], -1, names)
	}
	slices.Sort(names)
	// A name that is made again during the listing can come twice.
	return slices.Compact(names), err
}

// ReadAt fills p, unless the file ends first.
func (d FD) ReadAt(p []byte, off int64) (n int, err error) {
	for more := 1; n < len(p) && more > 0 && err == nil; n += max(more, 0) {
		more, err = retryInt(func() (int, error) { return unix.Pread(int(d), p[n:], off+int64(n)) })
	}
	return n, err
}

// NextData returns the first stretch between from and size that is not a hole.
// Where the filesystem cannot tell, that is all the rest.
func (d FD) NextData(from, size int64) (start, end int64) {
	start, err := unix.Seek(int(d), from, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return size, size
	}
	if err == nil {
		end, err = unix.Seek(int(d), start, unix.SEEK_HOLE)
	}
	if err != nil || start < from || end <= start {
		return from, size
	}
	return min(start, size), min(end, size)
}

// Device returns the device that holds a file.
func Device(st *unix.Stat_t) uint64 { return uint64(st.Dev) }

// Xattrs calls fn with each extended attribute of d.
func (d FD) Xattrs(fn func(name, value string)) error {
	// Nearly all files have none, and asking for the size spares the kernel a buffer.
	n, err := retryInt(func() (int, error) { return unix.Flistxattr(int(d), nil) })
	if errors.Is(err, unix.ENOTSUP) || errors.Is(err, unix.ENOSYS) {
		return nil
	}
	if err != nil || n == 0 {
		return err
	}
	buf, _ := scratches.Get().(*scratch)
	defer scratches.Put(buf)
	n, err = retryInt(func() (int, error) { return unix.Flistxattr(int(d), buf[:]) })
	if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(string(buf[:n]), func(r rune) bool { return r == 0 }) {
		n, err := retryInt(func() (int, error) { return unix.Fgetxattr(int(d), name, buf[:]) })
		if err == nil {
			fn(name, string(buf[:n]))
		} else if !errors.Is(err, ErrNoXattr) {
			return err
		}
	}
	return nil
}
