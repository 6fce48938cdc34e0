package cas

import (
	"fmt"
	"slices"
)

const (
	// writeAt is how much is buffered before it is written and write-back starts.
	writeAt = 512 << 10
	// syncAt is the tail's size at which a sync starts in the background, and
	// stallAt the size at which writers wait for it. The reserve must hold the whole
	// tail, so they wait at writeAt already unless that has grown.
	syncAt  = 8 << 20
	stallAt = 16 << 20
	// idleTail is the size below which a Sync gives back spare disk, and memory
	// beyond keptTail. That much is what the next checkpoint is likely to need.
	idleTail = 256 << 10
	keptTail = 1 << 20
	// maxRecords bounds the open pack's table, its replay and its index.
	maxRecords = 32 << 10
)

// A log is the open pack.
//
//	0               synced      written        end
//	|--- durable ---|--- in the file ---|------|
//	                |---------- tail ----------|
type log struct {
	pack    *pack
	objects map[Hash]span
	tail    []byte
	synced  int64
	written int64
	base    int64 // the pack's size when it was made, which does not count towards full
	records int
	// stuck means that the last write failed. It can simply be tried again.
	stuck bool
	// abandoned means that nothing after synced can be trusted in this file, so
	// the tail must go to a new pack.
	abandoned bool
}

func (l *log) end() int64 { return l.synced + int64(len(l.tail)) }

func (l *log) append(r record) {
	off := l.end()
	l.tail = r.appendTo(l.tail, l.pack.id.salt, off)
	l.records++
	if r.kind.isObject() {
		l.objects[r.hash] = span{uint32(off), uint32(r.total())}
		l.pack.noteBase(r, off)
	}
}

// mark appends a marker for all before off.
func (l *log) mark(off int64) { l.append(newRecord(kindMarker, uint32(off), Hash{}, nil)) }

func (l *log) full(packSize int64) bool {
	return l.end()-l.base >= packSize || l.records >= maxRecords
}

// Sync makes all that was put and set before it durable. Concurrent calls share
// one fdatasync. After an error nothing is lost: a later Sync writes it all.
func (s *Store) Sync() error {
	s.mu.RLock()
	want, done, closed := s.accepted, s.durable, s.closed
	s.mu.RUnlock()
	if closed {
		return ErrClosed
	}
	if done >= want {
		return nil
	}
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	if err := s.usable(); err != nil {
		return err
	}
	if err := s.syncTo(want); err != nil {
		return fmt.Errorf("sync store %s: %w", s.dir, err)
	}
	s.reserve.shrink(s.burstIsOver)
	s.mu.Lock()
	defer s.mu.Unlock()
	if cap(s.log.tail) > keptTail && len(s.log.tail) < idleTail {
		s.log.tail = slices.Clone(s.log.tail)
	}
	return nil
}

func (s *Store) burstIsOver() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.log.tail) < idleTail
}

// syncTo makes the first want records durable. The caller holds syncMu.
func (s *Store) syncTo(want uint64) error {
	s.mu.RLock()
	done, frees := s.durable >= want, s.deleted > s.durable
	s.mu.RUnlock()
	switch {
	case done:
		return nil
	case frees:
		return s.reserve.spendOn(s.advance)
	default:
		return s.advance()
	}
}

// advance makes the tail durable, and leaves a pack that can take more. The
// caller holds syncMu.
func (s *Store) advance() error {
	s.mu.RLock()
	spent := s.log.abandoned || s.log.full(s.packSize)
	s.mu.RUnlock()
	if spent {
		return s.seal()
	}
	return s.syncTail()
}

// syncTail syncs the open pack. The caller holds syncMu.
func (s *Store) syncTail() error {
	s.writeMu.Lock()
	accepted, _, err := s.writeTail()
	end := s.log.written
	s.writeMu.Unlock()
	if err != nil {
		return err
	}
	err = s.log.pack.file.Sync()

	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.mu.Lock()
	l := &s.log
	if err != nil {
		l.abandoned = true
		s.mu.Unlock()
		return err
	}
	l.tail = append(l.tail[:0], l.tail[end-l.synced:]...)
	l.synced, s.durable = end, accepted
	l.mark(end)
	s.mu.Unlock()
	_, _, _ = s.writeTail() // the data is safe; the marker goes with the next write
	return nil
}

// writeTail hands the buffered bytes to the file. It returns how many records
// that covers and where they lie. The caller holds writeMu.
func (s *Store) writeTail() (accepted uint64, at span, err error) {
	l := &s.log
	s.mu.RLock()
	accepted, b := s.accepted, l.tail[l.written-l.synced:]
	s.mu.RUnlock()
	at = span{uint32(l.written), uint32(len(b))}
	_, err = l.pack.file.WriteAt(b, l.written)
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.stuck = err != nil; !l.stuck {
		l.written = at.end()
	}
	return accepted, at, err
}

// A chore is what must be done before the log takes another object.
type chore int

const (
	noChore chore = iota
	mustWrite
	maySync
	mustGrow // or else sync
	mustSync
)

func (s *Store) nextChore() chore {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch l := &s.log; {
	case s.closed:
		return noChore
	case l.abandoned || l.full(s.packSize) || len(l.tail) >= stallAt:
		return mustSync
	case len(l.tail) >= writeAt && !s.reserve.grown.Load():
		return mustGrow
	case l.stuck || l.end()-l.written >= writeAt:
		return mustWrite
	case len(l.tail) >= syncAt:
		return maySync
	}
	return noChore
}

// makeRoom does the log's I/O before an object is accepted, not after, so that
// an error means that it was not.
func (s *Store) makeRoom() error {
	next := s.nextChore()
	if next == mustGrow {
		s.reserve.grow()
		next = s.nextChore()
	}
	if next == mustWrite {
		if err := s.writeBehind(); err != nil {
			return err
		}
		next = s.nextChore()
	}
	if next > maySync {
		s.syncMu.Lock()
		return s.syncIfDue(mustGrow)
	}
	if next == maySync && s.syncMu.TryLock() {
		// A failure stays in the log's state, and the next writer meets it.
		go s.syncIfDue(maySync) //nolint:errcheck // See above.
	}
	return nil
}

// syncIfDue syncs if that chore or a more urgent one is due, and unlocks syncMu.
func (s *Store) syncIfDue(least chore) error {
	defer s.syncMu.Unlock()
	if s.nextChore() < least {
		return nil
	}
	return s.advance()
}

// writeBehind writes the buffer and starts its write-back, so that the next
// sync finds little left to do.
func (s *Store) writeBehind() error {
	s.writeMu.Lock()
	if s.nextChore() != mustWrite {
		s.writeMu.Unlock()
		return nil
	}
	file := s.log.pack.file
	_, at, err := s.writeTail()
	s.writeMu.Unlock()
	if err == nil {
		file.StartSync(int64(at.off), int64(at.size))
	}
	return err
}
