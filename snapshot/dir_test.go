package snapshot

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func (f *fixture) editDir(dir Entry, edits ...Entry) Entry {
	f.Helper()
	dir, err := f.trees.EditDir(dir, edits)
	disktest.Must(f, err)
	return dir
}

func (f *fixture) wideDir(n int) Entry {
	entries := make([]Entry, n)
	for i := range entries {
		entries[i] = Entry{Name: fmt.Sprint("n", i), Type: TypeFile}
	}
	return f.editDir(Entry{Type: TypeDir}, entries...)
}

func randomEntry(rng *rand.Rand, name string) Entry {
	e := Entry{Name: name, Perm: rng.Uint32N(0o10000), Ino: rng.Uint64(), Mtime: Time{rng.Int64() - 1<<62, rng.Uint32N(1e9)}}
	switch rng.IntN(6) {
	case 0:
		e.Type, e.Subdirs = TypeDir, 3
	case 1:
		e.Type, e.Target, e.Size = TypeSymlink, "to", 2
	case 2:
		e.Type, e.Rdev, e.Atime = TypeBlock, 7, Time{1, 2}
	default:
		e.Type, e.Size, e.Blocks, e.Content = TypeFile, 9, 1, cas.Hash{1}
		if rng.IntN(500) == 0 {
			e.Link, e.Xattrs = 5, Xattrs{}.With("user.k", strings.Repeat("v", 200_000))
		}
	}
	return e
}

func TestDirectoryAgainstAMap(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(1, 1))
	dir, model := Entry{Type: TypeDir}, map[string]Entry{}
	for round := range 60 {
		old, oldModel, edits := dir, maps.Clone(model), map[string]Entry{}
		for range 1 << rng.IntN(13) {
			name := fmt.Sprint(rng.IntN(5000))
			if edits[name] = randomEntry(rng, name); rng.IntN(60) < round {
				edits[name] = Entry{Name: name}
			}
		}
		dir = f.editDir(dir, slices.Collect(maps.Values(edits))...)
		maps.Copy(model, edits)
		maps.DeleteFunc(model, func(_ string, e Entry) bool { return !e.Exists() })

		want, trees := slices.Collect(maps.Values(model)), f.cold()
		if f.editDir(Entry{Type: TypeDir}, want...) != dir { // this sorts want
			t.Fatalf("round %d: the hash depends on the order of edits", round)
		}
		if got, err := trees.List(dir); err != nil || !slices.Equal(got, want) {
			t.Fatalf("round %d: listed %d of %d entries, %v", round, len(got), len(want), err)
		}
		subdirs := len(slices.DeleteFunc(slices.Clone(want), func(e Entry) bool { return !e.IsDir() }))
		if int(dir.Subdirs) != subdirs || dir.HasLinks != slices.ContainsFunc(want, func(e Entry) bool { return e.Link != 0 }) {
			t.Fatalf("round %d: wrong summary %+v", round, dir)
		}
		for _, name := range append(slices.Collect(maps.Keys(edits)), "!", "~") {
			if got, err := trees.Lookup(dir, name); err != nil || got != model[name] {
				t.Fatalf("round %d: %q is %+v, %v", round, name, got, err)
			}
		}
		last := ""
		disktest.Must(t, trees.DiffDir(old, dir, func(a, b Entry) error {
			if a == b || a.Name != b.Name || a.Name <= last || a.Ino != oldModel[a.Name].Ino {
				t.Fatalf("round %d: told of %+v and %+v after %q", round, a, b, last)
			}
			if last, oldModel[b.Name] = b.Name, b; !b.Exists() {
				delete(oldModel, b.Name)
			}
			return nil
		}))
		if !maps.Equal(oldModel, model) {
			t.Fatalf("round %d: the difference is not complete", round)
		}
	}
	var removals []Entry
	for name := range model {
		removals = append(removals, Entry{Name: name})
	}
	if dir = f.editDir(dir, removals...); dir != (Entry{Type: TypeDir}) {
		t.Errorf("emptied, it is %+v", dir)
	}
}

func TestHugeDirectoryCostsWhatChanged(t *testing.T) {
	f := newFixture(t)
	dir, known := f.wideDir(100_000), map[cas.Hash]bool{}
	reach := f.trees.NewReach(func(h cas.Hash) error { known[h] = true; return nil })
	disktest.Must(t, reach.Tree(dir))
	for _, edit := range []Entry{{Name: "n500"}, {Name: "n77777x", Type: TypeFIFO}, {Name: "a", Type: TypeFIFO}, {Name: "n9", Type: TypeDir}} {
		edited, before, changes := f.editDir(dir, edit), len(known), 0
		disktest.Must(t, reach.Tree(edited))
		disktest.Must(t, f.cold().DiffDir(dir, edited, func(_, _ Entry) error { changes++; return nil }))
		if written := len(known) - before; written > 8 || changes != 1 || f.objects.gets.Load() > int64(before/20) {
			t.Errorf("%s: wrote %d and read %d of %d nodes, saw %d changes", edit.Name, written, f.objects.gets.Load(), before, changes)
		}
	}
}

func TestBulkyEntriesSplitNodes(t *testing.T) {
	f := newFixture(t)
	var entries []Entry
	for i := range 12 {
		entries = append(entries, Entry{Name: fmt.Sprint(i), Type: TypeFile, Xattrs: Xattrs{}.With("k", strings.Repeat("v", MaxXattrs-9))})
	}
	if leaves, err := f.trees.leaves(f.editDir(Entry{Type: TypeDir}, entries...)); err != nil || len(leaves) != 3 {
		t.Errorf("%d leaves, %v", len(leaves), err)
	}
}

func TestEntriesAreTheSameFromCacheAndDisk(t *testing.T) {
	f := newFixture(t)
	var entries []Entry
	for _, kind := range []Type{TypeDir, TypeFile, TypeSymlink, TypeChar, TypeFIFO, TypeOpaque} {
		entries = append(entries, Entry{Name: fmt.Sprint(kind), Type: kind, Size: 4096, Blocks: 1, Target: "t", Rdev: 1, Subdirs: 1})
	}
	dir := f.editDir(Entry{Type: TypeDir}, entries...)
	warm, _ := f.trees.List(dir)
	if cold, err := f.cold().List(dir); err != nil || !slices.Equal(warm, cold) {
		t.Errorf("got %+v and %+v, %v", warm, cold, err)
	}
}

func TestInvalidEntriesAreRefused(t *testing.T) {
	f := newFixture(t)
	for _, edits := range [][]Entry{
		{{Name: ".."}}, {{Name: "a/b"}}, {{Name: "a\x00"}}, {{Name: strings.Repeat("x", 256)}}, {{Name: "a"}, {Name: "a"}},
		{{Name: "a", Type: 1}}, {{Name: "a", Type: TypeSymlink}}, {{Name: "a", Type: TypeFile, Perm: 0o10000}},
		{{Name: "a", Type: TypeFile, Size: -1}}, {{Name: "a", Type: TypeDir, Link: 1}},
		{{Name: "a", Type: TypeFile, Xattrs: Xattrs{}.With("", "v")}},
	} {
		if _, err := f.trees.EditDir(Entry{Type: TypeDir}, edits); !errors.Is(err, ErrInvalid) {
			t.Errorf("%+v: %v", edits, err)
		}
	}
	if _, err := f.trees.EditDir(Entry{Type: TypeFile}, nil); !errors.Is(err, ErrNotDir) {
		t.Errorf("editing a file: %v", err)
	}
}

func TestIndexThatLiesIsDamage(t *testing.T) {
	f := newFixture(t)
	dir := f.wideDir(200)
	index, err := f.trees.dirNode(dir.Content)
	disktest.Must(t, err)
	lie := dirNode{level: index.level, children: slices.Clone(index.children)}
	lie.children[0].hash = lie.children[1].hash
	dir.Content, err = f.objects.Put(lie.encode(nil))
	disktest.Must(t, err)
	if _, err := f.trees.List(dir); !errors.Is(err, cas.ErrDamaged) {
		t.Errorf("listing: %v", err)
	}
	if err := f.trees.NewReach(func(cas.Hash) error { return nil }).Tree(dir); !errors.Is(err, cas.ErrDamaged) {
		t.Errorf("checking: %v", err)
	}
}

func TestDirectoryFaultsAreReported(t *testing.T) {
	f := newFixture(t)
	dir := f.wideDir(3000)
	edited := f.editDir(dir, Entry{Name: "n7"})
	f.failEach(func(s *Store) error { _, err := s.List(dir); return err })
	f.failEach(func(s *Store) error { _, err := s.Edit(dir, map[string]Entry{"n7": {}, "n1000": {}}); return err })
	f.failEach(func(s *Store) error { return s.DiffDir(dir, edited, func(_, _ Entry) error { return nil }) })
	if err := f.trees.DiffDir(dir, edited, func(_, _ Entry) error { return errInjected }); !errors.Is(err, errInjected) {
		t.Errorf("lost the caller's error: %v", err)
	}
}
