// Package strategy defines how a resource is isolated while tools work on it.
// A custom strategy is a [Driver], which makes a directory and leaves the rest
// to snapfs, or a nine-method [Strategy], which keeps its own history.
//
// The built-in strategies are in the packages below this one. Runners choose
// them by name, through package snapfs. Package strategytest holds the suite
// that every strategy is to pass.
package strategy

import (
	"context"
	"encoding/json"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Strategy makes and manages sandboxes of one kind.
//
// A resource, the source, is isolated in a sandbox. Changes are made to the
// sandbox, by Write or by any program working in its directory, and reach the
// source only through Commit. The base is the last state that the two had in
// common: at first that of Create, then that of the last Commit.
//
// A sandbox lives from Create to Cleanup, and may outlive the process: all that
// is needed to find it again belongs in its [SandboxRef], which snapfs stores.
// A strategy whose sandboxes cannot, such as an open transaction, answers
// [ErrLost] afterwards.
//
// Calls on different sandboxes may run at the same time; snapfs makes those on
// one sandbox one after another. A call that fails changes nothing, and should
// wrap one of this package's errors where one fits.
type Strategy interface {
	// Create makes a sandbox of source, which the caller knows as resourceID.
	// The source of a directory strategy is an absolute path.
	Create(ctx context.Context, resourceID, source string) (SandboxRef, error)

	// Read returns the content at path: a slash-separated path from the
	// sandbox's root, or whatever addresses this kind of resource, such as a
	// query. A path that leads out of the sandbox, by ".." or by a symlink, is
	// [ErrInvalid]; a missing one is [ErrNotFound].
	Read(ctx context.Context, ref SandboxRef, path string) ([]byte, error)

	// Write replaces the content at path, making directories as needed, and
	// says what changed. Like Read, it cannot leave the sandbox.
	Write(ctx context.Context, ref SandboxRef, path string, content []byte) (Change, error)

	// Diff lists all changes since the base, whatever made them.
	Diff(ctx context.Context, ref SandboxRef) (DiffView, error)

	// Commit applies those changes to the source, all or none, and returns
	// them. It keeps what others changed in the source meanwhile, or else fails
	// with [ErrConflict]. The sandbox lives on.
	Commit(ctx context.Context, ref SandboxRef) (DiffView, error)

	// Rollback returns the sandbox to the base.
	Rollback(ctx context.Context, ref SandboxRef) error

	// Checkpoint saves the present state, and returns an id for it.
	Checkpoint(ctx context.Context, ref SandboxRef) (string, error)

	// RestoreCheckpoint returns the sandbox to a saved state, any number of
	// times. An id that the strategy does not know is [ErrNotFound].
	RestoreCheckpoint(ctx context.Context, ref SandboxRef, id string) error

	// Cleanup discards the sandbox with its uncommitted changes and all that
	// was made for it. It succeeds if the sandbox is already gone.
	Cleanup(ctx context.Context, ref SandboxRef) error
}

// SandboxRef identifies a sandbox. It is stored and shown, so it must hold no
// password or other secret.
type SandboxRef struct {
	// ID tells the sandbox from the strategy's others.
	ID string `json:"id"`
	// ResourceID is the caller's name for the resource.
	ResourceID string `json:"resource_id"`
	// Source is what the sandbox was made of.
	Source string `json:"source"`
	// Path is the absolute directory in which tools work. It is empty if the
	// sandbox is not a directory.
	Path string `json:"path"`
	// State is the strategy's own, and is handed back as it was given.
	State json.RawMessage `json:"state,omitempty"`
}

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
