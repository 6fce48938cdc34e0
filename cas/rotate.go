package cas

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// seal makes the tail durable and moves on to a new pack. The caller holds
// syncMu.
func (s *Store) seal() error {
	s.mu.RLock()
	abandoned := s.log.abandoned
	s.mu.RUnlock()
	if !abandoned {
		if err := s.syncTail(); err != nil {
			return err
		}
	}
	return s.rotate()
}

// rotate publishes a new pack that holds the tail's objects and every ref, and
// seals the old one at its last good sync. Reads and changes to refs go on
// meanwhile. The caller holds syncMu.
func (s *Store) rotate() error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.lastSeq++
	p := &pack{id: packID{s.lastSeq, rand.Uint32()}}

	s.mu.RLock()
	old, accepted := s.log, s.accepted
	objects, links := maps.Clone(old.objects), old.pack.openLinks()
	next := s.successor(p)
	s.mu.RUnlock()

	path := s.packPath(p.id, packExt)
	err := s.publish(path, next.tail)
	if err == nil {
		p.file, err = s.fs.Open(path)
	}
	if err != nil {
		// The new pack may exist, and then nobody would replay the old one.
		s.mu.Lock()
		s.log.abandoned = true
		s.mu.Unlock()
		return err
	}
	end := next.end()
	next = log{pack: p, objects: next.objects, synced: end, written: end, base: end}
	sealed := newIndex(old.synced, objects, links)

	s.mu.Lock()
	eachRecord(s.log.tail[len(old.tail):], next.append)
	// A large write would otherwise fault a new buffer in for every pack.
	next.tail = append(s.log.tail[:0], next.tail...)
	s.log, s.durable = next, accepted
	if old.pack != nil {
		old.pack.index, old.pack.size = sealed, max(old.pack.size, old.written)
		s.sealed = append(s.sealed, old.pack)
	}
	s.mu.Unlock()

	if old.pack != nil {
		_ = s.writeIndex(old.pack.id, sealed) // Open rebuilds one that is missing
	}
	return nil
}

// successor returns the first content of the next pack. The caller holds mu.
func (s *Store) successor(p *pack) log {
	next := log{pack: p, objects: map[Hash]span{}}
	if old := s.log.pack; old != nil {
		next.append(newRecord(kindFollows, uint32(s.log.synced), Hash{}, []byte(old.id.String())))
	}
	for _, name := range slices.Sorted(maps.Keys(s.refs)) {
		next.appendRef(kindSet, name, s.refs[name])
	}
	if s.doubt {
		next.append(newRecord(kindDoubt, 0, Hash{}, nil))
	}
	// The refs may precede their objects here, since the file appears whole.
	eachRecord(s.log.tail, func(r record) {
		if r.kind.isObject() {
			next.append(r)
		}
	})
	// A pack in which no marker vouches for anything was cut short. There are
	// two, so that this holds for an empty one and after a flipped byte.
	next.mark(next.end())
	next.mark(next.end())
	return next
}
