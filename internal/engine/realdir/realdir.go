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

	// mu guards locks. Nothing else is locked or waited for under it.
	mu    sync.Mutex
	locks map[*Locked]bool
}

// New returns the real directories of the store at storeDir.
func New(storeDir string, store *cas.Store, trees *snapshot.Store, host Host) *Dirs {
	return &Dirs{storeDir: storeDir, store: store, trees: trees, host: host, locks: map[*Locked]bool{}}
}

// Locked is the right to import and change one directory. It keeps the engine's
// other calls out, so that no import sees a landing half done and no two landings
// interleave. It does not keep other programs out.
type Locked struct {
	dirs     *Dirs
	dir      string
	unlocked chan struct{}
}

// Lock waits until no lock is held on dir, on a directory in it, or on one above
// it. It is not re-entrant: a caller that holds such a lock waits for itself.
func (d *Dirs) Lock(ctx context.Context, dir string) (*Locked, error) {
	l := &Locked{dirs: d, dir: dir, unlocked: make(chan struct{})}
	for other := d.tryLock(l); other != nil; other = d.tryLock(l) {
		select {
		case <-other.unlocked:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return l, nil
}

// tryLock takes l and returns nil, or returns a lock that is in its way.
func (d *Dirs) tryLock(l *Locked) *Locked {
	d.mu.Lock()
	defer d.mu.Unlock()
	for other := range d.locks {
		if Overlap(other.dir, l.dir) {
			return other
		}
	}
	d.locks[l] = true
	return nil
}

// Unlock releases the directory.
func (l *Locked) Unlock() {
	l.dirs.mu.Lock()
	defer l.dirs.mu.Unlock()
	delete(l.dirs.locks, l)
	close(l.unlocked)
}

// Overlap reports whether two paths are the same, or one lies in the other.
func Overlap(a, b string) bool { return abspath.Within(a, b) || abspath.Within(b, a) }
