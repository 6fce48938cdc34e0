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
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Host is what [Dirs] needs from the rest of the engine.
type Host struct {
	// Records returns the record of every sandbox.
	Records func() []*record.Handle
	// Places returns the directories that belong to sandboxes, or are about to.
	Places func() []string
	// Whole fails if the store lacks any object of a tree.
	Whole func(context.Context, snapshot.Entry) error
	// Imported is told how many bytes the first import of a directory has stored.
	Imported func(bytes int64) error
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
}

// New returns the real directories of the store at storeDir.
func New(storeDir string, store *cas.Store, trees *snapshot.Store, host Host) *Dirs {
	return &Dirs{storeDir: storeDir, store: store, trees: trees, host: host}
}

// Locked is the right to import and change one directory. It keeps the engine's
// other calls out, so that no import sees a landing half done and no two landings
// interleave. It does not keep other programs out.
type Locked struct {
	dirs *Dirs
	dir  string
	// Unlock releases the directory.
	Unlock func()
}

// Lock takes the right to import and change dir. It waits as [Locks.Lock] does.
func (d *Dirs) Lock(ctx context.Context, dir string) (*Locked, error) {
	unlock, err := d.locks.Lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &Locked{dirs: d, dir: dir, Unlock: unlock}, nil
}

// Locks is a set of locks on directories. The zero value is ready to use.
type Locks struct {
	// mu guards held. Nothing else is locked or waited for under it.
	mu sync.Mutex
	// held maps each locked directory to a channel that its unlocking closes.
	held map[string]chan struct{}
}

// Lock waits until no lock is held on dir, on a directory in it, or on one above
// it. It is not re-entrant: a caller that holds such a lock waits for itself.
func (l *Locks) Lock(ctx context.Context, dir string) (unlock func(), err error) {
	for other := l.try(dir); other != nil; other = l.try(dir) {
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		close(l.held[dir])
		delete(l.held, dir)
	}, nil
}

// try locks dir and returns nil, or returns the channel of a lock that is in its way.
func (l *Locks) try(dir string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	for other, unlocked := range l.held {
		if Overlap(other, dir) {
			return unlocked
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	l.held[dir] = make(chan struct{})
	return nil
}

// Overlap reports whether two paths are the same, or one lies in the other.
func Overlap(a, b string) bool { return abspath.Within(a, b) || abspath.Within(b, a) }
