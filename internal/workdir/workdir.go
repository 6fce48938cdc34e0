// Package workdir is the contract between the engine and the strategies whose
// sandbox is a directory that snapfs does not serve itself. Such a strategy only
// fills or mounts the directory. The engine finds its changes by importing
// it, and does history, diff, restore, merge and commit.
//
// The package also tells a sandbox's directory from any other, and empties it.
package workdir

import (
	"context"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Spec says where one sandbox's parts are. All paths are absolute.
type Spec struct {
	// Name is the sandbox's.
	Name string
	// Source is the user's real directory.
	Source string
	// Path is where the sandbox stands.
	Path string
	// Made says that snapfs made the directory at Path, and so may replace it.
	Made bool
	// Proven tells Remove that the user asked for it, and that the sandbox was
	// the engine's own. Otherwise it must spare whatever may hold someone's work.
	Proven bool
	// Private is a directory in the store for the driver's own use. It exists
	// from before Create until after Remove.
	Private string
	// AllowOther asks that other users may enter a mount.
	AllowOther bool
	Trees      *snapshot.Store
}

// Driver makes the directories of one strategy. It keeps no state in memory.
// Calls on one sandbox come one after another. Errors are worded for users,
// and drivers may speak to them through package notify.
type Driver interface {
	// Available says what this machine lacks, and how to get it.
	Available() error
	// Create fills the empty directory spec.Path. Tree is the state that is
	// wanted: the source as just imported, or a fork's starting point. Whatever
	// Create makes of it becomes a new sandbox's base; a fork is then brought
	// to tree by the engine. After a failure the engine calls Remove.
	Create(ctx context.Context, spec Spec, tree snapshot.Entry) error
	// Remove deletes what was made for the sandbox besides its files, which the
	// engine has taken out of spec.Path. Parts may be missing already. It never
	// touches the user's own files, and never crosses into a mount.
	Remove(ctx context.Context, spec Spec) error
}

// Mounter is a driver whose directory is a mount. Create leaves it unmounted,
// and Remove finds it so. spec.Path may differ from one Mount to the next.
type Mounter interface {
	Driver
	// Mount makes the sandbox usable. After a crash it may find the mount
	// alive, and keeps it, or dead, and replaces it.
	Mount(ctx context.Context, spec Spec) error
	// Unmount does not wait for users of the mount, and succeeds if there is none.
	Unmount(ctx context.Context, spec Spec) error
	// Mounted reports whether the sandbox stands at spec.Path right now.
	Mounted(spec Spec) bool
	// Stamp returns a text that changes whenever the sandbox's files do, mounted
	// or not. It is empty if that cannot be told.
	Stamp(spec Spec) string
}

// Excluder is a driver that keeps files of its own in the sandbox.
type Excluder interface {
	Driver
	// Exclude gives gitignore patterns for what is opaque, in the sandbox and
	// in its source alike.
	Exclude() []string
}
