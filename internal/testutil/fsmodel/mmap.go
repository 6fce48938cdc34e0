package fsmodel

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// CopyMapped is copy for memory that maps a file. The kernel does the copying,
// so a page fault happens inside a system call, where Go expects a thread to
// wait. A plain access can deadlock the process that serves the mount.
func CopyMapped(dst, src []byte) error {
	via, err := os.CreateTemp("", "mapped")
	if err != nil {
		return err
	}
	size := min(len(dst), len(src))
	if _, err = via.Write(src[:size]); err == nil {
		_, err = via.ReadAt(dst[:size], 0)
	}
	return errors.Join(err, via.Close(), os.Remove(via.Name()))
}

// writeBack hands a FUSE file's changed pages to its server, as every close
// does. Left to munmap, that would happen under a lock on the address space,
// which a server in this process needs.
func writeBack(f *os.File) error {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func mmap(r *Runner) op {
	data, off := r.data(), r.offset()
	return onFile(r.file(), os.O_RDWR, func(f *os.File) (string, error) {
		info, err := f.Stat()
		if err != nil || info.Size() == 0 {
			return "", err
		}
		mapped, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return "", err
		}
		seen := make([]byte, len(mapped))
		err = errors.Join(CopyMapped(mapped[off%info.Size():], data), CopyMapped(seen, mapped), writeBack(f), unix.Munmap(mapped))
		return digest(seen), err
	}, "store %d at %d through a mapping", len(data), off)
}
