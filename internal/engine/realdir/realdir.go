// Package realdir is the only part of the engine that reads or changes real
// directories: the sources of sandboxes, and the directories that drivers make.
//
// An import reads a directory into a stored tree. A landing changes a directory
// from one tree to another, all or nothing. Both need the directory's lock, so
// both are methods of [Locked]. The package also makes a sandbox's directory,
// tells it from any other, and empties it.
package realdir

import (
	"context"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/dirwatch"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Host is what [Dirs] needs from the rest of the engine.
type Host struct {
	// Records returns the record of every sandbox.
	Records func() []*record.Handle
	// Places returns the directories that belong to sandboxes, or are about to.
	Places func() []string
	// Resolve follows the symlinks of an absolute path. It fails if that leads into a
	// mount of this process.
	Resolve func(path string) (string, error)
	// Whole fails if the store lacks any object of a tree.
	Whole func(context.Context, snapshot.Entry) error
	// Imported is told how many bytes the first import of a directory has stored.
	Imported func(bytes int64) error
	// Watcher tells imports what has changed. Without one, each walks its directory.
	Watcher *dirwatch.Watcher
}

// Dirs is the real directories of one store. It is safe for concurrent use.
type Dirs struct {
	storeDir string
	store    *cas.Store
	trees    *snapshot.Store
	host     Host
	// checked maps the ref of each import cache that was found whole to the
	// store's count of losses at that time.
	checked sync.Map

	locks Locks
	// Watches keeps imports from walking.
	Watches *Watches
}

// New returns the real directories of the store at storeDir.
func New(storeDir string, store *cas.Store, trees *snapshot.Store, host Host) *Dirs {
	return &Dirs{storeDir: storeDir, store: store, trees: trees, host: host, Watches: newWatches(host.Watcher, store, trees)}
}

// Locked is the right to import and change one directory. It keeps the engine's
// other calls out, so that no import sees a landing half done and no two landings
// interleave. It does not keep other programs out.
type Locked struct {
	dirs *Dirs
	dir  string
	// gitDir is the directory's repository, if that lies outside it and is locked too.
	gitDir string
	// git is set if imports give, and landings take, a sandbox's view of the directory.
	git *sourceGit
	// isSource says that the directory is a user's, and not one that a driver made.
	isSource bool
	// Unlock releases the directory.
	Unlock func()
}

// Lock takes the right to import and change dir. It waits as [Locks.Lock] does.
func (d *Dirs) Lock(ctx context.Context, dir string) (*Locked, error) {
	return d.lock(ctx, dir, "")
}

func (d *Dirs) lock(ctx context.Context, dir, gitDir string) (*Locked, error) {
	unlock, err := d.locks.Lock(ctx, withGitDir(dir, gitDir)...)
	if err != nil {
		return nil, err
	}
	return &Locked{dirs: d, dir: dir, gitDir: gitDir, Unlock: unlock}, nil
}

// withGitDir lists dir, and gitDir if there is one.
func withGitDir(dir, gitDir string) []string {
	if gitDir == "" {
		return []string{dir}
	}
	return []string{dir, gitDir}
}

// Locks is a set of locks on directories. The zero value is ready to use.
type Locks struct {
	// mu guards held. Nothing else is locked or waited for under it.
	mu sync.Mutex
	// held maps each locked directory to a channel that its unlocking closes.
	held map[string]chan struct{}
}

// Lock waits until no lock is held on any of dirs, on a directory in one, or on one
// above it, and then locks them all at once. It is not re-entrant: a caller that
// holds such a lock waits for itself.
func (l *Locks) Lock(ctx context.Context, dirs ...string) (unlock func(), err error) {
	for other := l.try(dirs); other != nil; other = l.try(dirs) {
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, dir := range dirs {
			close(l.held[dir])
			delete(l.held, dir)
		}
	}, nil
}

// try locks dirs and returns nil, or returns the channel of a lock that is in the way.
func (l *Locks) try(dirs []string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	for other, unlocked := range l.held {
		if overlapsAny(other, dirs) {
			return unlocked
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	for _, dir := range dirs {
		l.held[dir] = make(chan struct{})
	}
	return nil
}

func overlapsAny(dir string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return Overlap(dir, other) })
}

// Overlap reports whether two paths are the same, or one lies in the other.
func Overlap(a, b string) bool { return abspath.Within(a, b) || abspath.Within(b, a) }
