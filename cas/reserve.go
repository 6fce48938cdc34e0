package cas

import (
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

const (
	// reserveSize holds a short tail, a pack's index and one step of a sweep.
	reserveSize = 3 << 20
	// grownSize holds the longest tail as well.
	grownSize = reserveSize + stallAt
	// collectorRoom is the part of it that only freeing space should use.
	collectorRoom = reserveSize / 2
	maxUrgent     = 1 << 20
)

// A reserve is disk space held back, because freeing space takes some. It must
// hold the log's tail, so it grows while much is written, and shrinks afterwards.
type reserve struct {
	fs   vfs.FS
	path string

	spent atomic.Bool // given up, and not yet taken back
	grown atomic.Bool // has grownSize; changed under mu
	mu    sync.Mutex  // guards held and the file; only Store.mu is taken under it
	held  bool
}

// SyncUrgently is Sync for a small change that must work on a full disk, such
// as one that lets space be freed. It may spend the reserve.
func (s *Store) SyncUrgently() error { return s.reserve.spendOn(s.Sync) }

// Urgent returns how many bytes AddUrgently may add now. As the reserve is used
// up, that falls to what it takes to record a deletion.
func (s *Store) Urgent() int64 {
	room, _ := s.Free() // none, if unknown
	room += s.reserve.size()
	s.mu.RLock()
	defer s.mu.RUnlock()
	room -= s.log.end() - s.log.written
	return min(max(room-collectorRoom, room/16, 0), maxUrgent)
}

func (r *reserve) size() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !r.held:
		return 0
	case r.grown.Load():
		return grownSize
	}
	return reserveSize
}

// take takes the reserve if the disk can spare it. A store works without one.
func (r *reserve) take() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f, err := r.fs.Open(r.path); err == nil {
		size, _ := f.Size()
		_ = f.Close()
		r.held = size >= reserveSize
		r.grown.Store(size == grownSize)
	}
	_ = r.allocate(2 * reserveSize)
}

// restore takes back a reserve that was spent. Until it can, new objects are
// refused, or they would fill the room that the collector needs.
func (r *reserve) restore() error {
	if !r.spent.Load() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.allocate(reserveSize)
}

func (r *reserve) allocate(needFree int64) error {
	if r.held {
		return nil
	}
	free, err := r.fs.Free(filepath.Dir(r.path))
	if err != nil {
		return err
	}
	if free < needFree {
		return syscall.ENOSPC
	}
	f, err := r.fs.Create(r.path)
	if err != nil {
		return err
	}
	if err = f.Allocate(reserveSize); errors.Is(err, errors.ErrUnsupported) {
		_, err = f.WriteAt(make([]byte, reserveSize), 0)
	}
	if err := errors.Join(err, f.Close()); err != nil {
		_ = r.fs.Remove(r.path)
		return err
	}
	r.held = true
	r.spent.Store(false)
	return nil
}

// grow makes the reserve fit for a long tail, if the disk can spare that.
func (r *reserve) grow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.held || r.grown.Load() {
		return
	}
	if free, err := r.fs.Free(filepath.Dir(r.path)); err == nil && free >= 2*grownSize {
		r.grown.Store(r.resize(vfs.File.Allocate, grownSize) == nil)
	}
}

// shrink undoes grow, unless the tail turns out to be long.
func (r *reserve) shrink(tailIsShort func() bool) {
	if !r.grown.Load() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// The flag goes first, so that no writer lengthens the tail after the look at it.
	if r.grown.Swap(false) && (!tailIsShort() || r.resize(vfs.File.Truncate, reserveSize) != nil) {
		r.grown.Store(true)
	}
}

func (r *reserve) resize(how func(vfs.File, int64) error, size int64) error {
	f, err := r.fs.Open(r.path)
	if err != nil {
		return err
	}
	return errors.Join(how(f, size), f.Close())
}

// spendOn runs work, and if the disk is full, again without the reserve.
func (r *reserve) spendOn(work func() error) error {
	err := work()
	if (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && r.spend() {
		return work()
	}
	return err
}

func (r *reserve) spend() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.held || r.fs.Remove(r.path) != nil {
		return false
	}
	r.held = false
	r.grown.Store(false)
	r.spent.Store(true)
	// Some filesystems hand the blocks out again only after a commit.
	_ = r.fs.SyncDir(filepath.Dir(r.path))
	return true
}
