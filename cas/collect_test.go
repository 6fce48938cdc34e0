package cas_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
)

func TestCollectReturnsToEarlierSize(t *testing.T) {
	s := castest.Open(t)
	check(save(s, "kept", blob(1), blob(2)))
	check(s.Sync())
	before := s.Size()
	check(save(s, "gone", noise(3, 1<<20), blob(1)))
	check(s.DeleteRef("gone"))
	freed := must(s.Collect(t.Context(), lists(s)))
	if freed.Objects != 2 || freed.Bytes < 1<<20 || s.Size() > before+300 {
		t.Errorf("freed %+v; the size was %d and is %d", freed, before, s.Size())
	}
	wantWhole(t, s)
}

func TestCollectLeavesFullPacksAlone(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 1<<20)
	check(save(s, "a", noise(1, 1<<20)))
	first := files(m, ".pack")[0]
	if must(s.Collect(t.Context(), lists(s))); files(m, ".pack")[0] != first {
		t.Error("a pack without garbage was rewritten")
	}
}

func TestWhatIsUsedDuringMarkingSurvives(t *testing.T) {
	s := castest.Open(t)
	for i := range 4 {
		must(s.Put(blob(i)))
	}
	check(save(s, "brief", blob(4)))
	list, _ := s.Ref("brief")
	check(s.DeleteRef("brief"))
	roots := lists(s)
	roots.Live = func(m *cas.Marks) error {
		m.Add(cas.Sum(blob(0)))
		must(s.Put(blob(1)))
		s.Keep(cas.Sum(blob(2)))
		must(s.Put(blob(5)))
		s.Keep(list) // must not stop the walk into it
		return errors.Join(s.SetRef("brief", list), s.DeleteRef("brief"))
	}
	if freed := must(s.Collect(t.Context(), roots)); freed.Objects != 1 {
		t.Errorf("freed %+v, want one object", freed)
	}
	for _, i := range []int{0, 1, 2, 4, 5} {
		wantObject(t, s, blob(i))
	}
}

func TestGarbageWantedDuringTheSweepSurvives(t *testing.T) {
	for call := 0; ; call++ {
		m := withHistory(0)
		s := open(t, m, 0)
		// These calls are made under no lock that a Put needs.
		n := 0
		m.SetHook(func(op, _ string) error {
			if op == "ReadAt" || op == "Remove" || op == "Free" {
				if n++; n == call+1 {
					must(s.Put(blob(23)))
				}
			}
			return nil
		})
		must(s.Collect(t.Context(), lists(s)))
		if m.SetHook(nil); n <= call {
			return
		}
		wantObject(t, s, blob(23))
	}
}

func TestReaderFollowsAMovedObject(t *testing.T) {
	m := withHistory(0)
	s := open(t, m, 0)
	m.SetHook(func(string, string) error {
		m.SetHook(nil)
		must(s.Collect(t.Context(), lists(s)))
		return nil
	})
	wantObject(t, s, blob(31))
}

func TestFailedMarkingDeletesNothing(t *testing.T) {
	s := open(t, withHistory(0), 0)
	oops := errors.New("oops")
	for _, roots := range []cas.Roots{
		{Live: func(*cas.Marks) error { return oops }, Ref: lists(s).Ref},
		{Ref: func(*cas.Marks, string, cas.Hash) error { return oops }},
	} {
		_, err := s.Collect(t.Context(), roots)
		wantErr(t, err, oops)
		wantObject(t, s, blob(0))
	}
}

func TestCollectWaitsForOlderPinsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, memfs.New(), 0)
		var stage atomic.Int32
		wantStage := func(want int32) {
			t.Helper()
			if synctest.Wait(); stage.Load() != want {
				t.Fatalf("the collection is at stage %d, want %d", stage.Load(), want)
			}
		}
		first := s.Pin()
		must(s.Put(blob(1)))

		ctx, cancel := context.WithCancel(t.Context())
		go func() { synctest.Wait(); cancel() }()
		_, err := s.Collect(ctx, lists(s))
		wantErr(t, err, context.Canceled)

		roots := lists(s)
		roots.Live = func(*cas.Marks) error { stage.Store(1); return nil }
		go func() { must(s.Collect(t.Context(), roots)); stage.Store(2) }()
		wantStage(0)
		second := s.Pin()
		first()
		first()
		wantStage(1)
		defer s.Pin()()
		check(save(s, "a", blob(1)))
		second()
		wantStage(2)
		wantWhole(t, s)
	})
}

func TestEverythingAtOnce(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 8<<10)
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			name := fmt.Sprint(w)
			for i := range 400 {
				release := s.Pin()
				objects := [][]byte{blob(i % 37), blob(100 + (i+w)%50), blob(1000*w + i)}
				check(save(s, name, objects...))
				release()
				check(s.Sync())
				for _, data := range objects {
					must(s.Get(cas.Sum(data)))
				}
			}
		})
	}
	collectAndRepairBeside(t, s, &writers, func() { must(s.Collect(t.Context(), lists(s))) })
	wantWhole(t, s)
	wantWhole(t, open(t, m.Restart(memfs.Tear, 1), 0))
}

func TestTidyLeavesPacksWithLittleGarbage(t *testing.T) {
	s := open(t, memfs.New(), 1<<20)
	var live [][]byte
	for i := range 9 {
		live = append(live, noise(i, 64<<10))
	}
	check(save(s, "a", live...))
	must(s.Put(noise(9, 64<<10)))
	if tidied, collected := must(s.Tidy(t.Context(), lists(s))), must(s.Collect(t.Context(), lists(s))); tidied.Objects != 0 || collected.Objects != 1 {
		t.Errorf("Tidy freed %d objects and Collect %d, want 0 and 1", tidied.Objects, collected.Objects)
	}
	wantWhole(t, s)
}

// collectAndRepairBeside collects, checks and repairs a store over and over, until
// the writers are done.
func collectAndRepairBeside(t *testing.T, s *cas.Store, writers *sync.WaitGroup, collect func()) {
	t.Helper()
	repair := func() {
		castest.Check(t, s)
		must(s.Repair(t.Context()))
	}
	var others sync.WaitGroup
	var stop atomic.Bool
	for _, work := range []func(){collect, repair} {
		others.Go(func() {
			for !stop.Load() {
				work()
			}
		})
	}
	writers.Wait()
	stop.Store(true)
	others.Wait()
}
