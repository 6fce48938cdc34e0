package dirwatch

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

const (
	noWatch = -1
	// maxNames bounds the changed names that are kept for one directory. With more,
	// it is listed.
	maxNames = 4096
)

// Tree is the watched directories under one root. Paths are relative to that, which
// itself is "". It is read in passes, one at a time, from [Tree.Begin] to [Tree.End].
// A pass enters the root, and every directory among the names that it is given or
// lists. After one that fails, call [Tree.Distrust].
type Tree struct {
	w *Watcher
	// gitRules says that the reader leaves out what git ignores.
	gitRules bool
	dirs     map[string]*dir
	watched  int

	// awaited has the directories that this pass must enter, if they still exist.
	awaited map[*dir]bool
	// newRules has the directories whose ignore rules have changed. They are marked only
	// when the next pass begins, since one that is under way may go on with the old rules.
	newRules map[*dir]bool
	// doubt says why the next pass lists everything, and problem why this one has
	// left a directory without a watch.
	doubt   string
	problem error
	state   State
}

// State says how well a tree is watched.
type State struct {
	// Watched and Unwatched count directories. Each pass lists the latter.
	Watched, Unwatched int
	// Problem says why some are not watched.
	Problem error
	// Walked is when a pass last began that listed everything, and WalkReason why it did.
	Walked     time.Time
	WalkReason string
}

// identity tells a directory from any other that exists at the same time.
type identity struct{ device, inode uint64 }

// dir is a directory as it was at one path when it was last entered. If it has been
// moved since, its old parent has noted that.
type dir struct {
	tree       *Tree
	parent     *dir
	path, name string
	children   map[string]*dir
	id         identity
	watch      int32
	// names have changed or lead to a change. If whole is set, any may have.
	names map[string]bool
	whole bool
}

// NewTree returns a tree of which nothing is known yet. With gitRules, a change
// to a .gitignore or a .git counts for all that lies beside and below it.
func (w *Watcher) NewTree(gitRules bool) *Tree {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := &Tree{
		w: w, gitRules: gitRules, doubt: "watching began",
		dirs: map[string]*dir{}, awaited: map[*dir]bool{}, newRules: map[*dir]bool{},
	}
	w.trees[t] = true
	return t
}

// Close gives up the tree's watches. A pass that is under way lists all the rest.
func (t *Tree) Close() {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	if root := t.dirs[""]; root != nil {
		root.forget()
	}
	delete(t.w.trees, t)
	if len(t.w.trees) == 0 {
		t.w.limit = t.w.allowed
	}
}

// Begin starts a pass, which hears of every change that has been made by now.
func (t *Tree) Begin() {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	t.w.drain()
	for d := range t.newRules {
		d.doubtAll()
		d.markWay()
	}
	clear(t.newRules)
	if t.doubt != "" {
		// If the doubt arose during the last pass, that has cleared some of its marks.
		t.distrust(t.doubt)
		t.state.Walked, t.state.WalkReason = time.Now(), t.doubt
	}
	t.doubt, t.problem = "", nil
}

// Fence lets the pass hear of the changes that have been made since it began.
func (t *Tree) Fence() {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	t.w.drain()
}

// End completes a pass, and forgets the directories that it found gone.
func (t *Tree) End() {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	for d := range t.awaited {
		d.forget()
	}
	t.awaited = map[*dir]bool{}
	t.w.shed()
	t.state.Watched, t.state.Unwatched, t.state.Problem = t.watched, len(t.dirs)-t.watched, t.problem
}

// State describes the tree as of its last pass.
func (t *Tree) State() State {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	return t.state
}

// Enter is called before the open directory fd is read. If known is true, only
// names may have changed in it or below it since it was last entered. Otherwise
// it must be listed. local says that its filesystem is on this machine.
func (t *Tree) Enter(path string, fd dirfd.FD, device, inode uint64, local bool) (names []string, known bool) {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	if !t.w.trees[t] {
		return nil, false
	}
	d := t.dirAt(path)
	delete(t.awaited, d)
	if id := (identity{device, inode}); d.id != id || d.watch == noWatch {
		t.watch(d, fd, id, local)
	}
	changed, whole := d.names, d.whole
	d.names, d.whole = nil, false
	if d.watch == noWatch {
		d.markWhole()
	}
	if whole {
		for _, child := range d.children {
			t.awaited[child] = true
		}
		return nil, false
	}
	for name := range changed {
		if child := d.children[name]; child != nil {
			t.awaited[child] = true
		}
	}
	return slices.Sorted(maps.Keys(changed)), true
}

// watch makes d stand for the directory fd, of which nothing is known.
func (t *Tree) watch(d *dir, fd dirfd.FD, id identity, local bool) {
	if d.id != id {
		// What lies below may have come along from a place with other ignore rules.
		d.doubtAll()
	}
	d.id, d.whole = id, true
	err := errFilesystem
	if local {
		err = t.w.add(d, fd)
	} else {
		t.w.remove(d)
	}
	if t.problem == nil {
		t.problem = err
	}
}

// dirAt returns the directory at path, whose parent has been entered.
func (t *Tree) dirAt(path string) *dir {
	if d := t.dirs[path]; d != nil {
		return d
	}
	d := &dir{tree: t, path: path, watch: noWatch}
	t.dirs[path] = d
	if path == "" {
		return d
	}
	above, name := split(path)
	d.parent, d.name = t.dirAt(above), name
	if d.parent.children == nil {
		d.parent.children = map[string]*dir{}
	}
	d.parent.children[name] = d
	return d
}

func split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// Revisit counts path as changed, whatever the kernel reports.
func (t *Tree) Revisit(path string) {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	for path != "" {
		above, name := split(path)
		if d := t.dirs[above]; d != nil {
			d.markName(name)
			return
		}
		path = above
	}
}

// Distrust has every directory listed when it is next entered.
func (t *Tree) Distrust(why string) {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	t.distrust(why)
}

func (t *Tree) distrust(why string) {
	if t.doubt == "" {
		t.doubt = why
	}
	if root := t.dirs[""]; root != nil {
		root.doubtAll()
	}
}

// noteChange takes in an event about a name in d, or with "" about d itself.
func (d *dir) noteChange(name string) {
	if name == "" {
		// New permissions decide anew what can be read in it.
		d.markWhole()
		return
	}
	if name == ".git" && d.tree.gitRules {
		d.noteNewRules()
	}
	d.markName(name)
}

func (d *dir) markName(name string) {
	if name == ".gitignore" && d.tree.gitRules {
		d.noteNewRules()
	}
	d.add(name)
	d.markWay()
}

// noteNewRules is for when git may ignore other directories below d than before.
func (d *dir) noteNewRules() {
	if d.parent == nil {
		d.tree.distrust("git's ignore rules changed")
		return
	}
	d.tree.newRules[d] = true
}

func (d *dir) markWhole() {
	d.names, d.whole = nil, true
	d.markWay()
}

// markWay leads the next pass from the root to d. It cannot stop at a directory
// that is marked already, since a pass may just have taken the marks above that.
func (d *dir) markWay() {
	for ; d.parent != nil; d = d.parent {
		d.parent.add(d.name)
	}
}

func (d *dir) add(name string) {
	switch {
	case d.whole:
	case d.names == nil:
		d.names = map[string]bool{name: true}
	case len(d.names) < maxNames:
		d.names[name] = true
	default:
		d.names, d.whole = nil, true
	}
}

// doubtAll has d and all below it listed.
func (d *dir) doubtAll() {
	d.names, d.whole = nil, true
	for _, child := range d.children {
		child.doubtAll()
	}
}

// forget drops d and all below it from the tree.
func (d *dir) forget() {
	t := d.tree
	if t.dirs[d.path] != d {
		return
	}
	for _, child := range d.children {
		child.forget()
	}
	t.w.removeOfMany(d)
	delete(t.dirs, d.path)
	if d.parent != nil {
		delete(d.parent.children, d.name)
	}
}
