package cas

import (
	"errors"
	"io/fs"
	"slices"
)

// load reads the indexes and the open pack. It needs no free space, unless the
// store is new.
func (s *Store) load() error {
	l, err := s.listPacks()
	if err != nil {
		return err
	}
	for _, temp := range l.temps {
		_ = s.fs.Remove(temp) // it only wastes space
	}
	s.lastSeq = l.lastSeq
	if len(l.packs) == 0 {
		s.doubt = len(l.orphans) > 0
		return s.rotate()
	}
	newest := l.packs[len(l.packs)-1]
	for _, id := range l.packs {
		p := &pack{id: id}
		if p.file, err = s.fs.Open(s.packPath(id, packExt)); err != nil {
			return err
		}
		if id == newest {
			s.log.pack = p
		} else {
			s.sealed = append(s.sealed, p)
		}
		if p.size, err = p.file.Size(); err != nil {
			return err
		}
	}
	all := append(slices.Clone(s.sealed), s.log.pack)
	for i, p := range s.sealed {
		if err := s.loadSealed(p, all[i+1]); err != nil {
			return err
		}
		s.markCutOff(p)
	}
	if err := s.loadLog(); err != nil {
		return err
	}
	// A pack gets its index only after its successor exists. An index of the newest
	// pack, or of a later one, therefore shows that a pack was lost.
	if l.indexed[newest] || newest.seq < l.lastSeq {
		s.doubt, s.log.abandoned = true, true
	}
	return nil
}

func (s *Store) loadSealed(p, next *pack) (err error) {
	p.index, err = s.readIndex(p.id)
	missing := errors.Is(err, fs.ErrNotExist)
	if !missing && !errors.Is(err, ErrDamaged) {
		return err
	}
	if p.index, err = rebuildIndex(p, next); err != nil {
		return err
	}
	// A crash can leave an index unwritten. A damaged one stays for Check to
	// report, since it says something about the disk.
	if missing {
		_ = s.writeIndex(p.id, p.index) // the next Open tries again
	}
	return nil
}

// markCutOff keeps Put from relying on what lay past the end of a pack that was
// cut short.
func (s *Store) markCutOff(p *pack) {
	if p.size >= p.index.length {
		return
	}
	for _, e := range p.index.entries {
		if e.end() > p.size {
			s.bad[place{p, e.span}] = true
		}
	}
}

// rebuildIndex reads a sealed pack. What follows its last good sync may look
// whole and yet not be on the disk, so the next pack says where that was.
func rebuildIndex(p, next *pack) (*index, error) {
	name := p.id.String()
	start, err := scan(next.file, next.id.salt, min(next.size, int64(headerSize+len(name))))
	if err != nil {
		return nil, err
	}
	length, told := p.size, false
	for _, st := range start.stretches {
		if st.kind == kindFollows && st.name == name {
			length, told = min(length, int64(st.value)), true
		}
	}
	found, err := scan(p.file, p.id.salt, length)
	if !told {
		length = found.trim()
	}
	return newIndex(length, found.objects(), found.links), err
}

// loadLog replays the open pack.
func (s *Store) loadLog() error {
	l, p := &s.log, s.log.pack
	found, err := scan(p.file, p.id.salt, p.size)
	if err != nil {
		return err
	}
	length := found.trim()
	l.objects, l.records = found.objects(), len(found.stretches)
	p.links = found.links
	// Every pack is made with a marker, so one that has none was cut short.
	s.doubt = found.synced == 0
	l.abandoned = s.doubt || length < p.size
	for _, st := range found.stretches {
		s.replay(st)
		if st.end() <= found.synced {
			l.synced = st.end()
		} else if st.kind != kindMarker {
			// Nothing vouches for this record: it may exist only in a page cache
			// that a failed sync left behind. It is written again before use.
			l.abandoned = true
			s.accepted++
		}
	}
	l.written, l.tail = l.synced, make([]byte, length-l.synced)
	_, err = p.file.ReadAt(l.tail, l.synced)
	return err
}

func (s *Store) replay(st stretch) {
	switch {
	case st.kind.isObject():
		if !st.intact {
			s.bad[place{s.log.pack, st.span}] = true
		}
	case !st.intact || st.kind == kindDoubt:
		s.doubt = true
	case st.kind == kindSet:
		s.refs[st.name] = st.hash
	case st.kind == kindDelete:
		delete(s.refs, st.name)
	}
}
