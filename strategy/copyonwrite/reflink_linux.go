package copyonwrite

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

func reflink(dst *os.File, src dirfd.FD) error {
	return dirfd.Retry(func() error { return unix.IoctlFileClone(int(dst.Fd()), int(src)) })
}
