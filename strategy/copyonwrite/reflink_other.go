//go:build !linux

package copyonwrite

import (
	"errors"
	"os"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// Only Linux can clone into a file that is already open.
func reflink(*os.File, dirfd.FD) error { return errors.ErrUnsupported }
