package cas_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
)

func TestObjectsAndRefsSurviveReopening(t *testing.T) {
	alone(t)
	path := filepath.Join(t.TempDir(), "new", "store")
	s := castest.OpenAt(t, path, cas.Options{PackSize: 1 << 20})
	objects := [][]byte{nil, {0}, blob(1), blob(2), make([]byte, cas.MaxObject), noise(3, 7<<20), noise(4, 600<<10), blob(5)}
	check(save(s, "box/a", objects...))
	check(save(s, "box/b", blob(1)))
	check(save(s, "other", blob(2)))
	check(s.DeleteRef("box/b"))
	check(s.DeleteRef("never"))
	want := map[string]cas.Hash{"box/a": cas.Sum(listOf(objects))}
	for range 2 {
		for _, data := range objects {
			wantObject(t, s, data)
		}
		if got := s.Refs("box/"); !maps.Equal(got, want) {
			t.Fatalf("refs are %v, want %v", got, want)
		}
		_, err := s.Get(cas.Sum(blob(9)))
		wantErr(t, err, cas.ErrNotFound)
		check(s.Close())
		s = castest.OpenAt(t, path, cas.Options{})
	}
	if mode := must(os.Stat(s.Dir())).Mode().Perm(); mode != 0o700 {
		t.Errorf("the store's mode is %v", mode)
	}
}

func TestAddCountsGrowth(t *testing.T) {
	s := castest.Open(t)
	data, before := bytes.Repeat([]byte("compress me "), 1000), s.Size()
	h, added, err := s.Add(data)
	if err != nil || added > len(data)/10 || s.Size() != before+int64(added) {
		t.Fatalf("added %d, grew by %d, error %v", added, s.Size()-before, err)
	}
	if _, again, _ := s.Add(data); again != 0 {
		t.Errorf("a duplicate added %d bytes", again)
	}
	must(s.PutRaw(data[1:]))
	if grew := s.Size() - before; grew < int64(len(data)) {
		t.Errorf("PutRaw compressed: the store grew by %d", grew)
	}
	if got := must(s.AppendTo([]byte("x"), h)); string(got) != "x"+string(data) {
		t.Error("AppendTo did not append")
	}
}

func TestBadInputIsRefused(t *testing.T) {
	s := castest.Open(t)
	_, big := s.Put(make([]byte, cas.MaxObject+1))
	_, size := cas.Open(t.TempDir(), cas.Options{PackSize: -1})
	_, roots := s.Collect(t.Context(), cas.Roots{})
	_, short := cas.ParseHash("abcd")
	for i, err := range []error{big, size, roots, short, s.SetRef("", cas.Hash{}), s.SetRef(strings.Repeat("n", 5000), cas.Hash{})} {
		if err == nil {
			t.Errorf("case %d was accepted", i)
		}
	}
}

func TestHashAsText(t *testing.T) {
	h := cas.Sum(nil)
	if h.String() != "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262" {
		t.Errorf("the empty object is %v, which is not blake3", h)
	}
	var back cas.Hash
	if err := json.Unmarshal(must(json.Marshal(h)), &back); err != nil || back != h || back.IsZero() {
		t.Errorf("came back as %v, %v", back, err)
	}
}

func TestOneOwner(t *testing.T) {
	_, err := cas.Open(castest.Open(t).Dir(), cas.Options{})
	wantErr(t, err, cas.ErrLocked)
}

func TestOnlyStoresAndEmptyDirectoriesOpen(t *testing.T) {
	for _, c := range [][2]string{{"notes.txt", "mine"}, {"format", "snapfs store 3\n"}, {"format", ""}} {
		path := t.TempDir()
		check(os.WriteFile(filepath.Join(path, c[0]), []byte(c[1]), 0o600))
		_, err := cas.Open(path, cas.Options{})
		wantErr(t, err, cas.ErrFormat)
		if left := must(os.ReadDir(path)); len(left) != 1 {
			t.Errorf("a refused directory now holds %v", left)
		}
	}
	path := t.TempDir()
	for _, name := range []string{"daemon.log", "lost+found"} {
		check(os.Mkdir(filepath.Join(path, name), 0o700))
	}
	castest.OpenAt(t, path, cas.Options{})
}

func TestClosedStoreRefuses(t *testing.T) {
	s := castest.Open(t)
	h := must(s.Put(blob(1)))
	check(s.Close())
	check(s.Close())
	_, put := s.Put(blob(1))
	_, get := s.Get(h)
	_, checked := s.Check(t.Context(), false)
	_, collected := s.Collect(t.Context(), lists(s))
	_, repaired := s.Repair(t.Context())
	for _, err := range []error{put, get, checked, collected, repaired, s.Sync(), s.SetRef("a", h), s.DeleteRef("a")} {
		wantErr(t, err, cas.ErrClosed)
	}
}

func TestCheckpointCostsOneSync(t *testing.T) {
	m := memfs.New()
	s := open(t, m, 0)
	var ops []string
	m.SetHook(func(op, _ string) error { ops = append(ops, op); return nil })
	for range 2 { // the second time, nothing is new
		check(save(s, "a", blob(1), blob(2), blob(3)))
		check(s.Sync())
	}
	if got := strings.Join(ops, " "); got != "WriteAt FileSync WriteAt" {
		t.Errorf("the calls were %s; want the data, its sync and the marker", got)
	}
}

// Whether a sync or a change of pack is under way, others go on, and then share
// the next one.
func TestWorkGoesOnDuringSync(t *testing.T) {
	for _, packSize := range []int64{0, 500} {
		m := memfs.New()
		s := open(t, m, packSize)
		must(s.Put(noise(0, 600)))
		entered, proceed := make(chan struct{}), make(chan struct{})
		var syncs atomic.Int32
		m.SetHook(func(op, path string) error {
			if op == "FileSync" && (packSize == 0 || strings.HasSuffix(path, ".tmp")) && syncs.Add(1) == 1 {
				close(entered)
				<-proceed
			}
			return nil
		})
		var wg sync.WaitGroup
		wg.Go(func() { check(s.Sync()) })
		<-entered
		if packSize == 0 { // a full pack would take no more
			must(s.Put(blob(1)))
		}
		check(s.SetRef("late", cas.Sum(noise(0, 600))))
		wantObject(t, s, noise(0, 600))
		for range 8 {
			wg.Go(func() { check(s.Sync()) })
		}
		close(proceed)
		wg.Wait()
		if packSize == 0 && syncs.Load() != 2 {
			t.Errorf("nine callers made %d syncs, want 2", syncs.Load())
		}
		if _, ok := open(t, m.Restart(memfs.Drop, 0), 0).Ref("late"); !ok {
			t.Error("a ref set during a sync was lost")
		}
	}
}

func TestManySmallObjectsFillPacks(t *testing.T) {
	alone(t)
	m := memfs.New()
	s := open(t, m, 0)
	for i := range 40000 {
		must(s.PutRaw([]byte{byte(i), byte(i >> 8)}))
	}
	if len(files(m, ".idx")) != 1 {
		t.Errorf("the packs are %v, want one sealed", files(m, ""))
	}
}
