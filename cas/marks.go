package cas

import "sync"

// Marks is a set of objects, safe for concurrent use. The zero value is empty.
type Marks struct {
	mu sync.Mutex
	// indexed takes one bit for an object that an index lists, and set has the others.
	indexed []markedIndex
	set     map[Hash]struct{}
}

type markedIndex struct {
	*index
	bits []uint64
}

// over prepares an empty set for the objects of those packs. The caller holds Store.mu.
func (m *Marks) over(sealed []*pack) {
	for _, p := range sealed {
		m.indexed = append(m.indexed, markedIndex{p.index, make([]uint64, len(p.index.entries)/64+1)})
	}
}

// bitOf returns the bit that stands for h, or nil if there is none.
func (m *Marks) bitOf(h *Hash) (word *uint64, bit uint64) {
	for _, x := range m.indexed {
		if i, ok := x.position(h); ok {
			return &x.bits[i/64], 1 << (i % 64)
		}
	}
	return nil, 0
}

// Add marks h, and reports whether it is the first to: if so, the caller must
// go on to mark what h refers to.
func (m *Marks) Add(h Hash) (first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if word, bit := m.bitOf(&h); word != nil {
		first = *word&bit == 0
		*word |= bit
		return first
	}
	if m.set == nil {
		m.set = map[Hash]struct{}{}
	}
	before := len(m.set)
	m.set[h] = struct{}{}
	return len(m.set) > before
}

func (m *Marks) has(h Hash) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if word, bit := m.bitOf(&h); word != nil {
		return *word&bit != 0
	}
	_, ok := m.set[h]
	return ok
}
