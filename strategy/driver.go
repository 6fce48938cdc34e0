package strategy

import (
	"context"
	"os"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Driver is a strategy that only makes a sandbox's directory and removes it.
// snapfs finds the changes by reading that directory, and does the rest itself:
// history, diff, restore, merge, commit, undo and fork.
//
// A sandbox outlives the process, so a driver keeps no state in memory. What it
// must remember goes in [DirSpec.Private]. Calls on different sandboxes may run
// at the same time; those on one sandbox come one after another. Errors are
// shown to users as they are, so they should name the cause and the way out.
type Driver interface {
	// Available returns nil if the driver works on this machine. Otherwise it
	// says what is missing, and how to get it.
	Available() error

	// Create puts the sandbox's files, durably, in the empty directory spec.Path.
	// If spec.Made is set, it may put another directory in that one's place.
	//
	// Tree is the state that is wanted: the source as it was just read, or the
	// starting point of a fork. A driver either writes tree with [DirSpec.Fill],
	// or replaces the directory with a copy of spec.Source. Whatever it made
	// becomes a new sandbox's base, and snapfs changes a fork's files to match
	// tree. If Create fails, snapfs calls Remove.
	Create(ctx context.Context, spec DirSpec, tree snapshot.Entry) error

	// Remove deletes what Create made besides files. Before the call, snapfs has
	// deleted the sandbox's files from spec.Path. After it, snapfs deletes
	// spec.Private, and spec.Path if spec.Made is set and it is still there, empty.
	//
	// After a crash Remove is called again, so it succeeds if parts are missing.
	// It never deletes a file that is left in spec.Path, which may be the user's,
	// and never crosses into a mount.
	Remove(ctx context.Context, spec DirSpec) error
}

// Mounter is a driver whose directory is a mount. Create leaves it unmounted and
// Remove finds it so, with the sandbox's files still in the driver's keeping.
// spec.Path may differ from one Mount to the next.
type Mounter interface {
	Driver
	// Mount makes the sandbox usable at spec.Path. After a crash it keeps a mount
	// that is alive, and replaces one that is dead.
	Mount(ctx context.Context, spec DirSpec) error
	// Unmount does not wait for users of the mount, and succeeds if there is none.
	Unmount(ctx context.Context, spec DirSpec) error
	// Mounted reports whether the sandbox is mounted at spec.Path right now.
	Mounted(spec DirSpec) bool
	// Stamp returns a text that changes whenever the sandbox's files do, mounted
	// or not. It returns "" if it cannot tell, and snapfs then reads the files.
	Stamp(spec DirSpec) string
}

// Excluder is a driver that keeps files of its own in the sandbox.
type Excluder interface {
	Driver
	// Exclude returns gitignore patterns for the paths that snapfs must neither
	// read nor change, in the sandbox and in its source alike.
	Exclude() []string
}

// DirSpec tells a [Driver] where one sandbox's parts are. All paths are absolute.
type DirSpec struct {
	// Name is the sandbox's name.
	Name string
	// Source is the user's real directory, which a driver must not change. For a
	// fork or a pulled sandbox it may be gone, or "".
	Source string
	// Path is the sandbox's directory.
	Path string
	// Made says that snapfs made the directory at Path, so a driver may replace it.
	Made bool
	// Proven tells Remove that the user asked for the removal, and that Path is
	// known to be the sandbox's. Without it, Remove must spare whatever may hold
	// someone's work.
	Proven bool
	// Private is a directory in the store for the driver's own use. It exists
	// from before Create until after Remove.
	Private string
	// AllowOther asks that other users may enter a mount.
	AllowOther bool
	// Trees reads the tree that Create is given.
	Trees *snapshot.Store
}

// Fill writes tree into dir, which is new or empty. It syncs what it writes,
// because a file that a power cut emptied would look like a change.
//
// Clone may be nil. Otherwise it is offered each new, empty file, concurrently,
// and returns true if it has filled it by quicker means, such as a reflink.
func (s DirSpec) Fill(ctx context.Context, dir string, tree snapshot.Entry,
	clone func(path string, e snapshot.Entry, dst *os.File) bool,
) error {
	const shown = 5
	skipped := 0
	warn := func(path, why string) {
		skipped++
		if skipped <= shown {
			notify.Notef(ctx, "warning: %s is not as in the source: %s", phrase.Quote("./"+path), why)
		}
	}
	err := changeset.Export(ctx, s.Trees, tree, dir, changeset.ExportOptions{Sync: true, Clone: clone, Skipped: warn})
	if skipped > shown {
		notify.Notef(ctx, "warning: the same goes for %s", phrase.Count(skipped-shown, "more path"))
	}
	return err
}
