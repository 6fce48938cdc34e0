package realdir

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirwatch"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	// watchLife is how long a directory stays watched after its last import, and how
	// long after a hook the watches keep the daemon.
	watchLife = 30 * time.Minute
	// lateBound is the longest that imports can miss a change of which the kernel says
	// nothing. If no sweep has begun and finished within it, an import walks.
	lateBound = 2 * time.Minute
)

// Watches has a watch for each import cache that is in use. It is safe for concurrent use.
type Watches struct {
	// watcher is nil if nothing is to be watched.
	watcher *dirwatch.Watcher
	store   *cas.Store
	trees   *snapshot.Store
	now     func() time.Time

	// mu guards the fields below, and those of each watch that say so.
	mu     sync.Mutex
	byRef  map[string]*watch
	hooked time.Time
}

// watch knows what has changed in a directory since one import of it.
type watch struct {
	dir  string
	tree *dirwatch.Tree
	// ignores is nil unless the imports leave ignored directories out.
	ignores *changeset.IgnoreTracker
	dropped atomic.Bool

	// These are guarded by [Watches.mu]. While an import runs, and after one that
	// failed, unfinished is set.
	basis      basis
	unfinished bool
	used       time.Time
	// swept is when the last complete sweep began, and rested when the next may.
	swept, rested time.Time
}

// basis is what an import builds on. A watch is of use only if its last import left the same.
type basis struct {
	root   snapshot.Entry
	gitDir string
	// skipped describes what is left unread.
	skipped string
	losses  uint64
}

func newWatches(watcher *dirwatch.Watcher, store *cas.Store, trees *snapshot.Store) *Watches {
	return &Watches{watcher: watcher, store: store, trees: trees, now: time.Now, byRef: map[string]*watch{}}
}

// begin returns the watch for an import, or nil. The caller holds dir's lock, and
// calls end if the import succeeds.
func (ws *Watches) begin(ref, dir string, f record.Filter, on basis) *watch {
	if ws.watcher == nil {
		return nil
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	now := ws.now()
	w := ws.byRef[ref]
	if w == nil {
		w = &watch{dir: dir, tree: ws.watcher.NewTree(f.SkipsIgnoredDirs())}
		if f.SkipsIgnoredDirs() {
			w.ignores = changeset.NewIgnoreTracker(dir)
		}
		ws.byRef[ref] = w
	}
	switch {
	case w.unfinished:
		w.tree.Distrust("the last import did not finish")
	case w.basis.skipped != on.skipped:
		w.tree.Distrust("other paths are left out than before")
	case w.basis != on:
		w.tree.Distrust("the store's copy was in doubt")
	case now.Sub(w.checked()) > lateBound:
		w.tree.Distrust("the walk in the background was overdue")
	}
	w.basis, w.unfinished, w.used = on, true, now
	return w
}

// end notes the tree that an import gave.
func (ws *Watches) end(w *watch, root snapshot.Entry) {
	if w == nil {
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.basis.root, w.unfinished = root, false
}

// checked returns the time up to which even unreported changes are known.
func (w *watch) checked() time.Time {
	if walked := w.tree.State().Walked; walked.After(w.swept) {
		return walked
	}
	return w.swept
}

// ignoredDirs returns an import's test of whether git ignores a directory, and has
// it visit those for which the answer may have changed. w may be nil.
func (w *watch) ignoredDirs(dir string) func(path string) bool {
	if w == nil {
		return changeset.IgnoredDirs(dir)
	}
	paths, all := w.ignores.Outdated()
	if all {
		w.tree.Distrust("git's info/exclude changed")
	}
	for _, path := range paths {
		w.tree.Revisit(path)
	}
	return w.ignores.Test()
}

// revisit says that a cache's tree was edited at paths, where the next import must look.
func (ws *Watches) revisit(ref string, paths []string, before, after snapshot.Entry) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.byRef[ref]
	if w == nil || w.basis.root != before {
		return
	}
	w.basis.root = after
	for _, path := range paths {
		w.tree.Revisit(path)
	}
}

// Distrust has the next import of dir walk all of it. status shows the reason.
func (ws *Watches) Distrust(dir, why string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byRef {
		if w.dir == dir {
			w.tree.Distrust(why)
		}
	}
}

// Forget stops watching dir, until its next import.
func (ws *Watches) Forget(dir string) {
	ws.dropIf(func(_ string, w *watch) bool { return w.dir == dir })
}

func (ws *Watches) drop(ref string) {
	ws.dropIf(func(other string, _ *watch) bool { return other == ref })
}

func (ws *Watches) dropIf(match func(ref string, w *watch) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for ref, w := range ws.byRef {
		if match(ref, w) {
			w.dropped.Store(true)
			w.tree.Close()
			delete(ws.byRef, ref)
		}
	}
}

// NoteHook says that an agent is at work.
func (ws *Watches) NoteHook() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.hooked = ws.now()
}

// Needed reports whether an agent's next hook is likely to profit from the watches.
func (ws *Watches) Needed() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.watcher == nil || ws.now().Sub(ws.hooked) > watchLife {
		return false
	}
	held, _ := ws.watcher.Usage()
	return held > 0
}

// Describe says how each of dirs is watched, or without any, how all are. It leaves
// out those that have not been imported lately.
func (ws *Watches) Describe(dirs ...string) (all []api.Watch) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	newest := map[string]*watch{}
	for _, w := range ws.byRef {
		other := newest[w.dir]
		if (len(dirs) == 0 || slices.Contains(dirs, w.dir)) && (other == nil || w.used.After(other.used)) {
			newest[w.dir] = w
		}
	}
	for dir, w := range newest {
		st := w.tree.State()
		out := api.Watch{
			Dir: api.Text(dir), Watched: st.Watched, Unwatched: st.Unwatched, LastWalk: st.Walked, WalkReason: st.WalkReason,
			Overflowed: st.WalkReason == dirwatch.Overflowed,
		}
		if st.Problem != nil {
			out.Problem = st.Problem.Error()
		}
		if errors.Is(st.Problem, dirwatch.ErrTooFew) {
			out.Fix = `raise fs.inotify.max_user_watches with sysctl, then run "snapfs daemon stop"`
		}
		all = append(all, out)
	}
	slices.SortFunc(all, func(a, b api.Watch) int { return cmp.Compare(a.Dir, b.Dir) })
	return all
}
