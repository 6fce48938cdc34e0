package cas

import (
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

// The kinds of error, for errors.Is. A full disk matches syscall.ENOSPC.
var (
	ErrLocked   = vfs.ErrLocked
	ErrNotFound = errors.New("not in the store")
	ErrDamaged  = errors.New("the store is damaged")
	ErrClosed   = errors.New("the store is closed")
)

var errFormat = errors.New("not a store that this version can use")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
