package dirfd

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// Xattrs calls fn with each extended attribute of d.
func (d FD) Xattrs(fn func(name, value string)) error {
	// Nearly all files have none, and asking for the size spares the kernel a buffer.
	n := 0
	list := func(buf []byte) error {
		return Retry(func() (err error) {
			n, err = unix.Flistxattr(int(d), buf)
			return err
		})
	}
	err := list(nil)
	if errors.Is(err, unix.ENOTSUP) || errors.Is(err, unix.ENOSYS) {
		return nil
	}
	if err != nil || n == 0 {
		return err
	}
	buf, _ := scratches.Get().(*scratch)
	defer scratches.Put(buf)
	if err := list(buf[:]); err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(string(buf[:n]), func(r rune) bool { return r == 0 }) {
		err := Retry(func() (err error) {
			n, err = unix.Fgetxattr(int(d), name, buf[:])
			return err
		})
		if err == nil {
			fn(name, string(buf[:n]))
		} else if !errors.Is(err, ErrNoXattr) {
			return err
		}
	}
	return nil
}
