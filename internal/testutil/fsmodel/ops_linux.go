package fsmodel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func linuxMakers() []func(*Runner) op {
	return []func(*Runner) op{fallocate, fallocate, copyRange, copyRange, readSparse, rename2, tmpfile}
}

func fallocate(r *Runner) op {
	const keep = unix.FALLOC_FL_KEEP_SIZE
	mode := pick[uint32](r, 0, keep, keep|unix.FALLOC_FL_PUNCH_HOLE, unix.FALLOC_FL_ZERO_RANGE, keep|unix.FALLOC_FL_ZERO_RANGE)
	off, size := r.offset(), r.offset()
	return onFile(r.file(), os.O_RDWR, func(f *os.File) (string, error) {
		err := unix.Fallocate(int(f.Fd()), mode, off, size)
		if errors.Is(err, unix.EOPNOTSUPP) && mode&unix.FALLOC_FL_ZERO_RANGE != 0 {
			// A model on tmpfs lacks it.
			err = errors.Join(unix.Fallocate(int(f.Fd()), keep|unix.FALLOC_FL_PUNCH_HOLE, off, size),
				unix.Fallocate(int(f.Fd()), mode&keep, off, size))
		}
		return "", err
	}, "fallocate %d at %d with mode %#x", size, off, mode)
}

func copyRange(r *Runner) op {
	from, to, size := r.file(), r.file(), pick(r, r.offset(), 1<<20)
	fromOff, toOff := pick(r, 0, 0, r.offset()), pick(r, 0, 64<<10, r.offset())
	return call(func(t *target) error {
		src, err := t.open(from, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer func() { _ = src.Close() }()
		dst, err := t.open(to, os.O_WRONLY)
		if err != nil {
			return err
		}
		for in, out, n := fromOff, toOff, 1; err == nil && n > 0 && in < fromOff+size && !sameFile(src, dst); {
			n, err = unix.CopyFileRange(int(src.Fd()), &in, int(dst.Fd()), &out, int(fromOff+size-in), 0)
		}
		return errors.Join(err, dst.Close())
	}, "copy %d from %q at %d to %q at %d", size, from, fromOff, to, toOff)
}

func sameFile(a, b *os.File) bool {
	x, errA := a.Stat()
	y, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// readSparse reads only what SEEK_DATA finds. Filesystems differ in where they
// have holes, but none may have one over data.
func readSparse(r *Runner) op {
	return onFile(r.file(), os.O_RDONLY, func(f *os.File) (string, error) {
		info, err := f.Stat()
		if err != nil {
			return "", err
		}
		data := make([]byte, info.Size())
		for end := int64(0); ; {
			start, err := f.Seek(end, unix.SEEK_DATA)
			if errors.Is(err, unix.ENXIO) {
				return digest(data), nil
			} else if err != nil {
				return "", err
			}
			if end, err = f.Seek(start, unix.SEEK_HOLE); err != nil || end <= start {
				return "no progress", err
			}
			if _, err := f.ReadAt(data[start:end], start); err != nil {
				return "", err
			}
		}
	}, "read around the holes")
}

func rename2(r *Runner) op {
	from, to, flags := r.anything(), r.anything(), pick[uint](r, unix.RENAME_EXCHANGE, unix.RENAME_EXCHANGE, unix.RENAME_NOREPLACE)
	return call(func(t *target) error {
		return unix.Renameat2(unix.AT_FDCWD, t.path(from), unix.AT_FDCWD, t.path(to), flags)
	}, "rename %q to %q with flags %d", from, to, flags)
}

func tmpfile(r *Runner) op {
	name, data := r.name(), r.data()
	return call(func(t *target) error {
		f, err := t.open(filepath.Dir(name), os.O_WRONLY|unix.O_TMPFILE)
		if err != nil {
			return err
		}
		if _, err = f.Write(data); err == nil {
			err = unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("/proc/self/fd/%d", f.Fd()), unix.AT_FDCWD, t.path(name), unix.AT_SYMLINK_FOLLOW)
		}
		return errors.Join(err, f.Close())
	}, "write %d to an unnamed file and link it at %q", len(data), name)
}
