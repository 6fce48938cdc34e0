package strategy

import "github.com/snapfs-go/snapfs/internal/rpc/api"

// Kinds of failure, for [errors.Is]. They are the same values as those of the
// same names in package snapfs.
var (
	// ErrInvalid is a request that makes no sense or is not allowed.
	ErrInvalid error = api.ErrInvalid
	// ErrNotFound is a missing source, sandbox, path or checkpoint.
	ErrNotFound error = api.ErrNotFound
	// ErrExists is a name that is taken.
	ErrExists error = api.ErrExists
	// ErrConflict says that both sides changed something. Nothing was changed.
	ErrConflict error = api.ErrConflict
	// ErrUnavailable says that the machine lacks something.
	ErrUnavailable error = api.ErrUnavailable
	// ErrUnsupported is something that the strategy cannot do.
	ErrUnsupported error = api.ErrUnsupported
	// ErrLost says that the sandbox is gone with its uncommitted changes.
	ErrLost error = api.ErrLost
)
