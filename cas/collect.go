package cas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Roots tells the collector what is reachable. Each function marks objects
// together with all that they refer to. An error means that nothing is deleted.
type Roots struct {
	// Live marks what only memory holds. It may be nil.
	Live func(m *Marks) error
	// Ref marks what one value of a ref needs.
	Ref func(m *Marks, name string, h Hash) error
	// Compact, unless nil, has the marked objects stored in less room, and tells
	// the compactor which of them are versions of each other. It must not wait for
	// other users of the store. A store of format 1 never calls it.
	Compact func(c *Compactor) error
}

// Collected is what a collection freed.
type Collected struct {
	Objects int
	Bytes   int64
	// Cramped says that the disk had too little room to compact all objects.
	Cramped bool
}

// A collection is the state of one Collect. A nil one tracks nothing.
type collection struct {
	marked Marks
	// spared is what was stored or relied on since the start. It is apart from
	// marked, because nobody has walked what these objects refer to.
	spared Marks
	roots  map[refValue]struct{} // guarded by Store.mu
	share  int64                 // collectShare or tidyShare
	// open is the place in the log of the pack that was open at the start.
	open uint64
}

type refValue struct {
	name string
	hash Hash
}

func (c *collection) spare(h Hash) {
	if c != nil {
		c.spared.Add(h)
	}
}

func (c *collection) root(name string, h Hash) {
	if c != nil {
		c.roots[refValue{name, h}] = struct{}{}
		c.spared.Add(h)
	}
}

func (c *collection) survives(h Hash) bool { return c != nil && (c.marked.has(h) || c.spared.has(h)) }

// Collect deletes the objects that roots does not reach, beside readers and
// writers. Whatever is put or kept while it runs survives. It needs little free
// space and may be killed at any point. A large pack that is under 2% garbage
// is left as it is.
func (s *Store) Collect(ctx context.Context, roots Roots) (Collected, error) {
	return s.collect(ctx, roots, collectShare)
}

// Tidy is a cheaper Collect, for when nobody asked: it rewrites a large pack
// only if a quarter of it is garbage, and compresses only what was stored raw, quickly.
func (s *Store) Tidy(ctx context.Context, roots Roots) (Collected, error) {
	return s.collect(ctx, roots, tidyShare)
}

func (s *Store) collect(ctx context.Context, roots Roots, share int64) (Collected, error) {
	if roots.Ref == nil {
		return Collected{}, errors.New("collect garbage: no way to mark what refs need")
	}
	s.collectMu.Lock()
	defer s.collectMu.Unlock()
	gc := s.track(share)
	defer s.untrack()
	var freed Collected
	err := s.mark(ctx, gc, roots)
	if err == nil {
		freed, err = s.sweep(ctx, gc, roots.Compact)
	}
	if err != nil {
		err = fmt.Errorf("collect garbage in %s: %w", s.dir, err)
	}
	return freed, err
}

func (s *Store) track(share int64) *collection {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gc = &collection{roots: map[refValue]struct{}{}, share: share, open: s.log.pack.id.seq}
	s.gc.marked.over(s.sealed)
	for name, h := range s.refs {
		s.gc.root(name, h)
	}
	return s.gc
}

func (s *Store) untrack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gc = nil
}

func (s *Store) mark(ctx context.Context, gc *collection, roots Roots) error {
	if err := errors.Join(s.usable(), s.Doubt()); err != nil {
		return err
	}
	// Older operations may have stored objects that were not tracked. When they
	// end, those are in memory, under a ref, or garbage.
	if err := s.pins.wait(ctx); err != nil {
		return err
	}
	if roots.Live != nil {
		if err := roots.Live(&gc.marked); err != nil {
			return err
		}
	}
	// An operation may have been moving a tree from memory to a ref meanwhile.
	if err := s.pins.wait(ctx); err != nil {
		return err
	}
	s.mu.RLock()
	values := slices.Collect(maps.Keys(gc.roots))
	s.mu.RUnlock()
	for _, v := range values {
		if err := roots.Ref(&gc.marked, v.name, v.hash); err != nil {
			return err
		}
	}
	return ctx.Err()
}
