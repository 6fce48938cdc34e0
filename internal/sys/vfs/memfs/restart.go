package memfs

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
)

// A Loss says what becomes of changes that were not synced.
type Loss string

// The ways to stop.
const (
	// Kill ends the process only: all stays, and is still unsynced.
	Kill Loss = "kill"
	// Drop is a power cut that loses all of them.
	Drop Loss = "drop"
	// Tear is a power cut that keeps some names and some pieces of writes.
	Tear Loss = "tear"
)

// tearUnit is far smaller than a sector, so that small tests get torn records.
const tearUnit = 128

// Restart returns what the next process would find, with no hook and no locks.
// It is a copy: m is as it was, and its users cannot touch the copy. The seed
// decides what Tear keeps.
func (m *FS) Restart(loss Loss, seed uint64) *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	rng := rand.New(rand.NewPCG(seed, 0))
	next := New()
	next.capacity = m.capacity
	copies := map[*node]*node{}
	carry := func(into map[string]*node, path string, n *node) {
		if n == nil {
			return
		}
		if copies[n] == nil {
			copies[n] = n.after(loss, rng)
		}
		into[path] = copies[n]
	}
	all := maps.Clone(m.durable)
	maps.Copy(all, m.names)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		n := m.durable[path]
		if loss == Kill {
			carry(next.durable, path, n)
		}
		if loss == Kill || loss == Tear && rng.IntN(2) == 0 {
			n = m.names[path]
		}
		if next.names[filepath.Dir(path)] != nil {
			carry(next.names, path, n)
		}
	}
	if loss != Kill {
		next.durable = maps.Clone(next.names)
	}
	return next
}

func (n *node) after(loss Loss, rng *rand.Rand) *node {
	next := &node{dir: n.dir, allocated: n.allocated, disk: slices.Clone(n.disk)}
	if loss == Kill {
		next.cached, next.pending = slices.Clone(n.cached), slices.Clone(n.pending)
		return next
	}
	if loss == Tear {
		for _, c := range n.pending {
			next.disk = c.tear(next.disk, rng)
		}
	}
	next.cached = slices.Clone(next.disk)
	return next
}

// tear applies some pieces of c.
func (c change) tear(b []byte, rng *rand.Rand) []byte {
	if rng.IntN(2) == 0 {
		return c.applyTo(b)
	}
	off := c.off
	for piece := range slices.Chunk(c.data, tearUnit) {
		if rng.IntN(4) > 0 {
			b = change{off: off, data: piece}.applyTo(b)
		}
		off += tearUnit
	}
	return b
}
