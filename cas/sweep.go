package cas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

const (
	// smallPack is the size below which a pack is merged even without garbage.
	smallPack = 4 << 20
	// The inverse of the share of waste for which Collect, and Tidy, rewrite a pack.
	collectShare = 50
	tidyShare    = 4
	// maxSteps bounds the steps in which a pack is emptied on a tight disk.
	maxSteps = 256
)

func (s *Store) sweep(ctx context.Context, gc *collection, plan func(*Compactor) error) (freed Collected, err error) {
	s.packsMu.Lock()
	defer s.packsMu.Unlock()
	// This also makes durable the changes to refs that made the garbage.
	if err := s.sealNow(); err != nil {
		return freed, err
	}
	defer s.reserve.take()
	var added int64
	if plan != nil && s.Format() > 1 {
		if added, freed.Cramped, err = s.compact(ctx, gc, plan); err != nil {
			return freed, err
		}
	}
	defer func() { freed.Bytes = max(freed.Bytes-added, 0) }()
	s.spareBases(gc)
	var damage error
	for _, p := range s.victims(gc) {
		s.condemn(p, true)
		err := s.evacuate(ctx, p, gc.survives, &freed)
		s.condemn(p, false)
		if errors.Is(err, ErrDamaged) {
			damage = fmt.Errorf(`%w; run "snapfs fsck --repair"`, err)
		} else if err != nil {
			return freed, err
		}
	}
	return freed, damage
}

// sealNow seals the open pack, even on a full disk.
func (s *Store) sealNow() error {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	if err := s.usable(); err != nil {
		return err
	}
	return s.reserve.spendOn(s.seal)
}

// victims returns the packs that are worth emptying, the cheapest first, so
// that they make room for the others. The caller holds packsMu.
func (s *Store) victims(gc *collection) []*pack {
	live := map[*pack]int64{}
	packs := slices.DeleteFunc(s.sealedPacks(), func(p *pack) bool {
		for _, e := range p.index.entries {
			if gc.survives(e.hash) && s.newest(e.hash).pack == p {
				live[p] += int64(e.size)
			}
		}
		return p.size >= min(smallPack, s.packSize/2) && (p.size-live[p])*gc.share < p.size
	})
	slices.SortStableFunc(packs, func(a, b *pack) int { return cmp.Compare(live[a], live[b]) })
	return packs
}

func (s *Store) sealedPacks() []*pack {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.sealed)
}

func (s *Store) newest(h Hash) place {
	at, _, _ := s.untried(h, nil)
	return at
}

// newestLocked is newest for a caller that holds mu.
func (s *Store) newestLocked(h Hash) place {
	for at := range s.copies(h) {
		return at
	}
	return place{}
}

// evacuate copies the wanted objects out of a sealed pack and deletes it. It
// works from the end, so that on a tight disk it can cut the pack shorter after
// each step. The caller holds packsMu.
func (s *Store) evacuate(ctx context.Context, p *pack, wanted func(Hash) bool, freed *Collected) error {
	left := slices.SortedFunc(slices.Values(p.index.entries), func(a, b entry) int { return cmp.Compare(a.off, b.off) })
	for {
		free, err := s.fs.Free(s.dir)
		if err != nil {
			return err
		}
		var dropped int
		var copied int64
		for ; len(left) > 0 && copied < max(free/2, s.packSize/maxSteps, 1); left = left[:len(left)-1] {
			if err := ctx.Err(); err != nil {
				return err
			}
			e := left[len(left)-1]
			if !wanted(e.hash) {
				dropped++
				continue
			}
			n, err := s.relocate(p, e, wanted)
			if err != nil {
				return err
			}
			copied += n
		}
		if err := s.SyncUrgently(); err != nil {
			return err
		}
		before, length := p.size, int64(0)
		if len(left) == 0 {
			err = s.deletePack(p)
		} else {
			length = left[len(left)-1].end()
			err = s.shorten(p, length)
		}
		if err != nil {
			return err
		}
		freed.Objects += dropped
		freed.Bytes += max(before-length-copied, 0)
		if len(left) == 0 {
			return nil
		}
	}
}

func (s *Store) condemn(p *pack, condemned bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.condemned = condemned
}

// relocate sees to it that an object can be read without its copy in p, and
// returns how many bytes that took. Objects that are not wanted may go at any time.
func (s *Store) relocate(p *pack, e entry, wanted func(Hash) bool) (int64, error) {
	c, _ := codecs.Get().(*codec)
	defer codecs.Put(c)
	here, newest := place{p, e.span}, s.newest(e.hash)
	if newest != here && s.chainIsSound(c, e.hash, wanted) {
		return 0, nil
	}
	r, err := s.readRecord(c, e.hash, here)
	if err != nil {
		s.judge(e.hash, here, false)
	}
	// An older delta is not made the newest copy, which could close a circle.
	if err != nil || newest != here && r.kind == kindDelta {
		plain, getErr := s.Get(e.hash)
		switch {
		case getErr == nil:
			r = c.encode(e.hash, plain, true)
		case err != nil:
			return 0, err
		case gravity(getErr) == failedIO:
			return 0, getErr
		}
		// Otherwise no copy can be read. This one stays, since its base may be put again.
	}
	if err := s.reserve.spendOn(s.makeRoom); err != nil {
		return 0, err
	}
	return r.total(), s.supersede(newest, r)
}

// supersede appends a new copy of an object. It does nothing if a Put has stored
// one since old was the newest: that copy is whole, and must not be hidden.
func (s *Store) supersede(old place, r record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if now := s.newestLocked(r.hash); now != old && r.kind == kindDelta {
		if _, isDelta := now.base(); !isDelta {
			return nil
		}
	}
	s.log.append(r)
	s.accepted++
	return nil
}

// deletePack forgets the pack first, so that nothing relies on it whatever
// becomes of its files. The index goes before the pack: one that is alone means
// that a pack was lost.
func (s *Store) deletePack(p *pack) error {
	s.mu.Lock()
	s.sealed = slices.DeleteFunc(s.sealed, func(q *pack) bool { return q == p })
	s.forgetBad(p, 0)
	s.mu.Unlock()
	// Should the pack outlive its index, what was set aside must not count again.
	if err := errors.Join(p.file.Truncate(min(p.size, p.index.length)), p.file.Close()); err != nil {
		return err
	}
	if err := s.unpublish(s.packPath(p.id, indexExt)); err != nil {
		return err
	}
	return s.unpublish(s.packPath(p.id, packExt))
}

// shorten cuts a sealed pack to length, in the same order as deletePack.
func (s *Store) shorten(p *pack, length int64) error {
	x := p.index.cut(length)
	s.mu.Lock()
	p.index = x
	s.forgetBad(p, length)
	s.mu.Unlock()
	if err := s.reserve.spendOn(func() error { return s.writeIndex(p.id, x) }); err != nil {
		return err
	}
	if err := p.file.Truncate(length); err != nil {
		return err
	}
	s.mu.Lock()
	p.size = length
	s.mu.Unlock()
	return p.file.Sync()
}

func (s *Store) forgetBad(p *pack, from int64) {
	maps.DeleteFunc(s.bad, func(at place, _ bool) bool { return at.pack == p && at.end() > from })
}
