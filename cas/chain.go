package cas

import (
	"iter"
	"slices"
)

// A step is the newest copy of one object in a chain.
type step struct {
	hash Hash
	at   place
}

// chain lists the newest copy of h, that of its base, and so on. It reports
// whether they end in a whole object, and none is known to be damaged.
func (s *Store) chain(h Hash) (steps []step, complete bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	complete = true
	for {
		next := step{h, s.newestLocked(h)}
		if next.at.pack == nil || slices.Contains(steps, next) {
			return steps, false
		}
		steps = append(steps, next)
		complete = complete && !s.bad[next.at]
		base, isDelta := next.at.base()
		if !isDelta {
			return steps, complete
		}
		h = base
	}
}

// chainIsSound reports whether the chain of h is complete, is wanted throughout,
// and passes its checksums.
func (s *Store) chainIsSound(c *codec, h Hash, wanted func(Hash) bool) bool {
	steps, complete := s.chain(h)
	if !complete {
		return false
	}
	for _, st := range steps {
		if !wanted(st.hash) {
			return false
		}
		if _, err := s.readRecord(c, st.hash, st.at); err != nil {
			s.judge(st.hash, st.at, false)
			return false
		}
	}
	return true
}

// deltas yields the objects of which any pack holds a delta. The caller holds packsMu.
func (s *Store) deltas() iter.Seq[Hash] {
	// Even a pack that was just opened may hold some: it takes over its
	// predecessor's tail after a crash or a failed sync.
	var inOpenPack []Hash
	s.mu.RLock()
	sealed := slices.Clone(s.sealed)
	for h, at := range s.log.objects {
		if _, isDelta := findBase(s.log.pack.links, at.off); isDelta {
			inOpenPack = append(inOpenPack, h)
		}
	}
	s.mu.RUnlock()
	return func(yield func(Hash) bool) {
		for _, h := range inOpenPack {
			if !yield(h) {
				return
			}
		}
		for _, p := range sealed {
			if len(p.index.links) == 0 {
				continue
			}
			for _, e := range p.index.entries {
				if _, isDelta := findBase(p.index.links, e.off); isDelta && !yield(e.hash) {
					return
				}
			}
		}
	}
}

// spareBases makes the bases of the surviving deltas survive. From then on Keep
// does that for each object that it spares.
func (s *Store) spareBases(gc *collection) {
	for h := range s.deltas() {
		if !gc.survives(h) {
			continue
		}
		// A broken chain stays too, since putting the lost object again mends it.
		steps, complete := s.chain(h)
		for _, st := range steps {
			if !gc.marked.has(st.hash) {
				gc.spare(st.hash)
			}
		}
		if !complete {
			s.Keep(h) // Older copies may lead round the damage.
		}
	}
}
