package cas_test

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
)

func TestEveryFlippedByteIsHarmlessOrReported(t *testing.T) {
	alone(t)
	start := memfs.New()
	s := must(cas.Open(dir, cas.Options{FS: start, PackSize: 900}))
	var objects [][]byte
	for i, name := range []string{"a", "b", "a"} {
		check(save(s, name, blob(2*i), blob(2*i+1)))
		check(s.Sync())
		objects = append(objects, blob(2*i), blob(2*i+1))
	}
	check(s.DeleteRef("b"))
	refs := s.Refs("")
	check(s.Close())
	start = start.Restart(memfs.Drop, 0) // a store that was closed owes nothing to the page cache

	for _, path := range append(files(start, ""), dir+"/format") {
		for off := range content(start, path) {
			m := start.Restart(memfs.Kill, 0)
			flip(m, path, off)
			s, err := cas.Open(dir, cas.Options{FS: m})
			if err != nil {
				wantErr(t, err, cas.ErrFormat)
				continue
			}
			if !maps.Equal(s.Refs(""), refs) {
				t.Fatalf("byte %d of %s changed the refs", off, path)
			}
			problems := must(s.Check(t.Context(), true))
			lost := 0
			for _, data := range objects {
				if got, err := s.Get(cas.Sum(data)); err != nil {
					lost++
				} else if !bytes.Equal(got, data) {
					t.Fatalf("byte %d of %s gave wrong content", off, path)
				}
			}
			if lost > min(len(problems), 1) {
				t.Fatalf("byte %d of %s lost %d objects; the problems are %v", off, path, lost, problems)
			}
			if off%7 == 0 {
				wantRepairable(t, m, s, objects)
			}
		}
	}
}

// wantRepairable repairs a store, puts its objects again and reopens it.
func wantRepairable(t *testing.T, m *memfs.FS, s *cas.Store, objects [][]byte) {
	t.Helper()
	must(s.Repair(t.Context()))
	castest.Check(t, s)
	for _, data := range objects {
		must(s.Put(data))
	}
	check(s.Close())
	s = must(cas.Open(dir, cas.Options{FS: m.Restart(memfs.Drop, 0)}))
	castest.Check(t, s)
	for _, data := range objects {
		wantObject(t, s, data)
	}
}

func TestLostRefsAreInDoubtUntilRepair(t *testing.T) {
	newest := func(m *memfs.FS) string { return slices.Max(files(m, ".pack")) }
	for name, harm := range map[string]func(*memfs.FS){
		"zeroed":  func(m *memfs.FS) { must(must(m.Open(newest(m))).WriteAt(make([]byte, 150), 0)) },
		"emptied": func(m *memfs.FS) { check(must(m.Open(newest(m))).Truncate(0)) },
		"removed": func(m *memfs.FS) { check(m.Remove(newest(m))) },
		"all removed": func(m *memfs.FS) {
			for _, path := range files(m, ".pack") {
				check(m.Remove(path))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := withHistory(2000)
			harm(m)
			s := open(t, m, 200)
			for i := range 4 { // the doubt outlives the pack that caused it
				check(save(s, "new", blob(50+i)))
			}
			check(s.Close())
			s = open(t, m, 0)
			wantErr(t, s.Doubt(), cas.ErrDamaged)
			_, err := s.Collect(t.Context(), lists(s))
			wantErr(t, err, cas.ErrDamaged)
			if len(must(s.Check(t.Context(), false))) == 0 {
				t.Error("Check found nothing")
			}
			wantRepairable(t, m, s, [][]byte{blob(1)})
		})
	}
}

func TestHarmToSealedPacks(t *testing.T) {
	for name, harm := range map[string]func(m *memfs.FS, pack string){
		"cut short": func(m *memfs.FS, pack string) { check(must(m.Open(pack)).Truncate(100)) },
		"removed":   func(m *memfs.FS, pack string) { check(m.Remove(pack)) },
	} {
		for _, whileOpen := range []bool{false, true} {
			m := withHistory(2000)
			s := open(t, m, 0)
			pack := files(m, ".pack")[0]
			if harm(m, pack); !whileOpen {
				check(s.Close())
				s = open(t, m, 0)
			}
			problems := must(s.Check(t.Context(), false))
			if len(problems) == 0 || !strings.Contains(pack, problems[0].Pack()) {
				t.Errorf("%s: the problems are %v", name, problems)
			}
			wantRepairable(t, m, s, [][]byte{blob(0), blob(1)})
		}
	}
}

func TestIndexesAreRebuilt(t *testing.T) {
	m := withHistory(2000)
	indexes := files(m, ".idx")
	want := [][]byte{content(m, indexes[0]), content(m, indexes[1])}
	check(m.Remove(indexes[0]))
	flip(m, indexes[1], 20)
	s := open(t, m, 0)
	wantWhole(t, s)
	if problems := must(s.Check(t.Context(), false)); len(problems) != 1 {
		t.Errorf("the problems are %v, want the damaged index alone", problems)
	}
	if done := must(s.Repair(t.Context())); done.Indexes != 1 || done.Packs != 0 {
		t.Errorf("repaired %+v", done)
	}
	for i := range want {
		if !bytes.Equal(content(m, indexes[i]), want[i]) {
			t.Errorf("index %d is not as it was", i)
		}
	}
}

func TestDamagedObjectIsStoredAgain(t *testing.T) {
	m := withHistory(2000)
	s := open(t, m, 0)
	h := cas.Sum(blob(1))
	spoil(m, blob(1))
	_, err := s.Get(h)
	wantErr(t, err, cas.ErrDamaged)
	problems := must(s.Check(t.Context(), false))
	if s.Keep(h) || len(problems) != 1 || !strings.Contains(problems[0].String(), h.String()) {
		t.Fatalf("kept: %t; the problems are %v", s.Keep(h), problems)
	}
	check(save(s, "again", blob(1)))
	wantObject(t, s, blob(1))
	must(s.Collect(t.Context(), lists(s))) // takes the bad copy away
	wantObject(t, s, blob(1))
}

func TestCollectorLeavesDamageToRepair(t *testing.T) {
	m := withHistory(2000)
	s := open(t, m, 0)
	spoil(m, blob(31))
	_, err := s.Collect(t.Context(), lists(s))
	wantErr(t, err, cas.ErrDamaged)
	_, err = s.Get(cas.Sum(blob(31)))
	wantErr(t, err, cas.ErrDamaged)
	if done := must(s.Repair(t.Context())); !slices.Equal(done.Lost, []cas.Hash{cas.Sum(blob(31))}) {
		t.Errorf("repaired %+v", done)
	}
	must(s.Put(blob(31)))
	wantWhole(t, s)
}

func TestPassingReadErrorIsForgotten(t *testing.T) {
	m := withHistory(2000)
	s := open(t, m, 0)
	m.SetHook(failing("ReadAt", syscall.EIO))
	if _, err := s.Get(cas.Sum(blob(1))); !errors.Is(err, syscall.EIO) || s.Keep(cas.Sum(blob(1))) {
		t.Fatalf("got error %v, or the unreadable object was kept", err)
	}
	m.SetHook(nil)
	if wantObject(t, s, blob(1)); !s.Keep(cas.Sum(blob(1))) {
		t.Error("the object still counts as damaged")
	}
}

func TestPutDoesNotRelyOnAPackThatWasCutShort(t *testing.T) {
	m := withHistory(2000)
	check(must(m.Open(files(m, ".pack")[0])).Truncate(100))
	s := open(t, m, 0)
	if s.Keep(cas.Sum(blob(1))) {
		t.Error("Keep vouches for an object past the end of its pack")
	}
	before := s.Losses()
	if _, err := s.Get(cas.Sum(blob(1))); err == nil || s.Losses() == before {
		t.Errorf("a failed read (%v) was not counted", err)
	}
	wantRepairable(t, m, s, [][]byte{blob(1)})
}
