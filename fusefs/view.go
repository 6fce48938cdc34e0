package fusefs

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// ErrClosed reports the use of a view after [View.Close].
var ErrClosed = errors.New("the view is closed")

// Options connect a view to its owner. Budget and NewIno are required.
type Options struct {
	// Budget is shared by all views of a store.
	Budget *Budget
	// NewIno gives fresh inode numbers and link ids. It is called under the
	// view's lock.
	NewIno func() uint64
	// Pin is held around each background Put until its hash is recorded in the
	// view. It is called with no lock held, and never by Cut or Swap, whose
	// caller protects what they store.
	Pin func() (release func())
	// Sync serves fsync, with no lock held. The owner cuts, publishes and syncs.
	Sync func() error
	// Dirtied is called on the first change after a cut, failed or not. It is
	// called under the view's lock.
	Dirtied func()
	// Admit is asked, with no lock held, before data is accepted. It is given
	// the view's bytes that are not stored yet, the new ones included. An error
	// that wraps EDQUOT or ENOSPC goes to the writer.
	Admit func(unsaved int64) error
	// Owner, if set, turns an entry's owner into the one that the kernel is
	// told. It is called under the view's lock.
	Owner func(uid, gid uint32) (uint32, uint32)
	// CompressedLater, if set, reports whether the owner's collector compresses
	// what is stored raw. If so, blocks that someone waits for are stored raw. It is
	// called with no lock held.
	CompressedLater func() bool
	// StatDir is a directory on the filesystem that statfs reports.
	StatDir string
}

// View is a writable tree. It is safe for concurrent use.
type View struct {
	trees *snapshot.Store
	opts  Options

	// unsaved is the memory of this view's dirty blocks. It changes under mu.
	unsaved atomic.Int64
	// failing is set, under mu, while the last attempt to store has failed.
	failing atomic.Bool

	// cutMu lets one Cut, Swap or Close run at a time, so that cuts apply in the
	// order they were taken. It comes before mu. No request takes it.
	cutMu sync.Mutex

	// mu guards the fields below and every node, listing and block. It is held
	// to read a directory or the block that a write changes in part. It is never
	// held to write to the store, to read a file, to call Swap's plan or to
	// notify the kernel, which may be waiting for one of our answers.
	mu sync.Mutex
	// wake, on mu, signals the end of a freeze or of a block's Put.
	wake sync.Cond
	// frozen keeps changes waiting while Swap runs. Reads go on.
	frozen bool
	closed bool

	root   *node
	nodes  map[uint64]*node
	lastID uint64
	// listed holds the directories that have a listing, by its id.
	listed map[uint64]*node
	// metLinks says that hard-linked files may be loaded.
	metLinks bool

	// Changes are stamped with epoch, which each cut advances. Those up to saved
	// are in last, the result of the last good cut.
	epoch, saved uint64
	last         snapshot.Entry
	// cutting is the cut that is being stored.
	cutting *cut
	// backlog counts the files made since a cut failed, plus one. It is zero
	// while cuts succeed.
	backlog int

	// Dirty blocks wait in fresh if they hold only new data, which is seldom
	// written twice, and otherwise in hot.
	fresh, hot queue
	workers    int // goroutines that store them
	putting    int // Puts under way

	ahead   lookahead
	decoded decoded

	// kernel is nil unless the view is mounted.
	kernel notifier
}

// NewView returns a view whose present state is the directory root.
func NewView(trees *snapshot.Store, root snapshot.Entry, opts Options) *View {
	v := &View{trees: trees, opts: opts, nodes: map[uint64]*node{}, listed: map[uint64]*node{}, epoch: 1, last: root}
	v.wake.L = &v.mu
	v.root = v.newNode(root)
	return v
}

// lockToChange takes mu once the view is not frozen.
func (v *View) lockToChange() {
	v.mu.Lock()
	for v.frozen {
		v.relieve()
		v.wake.Wait()
	}
}

// Relieve has the mount serve other requests while the present one waits. An
// [Options.Admit] that is about to take long calls it first.
func (v *View) Relieve() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.relieve()
}

func (v *View) relieve() {
	if v.kernel != nil {
		v.kernel.Relieve()
	}
}

// Unsaved returns the memory of the blocks that the next Cut must store.
func (v *View) Unsaved() int64 { return v.unsaved.Load() }

// Live reports all that the view needs from the store: the trees and files
// that its nodes stand on, unlinked and replaced ones too, and the blocks that
// no entry names yet. It calls fn and block with no lock held.
func (v *View) Live(fn func(snapshot.Entry), block func(cas.Hash)) {
	entries, hashes := v.live()
	for _, e := range entries {
		fn(e)
	}
	for _, h := range hashes {
		block(h)
	}
}

func (v *View) live() (entries []snapshot.Entry, hashes []cas.Hash) {
	v.mu.Lock()
	defer v.mu.Unlock()
	add := func(b *block) {
		if !b.hash.IsZero() {
			hashes = append(hashes, b.hash)
		}
	}
	entries = append(entries, v.last)
	for _, n := range v.nodes {
		// Whatever has a name stands on a part of the last cut.
		if v.gone(n) && !n.e.Content.IsZero() {
			entries = append(entries, n.base())
		}
		if n.edit != nil {
			for _, b := range n.edit.blocks {
				add(b)
			}
		}
	}
	if v.cutting != nil {
		for _, b := range v.cutting.blocks {
			add(b)
		}
	}
	return entries, hashes
}

// Close drops all that no cut has saved and gives back the view's share of the
// budget. Afterwards the view writes nothing to the store.
func (v *View) Close() {
	v.cutMu.Lock()
	defer v.cutMu.Unlock()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	for _, n := range v.nodes {
		v.free(n)
	}
	v.root.dir = &directory{}
	for v.putting > 0 {
		v.wake.Wait()
	}
}

// sync serves fsync.
func (v *View) sync(id uint64) syscall.Errno {
	v.lockToChange()
	n, errno := v.node(id)
	if errno == 0 && n.replaced {
		errno = syscall.ESTALE
	}
	needed := errno == 0 && !v.gone(n)
	v.mu.Unlock()
	if errno != 0 {
		return errno
	}
	if !needed || v.opts.Sync == nil {
		return 0
	}
	if err := v.opts.Sync(); err != nil {
		return spaceErrno(err, syscall.EIO)
	}
	return 0
}

// spaceErrno tells a lack of room from other errors. No other errno of the
// store's may reach a program: its ENOENT is not the program's.
func spaceErrno(err error, other syscall.Errno) syscall.Errno {
	for _, errno := range [...]syscall.Errno{syscall.EDQUOT, syscall.ENOSPC} {
		if errors.Is(err, errno) {
			return errno
		}
	}
	return other
}

func now() snapshot.Time { return snapshot.TimeOf(time.Now()) }
