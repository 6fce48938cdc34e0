package cas

import (
	"fmt"
	"strings"
)

const maxRefName = 4096

func (s *Store) setRef(name string, h Hash) error {
	if name == "" || len(name) > maxRefName {
		return fmt.Errorf("a ref's name has 1 to %d bytes, not %d", maxRefName, len(name))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if old, ok := s.refs[name]; ok && old == h {
		return nil
	}
	s.refs[name] = h
	s.gc.root(name, h)
	if s.gc != nil {
		s.keep(h) // It may be a delta, whose base must survive too.
	}
	s.log.appendRef(kindSet, name, h)
	s.accepted++
	return nil
}

// SetRefTo stores a small object and points name at it. It does no I/O, and so
// works on a full disk. Changes to refs are logged in the order of the calls,
// are visible at once, and are durable after the next Sync.
func (s *Store) SetRefTo(name string, data []byte) error {
	h, _, err := s.AddUrgently(data)
	if err != nil {
		return err
	}
	return s.setRef(name, h)
}

// DeleteRef removes name, if it exists. The Sync that follows works even on a
// full disk.
func (s *Store) DeleteRef(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if _, ok := s.refs[name]; ok {
		delete(s.refs, name)
		s.log.appendRef(kindDelete, name, Hash{})
		s.accepted++
		s.deleted = s.accepted
	}
	return nil
}

// appendRef logs a change twice. A lost object can be found again in the
// source, but a lost ref takes history with it.
func (l *log) appendRef(k kind, name string, h Hash) {
	r := newRecord(k, 0, h, []byte(name))
	l.append(r)
	l.append(r)
}

// Ref returns the value of name.
func (s *Store) Ref(name string) (Hash, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	h, ok := s.refs[name]
	return h, ok
}

// Refs returns the refs whose names begin with prefix, by their whole names.
func (s *Store) Refs(prefix string) map[string]Hash {
	s.mu.RLock()
	defer s.mu.RUnlock()
	refs := map[string]Hash{}
	for name, h := range s.refs {
		if strings.HasPrefix(name, prefix) {
			refs[name] = h
		}
	}
	return refs
}

// Doubt returns an ErrDamaged if damage may have hidden a change to a ref, so
// that one may be older than what was acknowledged. It lasts until Repair, and
// Collect refuses meanwhile.
func (s *Store) Doubt() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.doubt {
		return damaged(`%s; run "snapfs fsck --repair"`, doubtText)
	}
	return nil
}

const doubtText = "part of the log is lost, so the latest changes may be missing"
