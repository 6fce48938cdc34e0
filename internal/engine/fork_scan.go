package engine

import (
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/git/gitview"
	"github.com/snapfs-go/snapfs/snapshot"
)

// forkScan searches the trees of one sandbox's forks for git's locks and repositories.
// It reads only what differs from the last fork's tree, however much is uncommitted.
// Nothing keeps that tree from the collector, and without it a search starts afresh.
// The zero value is ready, and safe for concurrent use.
type forkScan struct {
	mu sync.Mutex
	// unlocked is a tree without locks.
	unlocked snapshot.Entry
	// dotGits has all the paths of listed that are called .git, and perhaps others.
	listed  snapshot.Entry
	dotGits []string
}

// withoutLocks returns tree without git's lock files. Base has none.
func (f *forkScan) withoutLocks(trees *snapshot.Store, tree, base snapshot.Entry) (snapshot.Entry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.unlocked.Exists() {
		f.unlocked = base
	}
	unlocked, err := gitstate.WithoutLocks(trees, tree, f.unlocked)
	if record.IsDamage(err) {
		unlocked, err = gitstate.WithoutLocks(trees, tree, base)
	}
	if err == nil {
		f.unlocked = unlocked
	}
	return unlocked, err
}

// findDotGits lists paths among which are all those of tree that are called .git.
// Afresh does the same without the help of an earlier fork.
func (f *forkScan) findDotGits(trees *snapshot.Store, tree snapshot.Entry, afresh func() ([]string, error)) (found []string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listed.Exists() {
		found, err = gitview.ChangedDotGits(trees, f.listed, tree)
		found = slices.Concat(f.dotGits, slices.DeleteFunc(found, func(path string) bool { return slices.Contains(f.dotGits, path) }))
	}
	if !f.listed.Exists() || record.IsDamage(err) {
		found, err = afresh()
	}
	if err == nil {
		f.listed, f.dotGits = tree, found
	}
	return found, err
}
