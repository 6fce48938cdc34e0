package cas

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
)

// A Problem is one piece of damage.
type Problem struct {
	pack   string // the pack's name, if the problem lies in one
	object Hash   // the object of which this copy is unreadable, or zero
	text   string
	// inherited says that the copy itself is sound, and its base is not.
	inherited bool
}

func (p Problem) String() string {
	text := p.text
	if !p.object.IsZero() {
		text = fmt.Sprintf("object %v: %s", p.object, text)
	}
	if p.pack != "" {
		text = fmt.Sprintf("pack %s: %s", p.pack, text)
	}
	return text
}

// Check looks for damage, beside readers and writers. It reads the indexes and
// the open pack; with readData, it also verifies every record of every pack.
// From then on Put stores anew the objects that it found damaged.
func (s *Store) Check(ctx context.Context, readData bool) ([]Problem, error) {
	s.packsMu.Lock()
	defer s.packsMu.Unlock()
	state, err := s.inventory()
	if err != nil {
		return nil, err
	}
	var problems []Problem
	if s.Doubt() != nil {
		problems = append(problems, Problem{text: doubtText})
	}
	for _, id := range state.orphans {
		problems = append(problems, Problem{pack: id.String(), text: "the pack is missing"})
	}
	for _, p := range state.sealed {
		if _, err := s.readIndex(p.id); err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, Problem{pack: p.id.String(), text: err.Error()})
		}
		found, err := s.checkPack(ctx, p, p.index, readData, readData)
		if problems = append(problems, found...); err != nil {
			return problems, err
		}
	}
	found, err := s.checkPack(ctx, state.open, state.openIndex, true, readData)
	return append(problems, found...), err
}

// An inventory is the store's packs at one moment.
type inventory struct {
	listing
	sealed    []*pack
	open      *pack
	openIndex *index // of the synced part
}

func (s *Store) inventory() (inventory, error) {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	if err := s.usable(); err != nil {
		return inventory{}, err
	}
	files, err := s.listPacks()
	s.mu.RLock()
	l, objects, links := s.log, maps.Clone(s.log.objects), s.log.pack.links
	s.mu.RUnlock()
	return inventory{files, s.sealedPacks(), l.pack, newIndex(l.synced, objects, links)}, err
}

// checkPack checks the part of p that x covers: its size, the objects known to
// be bad, and if asked, the checksums of all records and the hashes of all
// objects.
func (s *Store) checkPack(ctx context.Context, p *pack, x *index, records, hashes bool) ([]Problem, error) {
	var problems []Problem
	report := func(format string, args ...any) {
		problems = append(problems, Problem{pack: p.id.String(), text: fmt.Sprintf(format, args...)})
	}
	size, err := s.sizeByName(p.id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		report("the pack's file was removed")
	case err != nil:
		return nil, err
	case size < x.length:
		report("it is cut short, from %d bytes to %d", x.length, size)
	}
	suspect := map[span]bool{}
	if records {
		found, err := scan(p.file, p.id.salt, min(size, x.length))
		if err != nil {
			report("%v", err)
		}
		for _, st := range found.stretches {
			if at, _ := x.find(&st.hash); !st.intact && at == st.span {
				suspect[at] = true
			} else if !st.intact {
				report("%d bytes at %d are damaged", st.size, st.off)
			}
		}
	}
	r := s.newReader()
	defer r.release()
	var plain []byte
	for _, e := range x.entries {
		if err := ctx.Err(); err != nil {
			return problems, err
		}
		at := place{p, e.span}
		wasBad := s.isBad(at)
		if !hashes && !wasBad && !suspect[e.span] && e.end() <= size {
			continue
		}
		plain, err = r.oneCopy(plain[:0], e.hash, at)
		inherited := isInherited(err)
		if wasBad || err != nil && !inherited {
			s.judge(e.hash, at, err == nil || inherited)
		}
		// A delta whose base is gone counts as absent, as garbage often is. Whoever
		// needs it learns that from Keep.
		if err != nil && !errors.Is(err, ErrNotFound) {
			problems = append(problems, Problem{p.id.String(), e.hash, err.Error(), inherited})
		}
	}
	return problems, s.usable()
}

// sizeByName does not use the open file, which would outlive its removal.
func (s *Store) sizeByName(id packID) (int64, error) {
	f, err := s.fs.Open(s.packPath(id, packExt))
	if err != nil {
		return 0, err
	}
	size, err := f.Size()
	return size, errors.Join(err, f.Close())
}

func (s *Store) isBad(at place) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.bad[at]
}
