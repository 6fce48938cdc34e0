package fsmodel

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// makers lists the kinds of operation. One that is listed twice is twice as likely.
func makers(opts Options) []func(*Runner) op {
	type list = []func(*Runner) op
	all := list{create, create, create, write, write, write, read, truncate, mkdir, mkdir, unlink, rmdir, rename, rename, symlink, chmod, utimes}
	for _, group := range []struct {
		wanted bool
		more   list
	}{
		{opts.Links, list{link, link}},
		{opts.Xattrs, list{xattr}},
		{opts.FIFOs, list{mkfifo}},
		{opts.Mmap, list{mmap, mmap}},
		{opts.Hold, list{hold, useHeld, useHeld}},
		{opts.Linux, linuxMakers()},
	} {
		if group.wanted {
			all = slices.Concat(all, group.more)
		}
	}
	return all
}

// call makes an operation without a result.
func call(apply func(t *target) error, format string, args ...any) op {
	return op{fmt.Sprintf(format, args...), func(t *target) (string, error) { return "", apply(t) }}
}

// onFile makes an operation on an open file.
func onFile(name string, flags int, apply func(f *os.File) (string, error), format string, args ...any) op {
	return op{fmt.Sprintf("%q: ", name) + fmt.Sprintf(format, args...), func(t *target) (string, error) {
		f, err := t.open(name, flags)
		if err != nil {
			return "", err
		}
		result, err := apply(f)
		return result, errors.Join(err, f.Close())
	}}
}

func (t *target) open(name string, flags int) (*os.File, error) {
	return os.OpenFile(t.path(name), flags|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o666)
}

func digest(data []byte) string {
	return fmt.Sprintf("%d bytes with sum %08x", len(data), crc32.ChecksumIEEE(data))
}

func create(r *Runner) op {
	data, flags := r.data(), pick(r, os.O_TRUNC, os.O_EXCL, os.O_APPEND)
	return onFile(r.name(), os.O_WRONLY|os.O_CREATE|flags, func(f *os.File) (string, error) {
		_, err := f.Write(data)
		return "", err
	}, "create with flags %#x and %d bytes", flags, len(data))
}

func write(r *Runner) op {
	data, off := r.data(), r.offset()
	return onFile(r.file(), os.O_WRONLY, func(f *os.File) (string, error) {
		_, err := f.WriteAt(data, off)
		return "", err
	}, "write %d at %d", len(data), off)
}

func readAt(f *os.File, off, size int64) (string, error) {
	data, err := io.ReadAll(io.NewSectionReader(f, off, size))
	return digest(data), err
}

func read(r *Runner) op {
	off, size := r.offset(), r.offset()
	return onFile(r.file(), os.O_RDONLY, func(f *os.File) (string, error) { return readAt(f, off, size) }, "read %d at %d", size, off)
}

func truncate(r *Runner) op {
	name, size := r.file(), r.offset()
	return onFile(name, os.O_WRONLY, func(f *os.File) (string, error) { return "", f.Truncate(size) }, "truncate to %d", size)
}

func mkdir(r *Runner) op {
	name := r.name()
	return call(func(t *target) error { return unix.Mkdir(t.path(name), 0o777) }, "mkdir %q", name)
}

func mkfifo(r *Runner) op {
	name := r.name()
	return call(func(t *target) error { return unix.Mkfifo(t.path(name), 0o666) }, "mkfifo %q", name)
}

func unlink(r *Runner) op {
	name := r.anything()
	return call(func(t *target) error { return unix.Unlink(t.path(name)) }, "unlink %q", name)
}

func rmdir(r *Runner) op {
	name := r.anything()
	if r.rand.IntN(8) == 0 {
		return call(func(t *target) error { return os.RemoveAll(t.path(name)) }, "remove all of %q", name)
	}
	return call(func(t *target) error { return unix.Rmdir(t.path(name)) }, "rmdir %q", name)
}

func rename(r *Runner) op {
	from, to := r.anything(), r.name()
	return call(func(t *target) error { return unix.Rename(t.path(from), t.path(to)) }, "rename %q to %q", from, to)
}

func link(r *Runner) op {
	from, to := r.file(), r.name()
	return call(func(t *target) error { return unix.Link(t.path(from), t.path(to)) }, "link %q to %q", from, to)
}

func symlink(r *Runner) op {
	to, name := pick(r, "a", "b/c", "nowhere"), r.name()
	return call(func(t *target) error { return unix.Symlink(to, t.path(name)) }, "symlink %q at %q", to, name)
}

func chmod(r *Runner) op {
	name, mode := r.anything(), pick[uint32](r, 0o700, 0o750, 0o755, 0o1777)
	if r.rand.IntN(2) == 0 {
		name, mode = r.file(), pick[uint32](r, 0o600, 0o644, 0o664)
	}
	return call(func(t *target) error { return unix.Chmod(t.path(name), mode) }, "chmod %q to %o", name, mode)
}

func utimes(r *Runner) op {
	name, when := r.anything(), unix.NsecToTimespec(1e18+r.rand.Int64N(1e17))
	return op{fmt.Sprintf("set the times of %q", name), func(t *target) (string, error) {
		if err := unix.UtimesNanoAt(unix.AT_FDCWD, t.path(name), []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return "", err
		}
		var st unix.Stat_t
		err := unix.Lstat(t.path(name), &st)
		return fmt.Sprint(st.Atim, st.Mtim), err
	}}
}

func xattr(r *Runner) op {
	name, key, value := r.anything(), pick(r, "user.a", "user.b"), pick(r, "", "1", "two\x00")
	if r.rand.IntN(3) == 0 {
		return call(func(t *target) error { return unix.Lremovexattr(t.path(name), key) }, "remove %s of %q", key, name)
	}
	flags := pick(r, 0, 0, unix.XATTR_CREATE, unix.XATTR_REPLACE)
	return call(func(t *target) error { return unix.Lsetxattr(t.path(name), key, []byte(value), flags) },
		"set %s of %q with flags %d", key, name, flags)
}

func hold(r *Runner) op {
	name, slot := r.file(), r.rand.IntN(len(target{}.held))
	return call(func(t *target) (err error) {
		t.release(slot)
		t.held[slot], err = t.open(name, os.O_RDWR)
		return err
	}, "hold %q as %d", name, slot)
}

func useHeld(r *Runner) op {
	slot, data, off := r.rand.IntN(len(target{}.held)), r.data(), r.offset()
	return op{fmt.Sprintf("write %d at %d to held %d and read it", len(data), off, slot), func(t *target) (string, error) {
		f := t.held[slot]
		if f == nil {
			return "", nil
		}
		if _, err := f.WriteAt(data, off); err != nil {
			return "", err
		}
		var st unix.Stat_t
		if err := unix.Fstat(int(f.Fd()), &st); err != nil {
			return "", err
		}
		sum, err := readAt(f, 0, st.Size)
		return fmt.Sprintf("%s and %d links", sum, st.Nlink), err
	}}
}
