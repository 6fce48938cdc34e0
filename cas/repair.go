package cas

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Repaired is what a repair did.
type Repaired struct {
	Indexes int    // indexes rebuilt
	Packs   int    // damaged packs emptied, and missing ones forgotten
	Lost    []Hash // objects of which no good copy was left
}

// Repair makes Check clean, beside readers and writers. It rebuilds indexes,
// moves what still verifies out of damaged packs, and accepts the refs as they
// are. Damaged objects are forgotten, so that a later Put stores them again.
// Sound deltas of theirs stay, and can be read again after that Put.
func (s *Store) Repair(ctx context.Context) (Repaired, error) {
	s.packsMu.Lock()
	defer s.packsMu.Unlock()
	var done Repaired
	if err := s.repair(ctx, &done); err != nil {
		return done, fmt.Errorf("repair store %s: %w", s.dir, err)
	}
	return done, nil
}

func (s *Store) repair(ctx context.Context, done *Repaired) error {
	doubt := s.swapDoubt(false)
	if err := s.sealNow(); err != nil {
		s.swapDoubt(doubt)
		return err
	}
	defer s.reserve.take()
	state, err := s.inventory()
	if err != nil {
		return err
	}
	for _, p := range state.sealed {
		if err := s.repairPack(ctx, p, done); err != nil {
			return err
		}
	}
	for _, id := range state.orphans {
		if err := s.forgetMissing(id, done); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) swapDoubt(doubt bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	doubt, s.doubt = s.doubt, doubt
	return doubt
}

func (s *Store) repairPack(ctx context.Context, p *pack, done *Repaired) error {
	problems, err := s.checkPack(ctx, p, p.index, true, true)
	if err != nil {
		return err
	}
	problems = slices.DeleteFunc(problems, func(p Problem) bool { return p.inherited })
	if len(problems) == 0 {
		if _, err := s.readIndex(p.id); err == nil {
			return nil
		}
		done.Indexes++
		return s.reserve.spendOn(func() error { return s.writeIndex(p.id, p.index) })
	}
	// One failed read is no reason to give an object up, so each is read again.
	// Those that still fail stay marked bad, and Put does not rely on them.
	unreadable := map[Hash]bool{}
	for _, problem := range problems {
		if h := problem.object; !h.IsZero() {
			_, err := s.Get(h)
			unreadable[h] = err != nil && !s.lacksOnlyItsBase(p, h)
		}
	}
	if err := s.evacuate(ctx, p, func(h Hash) bool { return !unreadable[h] }, new(Collected)); err != nil {
		return err
	}
	done.Packs++
	for h := range unreadable {
		s.noteIfLost(h, done)
	}
	return nil
}

// lacksOnlyItsBase reports whether the copy of h in p is a sound delta whose base
// cannot be read.
func (s *Store) lacksOnlyItsBase(p *pack, h Hash) bool {
	r := s.newReader()
	defer r.release()
	at, _ := p.index.find(&h)
	_, err := r.oneCopy(nil, h, place{p, at})
	return isInherited(err)
}

// forgetMissing removes the index of a pack that is gone.
func (s *Store) forgetMissing(id packID, done *Repaired) error {
	if x, err := s.readIndex(id); err == nil {
		for _, e := range x.entries {
			s.noteIfLost(e.hash, done)
		}
	}
	done.Packs++
	return s.unpublish(s.packPath(id, indexExt))
}

func (s *Store) noteIfLost(h Hash, done *Repaired) {
	if _, _, err := s.untried(h, nil); errors.Is(err, ErrNotFound) {
		done.Lost = append(done.Lost, h)
	}
}
