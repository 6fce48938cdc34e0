package snapfs

import (
	"errors"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Kinds of failure, for [errors.Is]. A call that its context ended also matches
// the context's error.
var (
	// ErrInvalid is a request that makes no sense, such as a path that leads
	// out of the sandbox.
	ErrInvalid error = api.ErrInvalid
	// ErrNotFound is a missing source, strategy, sandbox, revision or path.
	ErrNotFound error = api.ErrNotFound
	// ErrExists is a name, a tag or a directory that is taken.
	ErrExists error = api.ErrExists
	// ErrConflict says that both sides changed something, and that nothing was
	// changed. [Conflicts] lists the paths.
	ErrConflict error = api.ErrConflict
	// ErrNeedsForce is a call that could lose something, and was not forced.
	ErrNeedsForce error = api.ErrNeedsForce
	// ErrBusy says that a step is running, or that another process owns the store.
	ErrBusy error = api.ErrBusy
	// ErrUnavailable says that the machine lacks something, such as FUSE.
	ErrUnavailable error = api.ErrUnavailable
	// ErrUnsupported is something that the sandbox's strategy cannot do.
	ErrUnsupported error = api.ErrUnsupported
	// ErrLost says that a sandbox's uncommitted state is gone, as a
	// transaction's is with its connection.
	ErrLost error = api.ErrLost
	// ErrDamaged says that the store fails its checks.
	ErrDamaged error = api.ErrDamaged
	// ErrNoSpace says that the disk, or the sandbox's allowance, is full.
	ErrNoSpace error = api.ErrNoSpace
	// ErrClosed says that the store has been closed.
	ErrClosed error = api.ErrClosed
)

// Conflict is a path that both sides changed.
type Conflict struct {
	Path   string
	Reason string
}

// Conflicts returns the paths behind an [ErrConflict], where they are known.
func Conflicts(err error) []Conflict {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return conflictsOf(known.Conflicts)
	}
	return nil
}

func conflictsOf(in []api.Conflict) (out []Conflict) {
	for _, c := range in {
		out = append(out, Conflict{string(c.Path), c.Reason})
	}
	return out
}
