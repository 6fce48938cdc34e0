package cas_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
)

// version returns an incompressible object that differs little from its other versions.
func version(n int) []byte { return append(fmt.Appendf(nil, "version %04d", n), noise(7, 600)...) }

func versions(numbers ...int) (objects [][]byte) {
	for _, n := range numbers {
		objects = append(objects, version(n))
	}
	return objects
}

// histories marks as lists does, and takes each ref's list for the versions of one
// file, the newest first.
func histories(s *cas.Store) cas.Roots {
	roots := lists(s)
	roots.Compact = func(c *cas.Compactor) error {
		var files [][]cas.Hash
		for _, name := range []string{"a", "b", "c"} {
			var file []cas.Hash
			if list, ok := s.Ref(name); ok {
				_ = walk(s, list, func(h cas.Hash) error { file = append(file, h); return nil })
			}
			if len(file) > 0 {
				files = append(files, file)
			}
		}
		for _, file := range files {
			if err := c.Whole(file[0]); err != nil {
				return err
			}
		}
		for _, file := range files {
			for i := 1; i < len(file); i++ {
				if _, err := c.Delta(file[i], file[i-1]); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return roots
}

func compact(t *testing.T, s *cas.Store) cas.Collected {
	return must(s.Collect(t.Context(), histories(s)))
}

func wantDepths(t *testing.T, s *cas.Store, want map[int]int) {
	t.Helper()
	for n, depth := range want {
		if got := s.Depth(cas.Sum(version(n))); got != depth {
			t.Errorf("version %d lies under %d deltas, want %d", n, got, depth)
		}
	}
}

// withDeltas returns a store in which "a" has the versions 3 to 0, as one chain.
func withDeltas(t *testing.T, packSize int64) *memfs.FS {
	m := memfs.New()
	s := must(cas.Open(dir, cas.Options{FS: m, PackSize: packSize}))
	check(save(s, "a", versions(3, 2, 1, 0)...))
	compact(t, s)
	wantDepths(t, s, map[int]int{3: 0, 2: 1, 1: 2, 0: 3})
	check(s.Close())
	return m.Restart(memfs.Drop, 0)
}

func format1() *memfs.FS {
	m := memfs.New()
	check(must(cas.Open(dir, cas.Options{FS: m})).Close())
	f := must(m.Open(dir + "/format"))
	must(f.WriteAt([]byte("snapfs store 1\n"), 0))
	check(f.Sync())
	return m
}

func TestOlderVersionsBecomeBoundedChains(t *testing.T) {
	for _, perCollection := range []int{1, 7, 100} {
		s := open(t, memfs.New(), 0)
		var history [][]byte
		for n := range 100 {
			history = slices.Insert(history, 0, version(n))
			check(save(s, "a", history...))
			if (n+1)%perCollection == 0 || n == 99 {
				compact(t, s)
			}
		}
		whole := 0
		for i, data := range history {
			wantObject(t, s, data)
			depth := s.Depth(cas.Sum(data))
			if depth < 0 || depth > cas.MaxChain || i == 0 && depth > 0 {
				t.Fatalf("version %d lies under %d deltas", 99-i, depth)
			}
			if depth == 0 {
				whole++
			}
		}
		if whole > 100/(cas.MaxChain/2) {
			t.Errorf("with a collection every %d versions, %d of 100 are whole", perCollection, whole)
		}
	}
}

// newestFirst returns the versions from newest down to oldest.
func newestFirst(newest, oldest int) (objects [][]byte) {
	for n := newest; n >= oldest; n-- {
		objects = append(objects, version(n))
	}
	return objects
}

func TestGarbageThatComesBackHasABoundedChain(t *testing.T) {
	s := open(t, memfs.New(), 64<<10)
	// This keeps the pack with the first deltas from being worth a rewrite.
	check(save(s, "ballast", noise(1, 40<<10)))
	check(save(s, "a", newestFirst(16, 0)...))
	compact(t, s)
	check(save(s, "a", newestFirst(32, 16)...))
	must(s.Tidy(t.Context(), histories(s)))

	h, added, err := s.Add(version(0))
	check(err)
	if depth := s.Depth(h); added != 0 || depth > cas.MaxChain {
		t.Errorf("version 0 took %d new bytes, and lies under %d deltas", added, depth)
	}
}

// The histories are long enough to branch, and share versions in different orders.
func TestLongHistoriesThatCrossKeepTheirChainsBounded(t *testing.T) {
	alone(t)
	random := rand.New(rand.NewPCG(1, 0))
	s := open(t, memfs.New(), 64<<10)
	check(save(s, "ballast", noise(1, 40<<10)))
	lately := map[string][][]byte{}
	for round := range 30 {
		oldest := random.IntN(80)
		history := newestFirst(oldest+random.IntN(70), oldest)
		if random.IntN(3) == 0 {
			slices.Reverse(history)
		}
		name := string("abc"[random.IntN(3)])
		lately[name] = history
		check(save(s, name, history...))
		run := s.Tidy
		if random.IntN(4) == 0 {
			run = s.Collect
		}
		must(run(t.Context(), histories(s)))
		for _, history := range lately {
			for i, data := range history {
				if depth := s.Depth(cas.Sum(data)); depth < 0 || depth > cas.MaxChain || i == 0 && depth > 0 {
					t.Fatalf("in round %d, %s lies under %d deltas", round, data[:12], depth)
				}
			}
		}
	}
	wantWhole(t, s)
}

func TestAVersionThatComesBackIsWholeAgain(t *testing.T) {
	s := open(t, withDeltas(t, 0), 0)
	check(save(s, "a", versions(1, 3, 2, 1, 0)...))
	compact(t, s)
	wantDepths(t, s, map[int]int{1: 0, 0: 1, 3: 1, 2: 2})
	wantWhole(t, s)
}

func TestAPairThatWouldCloseACircleStaysWhole(t *testing.T) {
	s := open(t, withDeltas(t, 0), 0)
	roots := lists(s)
	roots.Compact = func(c *cas.Compactor) error {
		_, err := c.Delta(cas.Sum(version(3)), cas.Sum(version(0)))
		return err
	}
	must(s.Collect(t.Context(), roots))
	wantDepths(t, s, map[int]int{3: 0, 0: 3})
}

func TestABaseLivesAsLongAsItsDeltas(t *testing.T) {
	s := open(t, withDeltas(t, 0), 0)
	check(save(s, "a", version(0)))
	must(s.Collect(t.Context(), lists(s)))
	wantDepths(t, s, map[int]int{0: 3})
	wantWhole(t, s)

	// A compaction frees the bases that nothing else needs.
	check(save(s, "a", versions(2, 0)...))
	compact(t, s)
	wantDepths(t, s, map[int]int{3: -1, 2: 0, 1: -1, 0: 1})
	wantWhole(t, s)
}

func TestABaseOutlivesACrashThatLeftItsDeltasInTheTail(t *testing.T) {
	m := memfs.New()
	s := must(cas.Open(dir, cas.Options{FS: m}))
	check(save(s, "a", versions(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)...))
	check(save(s, "oldest", version(0)))
	compact(t, s)
	// The deltas were moved and synced last, and the power cut takes their marker.
	s = open(t, m.Restart(memfs.Drop, 0), 0)
	check(s.DeleteRef("a"))
	for range 2 {
		must(s.Collect(t.Context(), lists(s)))
		wantObject(t, s, version(0))
	}
}

func TestAGarbageDeltaWantedDuringACollectionSurvives(t *testing.T) {
	start := withDeltas(t, 700)
	for call := 0; ; call++ {
		m := start.Restart(memfs.Kill, 0)
		s := open(t, m, 0)
		check(save(s, "a", blob(1)))
		n := 0
		m.SetHook(func(op, _ string) error {
			if op == "ReadAt" || op == "Remove" || op == "Free" {
				if n++; n == call+1 {
					_, _, err := s.AddUrgently(version(0))
					check(err)
				}
			}
			return nil
		})
		compact(t, s)
		if m.SetHook(nil); n <= call {
			return
		}
		wantObject(t, s, version(0))
	}
}

func TestReaderFollowsAChainThatIsTurnedRound(t *testing.T) {
	start := withDeltas(t, 0)
	for call := range 4 {
		m := start.Restart(memfs.Kill, 0)
		s := open(t, m, 0)
		check(save(s, "a", versions(0, 1, 3)...))
		n := 0
		m.SetHook(func(string, string) error {
			if n++; n > call {
				m.SetHook(nil)
				compact(t, s)
			}
			return nil
		})
		wantObject(t, s, version(0))
		wantDepths(t, s, map[int]int{0: 0, 2: -1})
	}
}

func TestADamagedBaseTakesItsDeltasUntilItIsPutAgain(t *testing.T) {
	m := withDeltas(t, 0)
	spoil(m, version(3))
	s := open(t, m, 0)
	problems := fmt.Sprint(must(s.Check(t.Context(), true)))
	for n := range 4 {
		h := cas.Sum(version(n))
		_, err := s.Get(h)
		wantErr(t, err, cas.ErrDamaged)
		if s.Keep(h) || !strings.Contains(problems, "object "+h.String()+": ") {
			t.Errorf("version %d is kept, or is not among the problems: %s", n, problems)
		}
	}
	must(s.Repair(t.Context()))
	castest.Check(t, s)
	compact(t, s)
	_, err := s.Get(cas.Sum(version(0)))
	wantErr(t, err, cas.ErrNotFound)

	must(s.Put(version(3)))
	wantWhole(t, s)
	if !s.Keep(cas.Sum(version(0))) {
		t.Error("the mended delta still counts as lost")
	}
}

func TestAWholeCopyIsNotDroppedForADeltaOfADamagedBase(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 0)
	check(save(s, "a", versions(1, 0)...))
	roots := histories(s)
	plan := roots.Compact
	roots.Compact = func(c *cas.Compactor) error {
		defer spoil(m, version(1))
		return plan(c)
	}
	_, err := s.Collect(t.Context(), roots)
	wantErr(t, err, cas.ErrDamaged)
	must(s.Repair(t.Context()))
	wantObject(t, s, version(0))
}

func TestEveryFlippedByteOfDeltasIsHarmlessOrReported(t *testing.T) {
	alone(t)
	start := withDeltas(t, 900)
	objects := versions(0, 1, 2, 3)
	for _, path := range append(files(start, ""), dir+"/compacted") {
		for off := range content(start, path) {
			m := start.Restart(memfs.Kill, 0)
			flip(m, path, off)
			s := must(cas.Open(dir, cas.Options{FS: m}))
			problems := must(s.Check(t.Context(), true))
			for _, data := range objects {
				got, err := s.Get(cas.Sum(data))
				if err == nil && !bytes.Equal(got, data) {
					t.Fatalf("byte %d of %s gave wrong content", off, path)
				}
				if err != nil && len(problems) == 0 || s.Keep(cas.Sum(data)) != (err == nil) {
					t.Fatalf("byte %d of %s gave the error %v, which Keep or Check missed: %v", off, path, err, problems)
				}
			}
			if off%7 == 0 {
				wantRepairable(t, m, s, objects)
			}
		}
	}
}

func TestFaultsWhileCompacting(t *testing.T) {
	// This turns a chain round, frees a base, and adds a version.
	m := withDeltas(t, 1500)
	s := must(cas.Open(dir, cas.Options{FS: m, PackSize: 1500}))
	check(save(s, "a", versions(1, 4, 3, 0)...))
	check(s.Close())
	explore(t, m, 1500, func(l *ledger) { _, _ = l.s.Collect(t.Context(), histories(l.s)) }, func(m *memfs.FS) {
		// Whatever copies were left, a collection that keeps only the oldest versions is safe.
		s := must(cas.Open(dir, cas.Options{FS: m.Restart(memfs.Kill, 0)}))
		check(save(s, "a", versions(0, 3)...))
		must(s.Collect(t.Context(), lists(s)))
		wantWhole(t, s)
	})
}

func TestFaultsWhileRepairingDeltas(t *testing.T) {
	m := withDeltas(t, 1500)
	spoil(m, version(3))
	explore(t, m, 1500, func(l *ledger) { _, _ = l.s.Repair(t.Context()) }, func(m *memfs.FS) {
		s := must(cas.Open(dir, cas.Options{FS: m}))
		must(s.Repair(t.Context()))
		must(s.Put(version(3)))
		check(s.Close())
	})
}

func TestFaultsWhileUpgrading(t *testing.T) {
	alone(t)
	start := format1()
	s := must(cas.Open(dir, cas.Options{FS: start, PackSize: 1500}))
	check(save(s, "a", versions(2, 1, 0)...))
	check(s.Close())
	memfs.Explore(t, start, func(m *memfs.FS) func(*memfs.FS) {
		upgraded := false
		if s, err := cas.Open(dir, cas.Options{FS: m, PackSize: 1500}); err == nil {
			upgraded = s.Upgrade() == nil
			_, _ = s.Collect(t.Context(), histories(s))
		}
		return func(m *memfs.FS) {
			s := must(cas.Open(dir, cas.Options{FS: m}))
			if s.Format() == 1 && (upgraded || s.Depth(cas.Sum(version(1))) != 0) {
				t.Fatal("the store has format 1 after an upgrade, or with a delta")
			}
			wantWhole(t, s)
			check(s.Upgrade())
			compact(t, s)
			wantWhole(t, s)
			castest.Check(t, s)
		}
	})
}

func TestFormat1GetsNoDeltasUntilItIsUpgraded(t *testing.T) {
	m := format1()
	s := open(t, m, 0)
	check(save(s, "a", versions(1, 0)...))
	compact(t, s)
	wantDepths(t, s, map[int]int{0: 0})
	m.SetFree(0)
	check(s.Upgrade())
	m.SetFree(1 << 30)
	compact(t, s)
	wantDepths(t, s, map[int]int{0: 1})
}

func TestCompactionLeavesATightDiskToTheSweep(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 0)
	check(save(s, "a", versions(1, 0)...))
	must(s.Put(blob(1)))
	check(s.Sync())
	m.SetFree(0)
	if freed := compact(t, s); !freed.Cramped || freed.Objects != 1 {
		t.Errorf("on a full disk the result is %+v", freed)
	}
	m.SetFree(1 << 30)
	if compact(t, s).Cramped {
		t.Error("there is room now")
	}
	wantDepths(t, s, map[int]int{0: 1})
}

func TestCollectCompressesThoroughlyOnce(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 4<<10)
	text := fmt.Appendf(nil, "%x", noise(1, 50_000))
	h := must(s.PutRaw(text))
	check(save(s, "a", text))
	if freed := compact(t, s); s.SizeOf(h) > 60_000 || freed.Bytes < 40_000 || freed.Bytes > 51_000 {
		t.Errorf("the object takes %d bytes, and %d were freed", s.SizeOf(h), freed.Bytes)
	}
	compact(t, s)
	compact(t, s)
	holder := files(m, ".pack")[0]
	m.SetHook(func(op, path string) error {
		if path == holder && op == "ReadAt" {
			t.Error("a pack that was compacted is read again")
		}
		return nil
	})
	roots := histories(s)
	roots.Ref = func(m *cas.Marks, _ string, list cas.Hash) error { m.Add(list); m.Add(h); return nil }
	roots.Compact = func(*cas.Compactor) error { return nil }
	must(s.Collect(t.Context(), roots))
	m.SetHook(nil)
	wantObject(t, s, text)
}

func TestTidyCompressesWhatWasStoredRaw(t *testing.T) {
	s := open(t, memfs.New(), 4<<10)
	text := bytes.Repeat([]byte("snapfs "), 9000)
	must(s.PutRaw(text))
	check(save(s, "a", text))
	if must(s.Tidy(t.Context(), histories(s))); s.Size() > 5000 {
		t.Errorf("the store takes %d bytes", s.Size())
	}
	wantWhole(t, s)
}

func TestGuardedDeltasLeaveThePresentAloneAndStartWhole(t *testing.T) {
	for _, perCollection := range []int{1, 40} {
		s := open(t, memfs.New(), 700)
		var history [][]byte
		roots := lists(s)
		roots.Compact = func(c *cas.Compactor) error {
			err := c.Whole(cas.Sum(history[0]))
			for i := 1; i < len(history) && err == nil; i++ {
				_, err = c.GuardedDelta(cas.Sum(history[i]), cas.Sum(history[i-1]))
			}
			return err
		}
		for n := range 40 {
			history = slices.Insert(history, 0, version(n))
			check(save(s, "a", history...))
			if (n+1)%perCollection == 0 {
				must(s.Collect(t.Context(), roots))
			}
		}
		wantDepths(t, s, map[int]int{39: 0, 38: 0, 37: 1})
		whole := slices.DeleteFunc(slices.Clone(history), func(data []byte) bool { return s.Depth(cas.Sum(data)) != 0 })
		if len(whole) != 4 {
			t.Errorf("with a collection every %d versions, %d of 40 are whole, want 4", perCollection, len(whole))
		}
		wantWhole(t, s)
	}
}

// Histories are shuffled and collected, with passing faults and power cuts.
func TestRandomHistoriesStayWhole(t *testing.T) {
	alone(t)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := memfs.New()
		for range 25 {
			s := must(cas.Open(dir, cas.Options{FS: m, PackSize: 500 + random.Int64N(3000)}))
			wantWhole(t, s)
			castest.Check(t, s)
			name := string("abc"[random.IntN(3)])
			check(save(s, name, versions(random.Perm(12)[:1+random.IntN(8)]...)...))
			check(s.Sync())
			countdown, lasting := int64(random.IntN(300)), random.IntN(2) == 0
			var calls atomic.Int64
			m.SetHook(func(string, string) error {
				if n := calls.Add(1); n == countdown || lasting && n > countdown {
					return syscall.EIO
				}
				return nil
			})
			for range 2 {
				roots := []cas.Roots{histories(s), histories(s), lists(s)}[random.IntN(3)]
				run := s.Collect
				if random.IntN(3) == 0 {
					run = s.Tidy
				}
				if _, err := run(t.Context(), roots); err != nil && !errors.Is(err, syscall.EIO) {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
			m = m.Restart([]memfs.Loss{memfs.Kill, memfs.Drop, memfs.Tear}[random.IntN(3)], seed)
		}
	}
}

func TestDeltasBesideWritersAndRepairs(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 4<<10)
	var writers sync.WaitGroup
	for w, name := range []string{"a", "b", "c"} {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(uint64(w), 0))
			for range 200 {
				objects := versions(random.Perm(40)[:4]...)
				release := s.Pin()
				check(save(s, name, objects...))
				release()
				for range 5 {
					check(s.Sync())
					for _, data := range objects {
						must(s.Get(cas.Sum(data)))
					}
				}
			}
		})
	}
	collectAndRepairBeside(t, s, &writers, func() { compact(t, s) })
	wantWhole(t, s)
	wantWhole(t, open(t, m.Restart(memfs.Tear, 1), 0))
}
