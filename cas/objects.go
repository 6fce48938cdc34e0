package cas

import (
	"fmt"
	"iter"
	"slices"
)

// Put stores data, unless the store has it, and returns its name. It does not
// keep data. The object is readable at once and durable after the next Sync.
func (s *Store) Put(data []byte) (Hash, error) {
	h, _, err := s.put(data, true)
	return h, err
}

// PutRaw is Put without an attempt to compress, for small, urgent objects.
func (s *Store) PutRaw(data []byte) (Hash, error) {
	h, _, err := s.put(data, false)
	return h, err
}

// Add is Put, and also says by how many bytes the store grew.
func (s *Store) Add(data []byte) (h Hash, added int, err error) { return s.put(data, true) }

// AddRaw is Add without an attempt to compress.
func (s *Store) AddRaw(data []byte) (h Hash, added int, err error) { return s.put(data, false) }

// AddUrgently is AddRaw without any I/O, and so works on a full disk. The
// caller keeps to what Urgent allows, which the reserve can take.
func (s *Store) AddUrgently(data []byte) (h Hash, added int, err error) {
	return s.putAfter(data, false, func() error { return nil })
}

func (s *Store) put(data []byte, compress bool) (Hash, int, error) {
	return s.putAfter(data, compress, func() error {
		if err := s.reserve.restore(); err != nil {
			return err
		}
		return s.makeRoom()
	})
}

// putAfter calls prepare before it appends an object that the store lacks.
func (s *Store) putAfter(data []byte, compress bool, prepare func() error) (Hash, int, error) {
	if len(data) > MaxObject {
		return Hash{}, 0, fmt.Errorf("an object of %d bytes exceeds the limit of %d", len(data), MaxObject)
	}
	h := Sum(data)
	if s.Keep(h) {
		return h, 0, nil
	}
	c, _ := codecs.Get().(*codec)
	defer codecs.Put(c)
	r := c.encode(h, data, compress)
	if err := prepare(); err != nil {
		return Hash{}, 0, fmt.Errorf("write to store %s: %w", s.dir, err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return Hash{}, 0, ErrClosed
	}
	if s.keep(h) {
		return h, 0, nil
	}
	s.gc.spare(h)
	s.log.append(r)
	s.accepted++
	return h, int(r.total()), nil
}

// Keep reports whether the store has a copy of h that is not known to be
// damaged, with all that it takes to read that copy. If so, h survives a
// collection that is running, as after a Put; objects that h refers to do not.
func (s *Store) Keep(h Hash) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !s.closed && s.keep(h)
}

// keep is Keep for a caller that holds mu.
func (s *Store) keep(h Hash) bool {
	kept, _ := s.keepUntried(h, nil)
	return kept
}

// keepUntried looks for a way to read h, and spares every object on it. It adds
// the deltas that it meets to tried, since leftover copies may form a circle.
func (s *Store) keepUntried(h Hash, tried []place) (bool, []place) {
	for at := range s.copies(h) {
		if s.bad[at] || at.pack.condemned && !s.gc.survives(h) || slices.Contains(tried, at) {
			continue
		}
		kept := true
		if base, isDelta := at.base(); isDelta {
			kept, tried = s.keepUntried(base, append(tried, at))
		}
		if kept {
			s.gc.spare(h)
			return true, tried
		}
	}
	return false, tried
}

// SizeOf returns the bytes that one copy of h takes, or zero if there is none.
func (s *Store) SizeOf(h Hash) int64 { return int64(s.newest(h).size) }

// Losses counts the times that objects were found unreadable. While it stays
// the same, what Keep has vouched for still holds, unless it was collected.
func (s *Store) Losses() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.losses
}

// copies yields the places of h, newest first. The caller holds mu.
func (s *Store) copies(h Hash) iter.Seq[place] {
	return func(yield func(place) bool) {
		if at, ok := s.log.objects[h]; ok && !yield(place{s.log.pack, at}) {
			return
		}
		for _, p := range slices.Backward(s.sealed) {
			if at, ok := p.index.find(&h); ok && !yield(place{p, at}) {
				return
			}
		}
	}
}

// Get returns the content of h, verified against its name. The caller owns it.
func (s *Store) Get(h Hash) ([]byte, error) { return s.AppendTo(nil, h) }

// AppendTo is Get into the caller's buffer, which it returns as it was on error.
func (s *Store) AppendTo(buf []byte, h Hash) ([]byte, error) {
	r := s.newReader()
	defer r.release()
	out, err := r.object(buf, h, 0)
	if err != nil {
		return buf, fmt.Errorf("object %v: %w", h, err)
	}
	return out, nil
}

func (s *Store) untried(h Hash, tried []place) (at place, bad bool, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return place{}, false, ErrClosed
	}
	for at := range s.copies(h) {
		if !slices.Contains(tried, at) {
			return at, s.bad[at], nil
		}
	}
	return place{}, false, ErrNotFound
}

// judge records whether a copy could be read, so that Put does not rely on a
// bad one. It reports whether the copy is still part of the store.
func (s *Store) judge(h Hash, at place, good bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.bad, at)
	if s.closed || !slices.Contains(slices.Collect(s.copies(h)), at) {
		return false
	}
	if !good {
		s.bad[at] = true
		s.losses++
	}
	return true
}
