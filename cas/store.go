package cas

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

// The kinds of error, for errors.Is. A full disk matches syscall.ENOSPC.
var (
	ErrLocked   = vfs.ErrLocked
	ErrNotFound = errors.New("not in the store")
	ErrDamaged  = errors.New("the store is damaged")
	ErrClosed   = errors.New("the store is closed")
)

var errFormat = errors.New("not a store that this version can use")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// A Store is an open store. All its methods are safe for concurrent use.
type Store struct {
	dir      string
	fs       vfs.FS
	lock     io.Closer
	packSize int64
	pins     pins
	reserve  reserve
	format   atomic.Int32

	// The locks, in the order in which they are taken.

	// collectMu admits one collection at a time.
	collectMu sync.Mutex
	// packsMu keeps sealed packs as they are. A sweep, Check, Repair and Close
	// hold it; nobody waits for a pin under it.
	packsMu sync.Mutex
	// syncMu is held through a sync or a change of pack. It guards lastSeq.
	syncMu  sync.Mutex
	lastSeq uint64
	// writeMu is held while the tail is written, and keeps its bytes in place.
	writeMu sync.Mutex
	// mu guards the rest, and is never held during I/O.
	mu       sync.RWMutex
	log      log
	sealed   []*pack // oldest first
	refs     map[string]Hash
	bad      map[place]bool // copies whose last read failed
	losses   uint64         // counts the reads that failed
	doubt    bool           // damage may have hidden a change to a ref
	accepted uint64         // counts the records that callers appended
	durable  uint64         // accepted, as of the last good sync
	deleted  uint64         // accepted, as of the last DeleteRef
	gc       *collection    // nil unless one is running
	closed   bool
}

// Size returns the bytes that packs and indexes take, buffered ones included.
func (s *Store) Size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	size := s.log.end()
	for _, p := range s.sealed {
		size += p.size + p.index.fileSize()
	}
	return size
}

// Free returns how many more bytes fit on the store's disk.
func (s *Store) Free() (int64, error) { return s.fs.Free(s.dir) }

// Close syncs the store and releases its lock, even if the sync fails. Closing
// it again does nothing.
func (s *Store) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	want := s.accepted
	s.mu.Unlock()
	if again {
		return nil
	}
	s.packsMu.Lock()
	defer s.packsMu.Unlock()
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	err := s.syncTo(want)
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if err == nil && !s.log.abandoned {
		// Without the last marker, damage to the last changes would pass for a torn
		// tail. The changes themselves are durable whatever this returns.
		_ = s.log.pack.file.Sync()
	}
	return errors.Join(err, s.release())
}

// release closes every file. All that matters in them has been synced.
func (s *Store) release() error {
	for _, p := range s.sealed {
		_ = p.file.Close()
	}
	if s.log.pack != nil {
		_ = s.log.pack.file.Close()
	}
	return s.lock.Close()
}

// usable returns ErrClosed once Close has begun.
func (s *Store) usable() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return ErrClosed
	}
	return nil
}
