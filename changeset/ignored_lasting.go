package changeset

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// IgnoreTracker is [IgnoredDirs] for repeated walks that each visit only a part of
// a real directory. It says which earlier answers git's own files have outdated,
// and reads an index again only if that has changed. The caller must itself notice
// changes to a .gitignore, and a .git that comes or goes.
type IgnoreTracker struct {
	root string

	mu sync.Mutex // guards all below
	// excludes and indexes have the files on which the answers rest, by path.
	excludes, indexes map[string]fileStamp
	// matched has the directories that a rule matches.
	matched map[string]trackedAnswer
}

// trackedAnswer says whether the index in gitDir has anything in a directory.
type trackedAnswer struct {
	gitDir  string
	tracked bool
}

// fileStamp tells one version of a file from another. It is zero for a missing one.
type fileStamp struct {
	inode uint64
	ctime snapshot.Time
	// recent says that the file may change again and keep its time.
	recent bool
}

// NewIgnoreTracker returns a tracker for the real directory root.
func NewIgnoreTracker(root string) *IgnoreTracker {
	return &IgnoreTracker{
		root: root, excludes: map[string]fileStamp{}, indexes: map[string]fileStamp{}, matched: map[string]trackedAnswer{},
	}
}

// Outdated lists the directories that must be asked about again. If all is true,
// every one must.
func (t *IgnoreTracker) Outdated() (paths []string, all bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	all = t.anyChanged(t.excludes)
	if all {
		clear(t.excludes)
	}
	if all || t.anyChanged(t.indexes) {
		paths = slices.Collect(maps.Keys(t.matched))
		clear(t.indexes)
		clear(t.matched)
	}
	return paths, all
}

func (t *IgnoreTracker) anyChanged(files map[string]fileStamp) bool {
	now := dirfd.Now()
	for path, then := range files {
		if then.recent || t.stamp(path, now) != then {
			return true
		}
	}
	return false
}

// stamp describes a file that is read after the time since.
func (t *IgnoreTracker) stamp(path string, since time.Time) fileStamp {
	var st unix.Stat_t
	if unix.Lstat(filepath.Join(t.root, path), &st) != nil {
		return fileStamp{}
	}
	e := snapshot.FromStat(&st)
	return fileStamp{inode: e.Ino, ctime: e.Ctime, recent: !snapshot.Settled(e.Ctime, since, true)}
}

// Test returns what [IgnoredDirs] does, for one walk.
func (t *IgnoreTracker) Test() func(path string) bool {
	ig := &ignorer{onDisk: t.root, dirs: map[string]*ignoreScope{}}
	started := dirfd.Now()
	return func(path string) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.ignored(ig, path, started)
	}
}

func (t *IgnoreTracker) ignored(ig *ignorer, path string, started time.Time) bool {
	if _, inGit := gitDirOf(path); inGit || path == "" {
		return false
	}
	dir, _ := snapshot.Split(path)
	scope, err := ig.scope(dir)
	if err != nil {
		return false
	}
	repo := scope.repo
	relyOn := func(files map[string]fileStamp, dir, name string) {
		file := snapshot.Join(dir, name)
		if _, known := files[file]; !known && dir != "" {
			files[file] = t.stamp(file, started)
		}
	}
	relyOn(t.excludes, repo.commonDir, "info/exclude")
	if scope.matchName(path, true).file == nil {
		return false
	}
	answer, known := t.matched[path]
	if !known || answer.gitDir != repo.gitDir {
		relyOn(t.indexes, repo.gitDir, "index")
		tracked, err := ig.tracked(repo, path)
		answer = trackedAnswer{gitDir: repo.gitDir, tracked: tracked || err != nil}
		t.matched[path] = answer
	}
	return !answer.tracked
}
