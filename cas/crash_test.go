package cas_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
)

// A ledger uses a store whose calls may fail, and knows the values that each
// ref may have after a crash: the acknowledged one and any that came later.
type ledger struct {
	s       *cas.Store
	allowed map[string][]cas.Hash
}

func newLedger(s *cas.Store) *ledger {
	l := &ledger{s: s}
	l.acknowledge()
	return l
}

func (l *ledger) acknowledge() {
	l.allowed = map[string][]cas.Hash{}
	for _, name := range []string{"a", "b", "c"} {
		h, _ := l.s.Ref(name)
		l.allowed[name] = []cas.Hash{h}
	}
}

func (l *ledger) set(name string, objects ...[]byte) {
	if len(objects) == 0 {
		check(l.s.DeleteRef(name))
	} else if save(l.s, name, objects...) != nil {
		return
	}
	h, _ := l.s.Ref(name)
	l.allowed[name] = append(l.allowed[name], h)
}

func (l *ledger) sync() {
	if l.s.Sync() == nil {
		l.acknowledge()
	}
}

// verify checks the store, then that it takes more work and a second power cut.
func (l *ledger) verify(t *testing.T, m *memfs.FS) {
	t.Helper()
	s := must(cas.Open(dir, cas.Options{FS: m}))
	for name, allowed := range l.allowed {
		if h, _ := s.Ref(name); !slices.Contains(allowed, h) {
			t.Fatalf("ref %s is %v, want one of %v", name, h, allowed)
		}
	}
	wantWhole(t, s)
	castest.Check(t, s)
	check(save(s, "after", blob(1), blob(7), blob(11), blob(99)))
	check(s.Sync())
	again := must(cas.Open(dir, cas.Options{FS: m.Restart(memfs.Drop, 0)}))
	if got, want := fmt.Sprint(again.Refs("")), fmt.Sprint(s.Refs("")); got != want {
		t.Fatalf("after a second cut the refs are %s, want %s", got, want)
	}
	wantWhole(t, again)
	castest.Check(t, again)
}

// explore runs work on the store in start, with a fault at each call in turn.
func explore(t *testing.T, start *memfs.FS, packSize int64, work func(*ledger), mend func(*memfs.FS)) {
	alone(t)
	before := newLedger(must(cas.Open(dir, cas.Options{FS: start.Restart(memfs.Kill, 0)})))
	memfs.Explore(t, start, func(m *memfs.FS) func(*memfs.FS) {
		l := before
		if s, err := cas.Open(dir, cas.Options{FS: m, PackSize: packSize}); err == nil {
			l = newLedger(s)
			work(l)
		}
		return func(m *memfs.FS) {
			if m.SetFree(1 << 30); mend != nil {
				mend(m)
			}
			l.verify(t, m)
		}
	})
}

func history(l *ledger) {
	for i := range 5 {
		l.set("a", blob(i), blob(i+1), blob(i+10))
		l.set("b", blob(i+20))
		l.sync()
	}
	l.set("c", blob(31))
	l.set("b")
	l.sync()
}

func withHistory(packSize int64) *memfs.FS {
	m := memfs.New()
	s := must(cas.Open(dir, cas.Options{FS: m, PackSize: packSize}))
	history(newLedger(s))
	check(s.Close())
	return m
}

func TestFaultsWhileWriting(t *testing.T) {
	explore(t, memfs.New(), 2000, history, nil)
}

func TestFaultsWhileRecovering(t *testing.T) {
	// The last sync was acknowledged, but its marker did not survive.
	m := memfs.New()
	history(newLedger(must(cas.Open(dir, cas.Options{FS: m, PackSize: 2000}))))
	explore(t, m.Restart(memfs.Drop, 0), 2000, func(l *ledger) {
		l.set("b", blob(40))
		l.sync()
		_ = l.s.Close()
	}, nil)
}

func TestFaultsWhileCollecting(t *testing.T) {
	explore(t, withHistory(2000), 2000, func(l *ledger) {
		l.set("c")
		_, _ = l.s.Collect(t.Context(), lists(l.s))
		l.set("b", blob(0), blob(1), blob(21)) // garbage, wanted again
		l.sync()
	}, nil)
}

func TestFaultsWhileRepairing(t *testing.T) {
	m := withHistory(2000)
	spoil(m, blob(21))
	flip(m, files(m, ".idx")[1], 9)
	explore(t, m, 2000, func(l *ledger) { _, _ = l.s.Repair(t.Context()) }, func(m *memfs.FS) {
		s := must(cas.Open(dir, cas.Options{FS: m}))
		must(s.Repair(t.Context()))
		check(s.Close())
	})
}

func TestFaultsWhileCollectingOnATightDisk(t *testing.T) {
	m := memfs.New()
	m.SetFree(2 << 20) // too small for a reserve
	s := must(cas.Open(dir, cas.Options{FS: m}))
	var live [][]byte
	for i := range 4 {
		live = append(live, noise(i, 2<<10))
		must(s.Put(live[i]))
		must(s.Put(noise(i+100, 1<<10)))
	}
	check(save(s, "a", live...))
	check(s.Close())
	m.SetFree(6 << 10)
	var freed int
	explore(t, m, 64<<10, func(l *ledger) {
		c, _ := l.s.Collect(t.Context(), lists(l.s))
		freed = c.Objects
	}, nil)
	if freed != 4 {
		t.Errorf("without a fault %d objects were freed, want 4", freed)
	}
}

func TestFailedSyncLosesNothing(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 0)
	check(save(s, "a", blob(1), blob(2)))
	m.SetHook(failing("FileSync", syscall.EIO))
	wantErr(t, s.Sync(), syscall.EIO)
	wantErr(t, s.Sync(), syscall.EIO)
	_, err := s.Put(blob(3))
	wantErr(t, err, syscall.EIO)
	wantObject(t, s, blob(1))

	// The page cache still shows the records to a new process, which must not
	// believe it either.
	restarted := m.Restart(memfs.Kill, 0)
	m.SetHook(nil)
	for m, s := range map[*memfs.FS]*cas.Store{m: s, restarted: open(t, restarted, 0)} {
		check(s.Sync())
		after := open(t, m.Restart(memfs.Drop, 0), 0)
		wantObject(t, after, blob(1))
		wantObject(t, after, blob(2))
	}
}

func TestFullDisk(t *testing.T) {
	alone(t)
	for _, restart := range []bool{false, true} {
		m := memfs.New()
		s := must(cas.Open(dir, cas.Options{FS: m}))
		// One pack, in which more is live than the reserve could hold.
		var kept, dropped [][]byte
		for i := range 40 {
			kept, dropped = append(kept, noise(i, 256<<10)), append(dropped, noise(i+100, 256<<10))
			must(s.Put(kept[i]))
			must(s.Put(dropped[i]))
		}
		check(save(s, "kept", kept...))
		check(save(s, "dropped", dropped...))
		check(s.Sync())

		m.SetFree(1 << 20)
		var err error
		for i := 200; err == nil; i++ {
			_, err = s.Put(noise(i, 64<<10))
		}
		wantErr(t, err, syscall.ENOSPC)
		wantErr(t, s.Sync(), syscall.ENOSPC)
		if restart {
			m = m.Restart(memfs.Kill, 0)
			s = must(cas.Open(dir, cas.Options{FS: m}))
		}
		wantWhole(t, s)

		check(s.DeleteRef("dropped"))
		check(s.Sync())
		_, err = s.Put(blob(1))
		wantErr(t, err, syscall.ENOSPC) // the room is the collector's
		must(s.Collect(t.Context(), lists(s)))
		check(save(s, "more", blob(1)))
		check(s.Sync())
		if size := s.Size(); size > 11<<20 {
			t.Errorf("10 MiB are live, but the store takes %d bytes", size)
		}
		if size := must(must(m.Open(dir + "/reserve")).Size()); size == 0 {
			t.Error("the reserve was not taken back")
		}
		wantWhole(t, open(t, m.Restart(memfs.Drop, 0), 0))
	}
}

func TestUrgentChangeWorksOnAFullDisk(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 0)
	m.SetFree(0)
	check(s.SetRefTo("a", blob(1)))
	wantErr(t, s.Sync(), syscall.ENOSPC)
	check(s.SyncUrgently())
	wantObject(t, open(t, m.Restart(memfs.Drop, 0), 0), blob(1))
	if free := must(s.Free()); free == 0 || s.SizeOf(cas.Sum(blob(1))) == 0 || s.SizeOf(cas.Sum(blob(2))) != 0 {
		t.Errorf("%d bytes are free, and the object takes %d", free, s.SizeOf(cas.Sum(blob(1))))
	}
}
