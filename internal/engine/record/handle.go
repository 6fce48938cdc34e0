package record

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	// IDMark parts a sandbox's name from the rest of its id. No name holds it.
	IDMark = "@"
	// ScratchDir lies in the store, and is emptied each time that is opened.
	ScratchDir = "tmp"
	// firstIno starts the inode numbers of new files: above those of real
	// filesystems, and low enough for JavaScript's numbers.
	firstIno = 1 << 44
)

// Handle is the record of one live sandbox. It is safe for concurrent use.
type Handle struct {
	Name string
	// Dir is the directory of Store.
	Dir   string
	Store *cas.Store
	// Trees adds the bytes that are stored through it to Added.
	Trees *snapshot.Store
	// Added counts all that the sandbox has stored, garbage too, until a recount
	// corrects it. Credit is how many bytes it may store even on a full disk.
	Added, Credit atomic.Int64

	state   atomic.Pointer[State]
	lastIno atomic.Uint64

	// mu is the record's lock; see [Handle.Lock]. It guards unsaved and watcher, and changes to gone.
	mu sync.Mutex
	// unsaved says that the store's ref lags behind state.
	unsaved bool
	watcher func(before, after *State)
	gone    atomic.Bool
}

// New returns the handle of a sandbox in the store at dir. It publishes nothing.
func New(dir string, store *cas.Store, trees *snapshot.Store, name string, st State) *Handle {
	h := &Handle{Name: name, Dir: dir, Store: store}
	h.state.Store(&st)
	h.lastIno.Store(max(st.LastIno, firstIno))
	h.Added.Store(st.Added)
	h.Trees = trees.Via(meter{store, &h.Added, &h.Credit})
	return h
}

// State returns the state that was last published.
func (h *Handle) State() *State { return h.state.Load() }

// Watch has fn called after each change of state, in order. It is called with the
// record's lock held, so it must be quick and must not wait.
func (h *Handle) Watch(fn func(before, after *State)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watcher = fn
}

// setState replaces the state. The caller holds the record's lock.
func (h *Handle) setState(st *State) {
	before := h.state.Swap(st)
	if h.watcher != nil && !h.Gone() {
		h.watcher(before, st)
	}
}

// SetLaterTags replaces the state's later tags. It stores nothing.
func (h *Handle) SetLaterTags(tags []LaterTag) {
	locked := h.Lock()
	defer locked.Unlock()
	st := locked.State
	st.LaterTags = tags
	h.setState(&st)
}

// Head returns the newest checkpoint.
func (h *Handle) Head() *snapshot.Checkpoint { return h.State().Head }

// Path is the sandbox's directory, or "" if it is not a directory.
func (h *Handle) Path() string { return string(h.State().Path) }

// Source is what the sandbox was made of, or "" for a pulled one that has none here.
func (h *Handle) Source() string { return string(h.State().Source) }

// InPlace reports whether the sandbox is its own source, and so has no isolation.
func (h *Handle) InPlace() bool { return h.Path() != "" && h.Path() == h.Source() }

// ID is a name that no later sandbox gets, so that a runner that has kept it
// cannot reach another sandbox of the same name.
func (h *Handle) ID() string {
	return h.Name + IDMark + strconv.FormatInt(h.State().Created.UnixNano(), 36)
}

// Parent returns the checkpoint before c. The first is its own parent, and so
// has no changes.
func (h *Handle) Parent(c *snapshot.Checkpoint) (*snapshot.Checkpoint, error) {
	return h.Trees.Ancestor(c, max(c.Number-1, 0))
}

// Between lists the checkpoints after from and up to last, oldest first.
func (h *Handle) Between(from, last *snapshot.Checkpoint) (between []*snapshot.Checkpoint, err error) {
	for c, err := range h.Trees.History(last) {
		if err != nil {
			return nil, err
		}
		if c.Number <= from.Number {
			break
		}
		between = append(between, c)
	}
	slices.Reverse(between)
	return between, nil
}

// NewIno gives out an inode number.
func (h *Handle) NewIno() uint64 { return h.lastIno.Add(1) }

// LastIno is the highest inode number that was given out.
func (h *Handle) LastIno() uint64 { return h.lastIno.Load() }

// SkipInos keeps the inode numbers up to last from being given out.
func (h *Handle) SkipInos(last uint64) {
	for n := h.LastIno(); n < last; n = h.LastIno() {
		h.lastIno.CompareAndSwap(n, last)
	}
}

// Merger returns a merger that stores its results as this sandbox's.
func (h *Handle) Merger() changeset.Merger {
	return changeset.Merger{
		Trees: h.Trees, NewIno: h.NewIno, Now: time.Now(),
		TempDir: filepath.Join(h.Dir, ScratchDir), Name: h.Name, InPlace: h.InPlace(), UserRules: true,
	}
}

// Update durably publishes a change that does not depend on the workspace's files.
func (h *Handle) Update(change func(*State)) error {
	locked := h.Lock()
	change(&locked.State)
	err := locked.Publish()
	locked.Unlock()
	if err != nil {
		return err
	}
	return h.Store.SyncUrgently()
}

// CatchUp durably stores a state that was only assumed, if there is one.
func (h *Handle) CatchUp() error {
	locked := h.Lock()
	unsaved := locked.Unsaved()
	locked.Unlock()
	if !unsaved {
		return nil
	}
	return h.Update(func(*State) {})
}

// Delete removes the record from the store, durably at the next sync. Whatever
// is published afterwards is dropped.
func (h *Handle) Delete() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.Store.DeleteRef(Refs + h.Name); err != nil {
		return err
	}
	h.gone.Store(true)
	// The caller's sync reports whatever would make these fail.
	_ = h.Store.DeleteRef(h.spareRecord())
	_ = h.Store.DeleteRef(h.spareHead())
	return nil
}

// Retire ends a handle whose record is about to be loaded into another.
func (h *Handle) Retire() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.gone.Store(true)
}

// Gone reports whether the handle has been deleted or retired.
func (h *Handle) Gone() bool { return h.gone.Load() }

// Locked is the right to publish a sandbox's record.
type Locked struct {
	// State starts as a copy of the published one, for the holder to change.
	State
	h *Handle
}

// Lock takes the record's lock. It is held from reading the workspace's tree
// until that is published, so that an older tree never overtakes a newer one.
//
// An fsync in a mount takes it while the kernel holds an inode's lock. So its
// holder must never wait for the kernel's FUSE code, as a notification would.
func (h *Handle) Lock() *Locked {
	h.mu.Lock()
	return &Locked{*h.State(), h}
}

// Unlock gives the lock up.
func (l *Locked) Unlock() { l.h.mu.Unlock() }

// Unsaved reports whether the store still lacks a state that was assumed.
func (l *Locked) Unsaved() bool { return l.h.unsaved }

// Publish makes l.State the sandbox's state. It is durable at the store's next sync.
func (l *Locked) Publish() error {
	h, st := l.h, l.State
	if h.Gone() {
		return nil
	}
	st.HeadID, st.LastIno, st.Added = st.Head.ID, h.LastIno(), h.Added.Load()
	if err := h.write(&st); err != nil {
		return err
	}
	h.setState(&st)
	h.unsaved = false
	return nil
}

// Assume makes l.State the sandbox's state in memory only. The next save stores it.
func (l *Locked) Assume() {
	st := l.State
	l.h.setState(&st)
	l.h.unsaved = true
}

// PublishFact is Publish for a state that is true whether it can be stored or
// not, such as the end of a landing. If the store refuses it, it is assumed.
func (l *Locked) PublishFact() error {
	err := l.Publish()
	if err != nil {
		l.Assume()
	}
	return err
}

// CountingInto returns trees that add what they store to added, and not to Added.
func (h *Handle) CountingInto(added *atomic.Int64) *snapshot.Store {
	return h.Trees.Via(meter{h.Store, added, &h.Credit})
}

// meter counts the bytes that are added to the store through it. It refuses
// nothing, because data that a writer was told is written must be saved. A quota
// refuses earlier, when the write is made.
type meter struct {
	*cas.Store
	added, credit *atomic.Int64
}

func (m meter) Put(data []byte) (cas.Hash, error)    { return m.put(data, m.Add) }
func (m meter) PutRaw(data []byte) (cas.Hash, error) { return m.put(data, m.AddRaw) }

func (m meter) put(data []byte, add func([]byte) (cas.Hash, int, error)) (cas.Hash, error) {
	h, n, err := add(data)
	if errors.Is(err, syscall.ENOSPC) && m.credit.Add(-int64(len(data))) >= 0 {
		h, n, err = m.AddUrgently(data)
	}
	m.added.Add(int64(n))
	return h, err
}

// Transition is a planned change of a sandbox's files.
type Transition struct {
	// Before is the checkpoint that holds what is about to be replaced, and After
	// the head once that is done. They are the same if nothing is recorded.
	Before, After *snapshot.Checkpoint
	Tree          snapshot.Entry
}

// Next drafts the checkpoint that follows head, with all that carries over.
func Next(head *snapshot.Checkpoint, kind snapshot.Kind, tree snapshot.Entry) snapshot.Checkpoint {
	return snapshot.Checkpoint{
		Kind: kind, Time: time.Now(), Tree: tree,
		Base: head.Base, BaseMoved: head.BaseMoved, Conflicts: head.Conflicts, Containers: head.Containers,
	}
}
