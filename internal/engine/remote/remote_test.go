package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// watched calls before ahead of each request, which fails if that does.
type watched struct {
	blob.Dir
	before func(request string) error
}

func (w watched) Get(ctx context.Context, key string, limit int64) ([]byte, blob.Version, error) {
	if err := w.before("get " + key); err != nil {
		return nil, "", err
	}
	return w.Dir.Get(ctx, key, limit)
}

func (w watched) GetRange(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	if err := w.before("get " + key); err != nil {
		return nil, err
	}
	return w.Dir.GetRange(ctx, key, offset, length)
}

func (w watched) Put(ctx context.Context, key string, data []byte) error {
	if err := w.before("put " + key); err != nil {
		return err
	}
	return w.Dir.Put(ctx, key, data)
}

func (w watched) Swap(ctx context.Context, key string, old blob.Version, data []byte) error {
	if err := w.before("swap " + key); err != nil {
		return err
	}
	return w.Dir.Swap(ctx, key, old, data)
}

func (w watched) List(ctx context.Context, folder string) ([]blob.Info, error) {
	if err := w.before("list " + folder); err != nil {
		return nil, err
	}
	return w.Dir.List(ctx, folder)
}

func (w watched) Delete(ctx context.Context, keys ...string) error {
	if err := w.before("delete"); err != nil {
		return err
	}
	return w.Dir.Delete(ctx, keys...)
}

// machine is a store with one history.
type machine struct {
	*Remote
	t     testing.TB
	dir   string
	trees *snapshot.Store
	head  *snapshot.Checkpoint
}

func newMachine(t testing.TB, dir string) *machine {
	store := castest.Open(t)
	return &machine{Remote: New(blob.Dir(dir), store, t.TempDir()), t: t, dir: dir, trees: snapshot.NewStore(store)}
}

func (m *machine) watch(before func(request string) error) {
	m.blobs = watched{blob.Dir(m.dir), before}
}

func (m *machine) add(files treetest.Files) { m.addTree(treetest.Build(m.t, m.trees, files), nil) }

func (m *machine) addTree(tree snapshot.Entry, change func(*snapshot.Checkpoint)) {
	c := snapshot.Checkpoint{Kind: snapshot.KindManual, Tree: tree, Base: tree}
	if m.head == nil {
		c.Kind = snapshot.KindCreate
	}
	if change != nil {
		change(&c)
	}
	var err error
	m.head, err = m.trees.Append(m.head, c)
	disktest.Must(m.t, err)
}

func traceAll(trees *snapshot.Store, head *snapshot.Checkpoint, visit func(cas.Hash) error) error {
	reach := trees.NewReach(visit)
	for c, err := range trees.History(head) {
		if err != nil {
			return err
		}
		if err := errors.Join(visit(c.ID), reach.Tree(c.Tree), reach.Tree(c.Base)); err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) push(ctx context.Context, name string) error {
	_, _, err := m.Push(ctx, Push{Name: name, Head: Head{ID: m.head.ID, Number: m.head.Number}, Trace: traceAll, Secrets: func([]string) {}})
	return err
}

// pull also reads all that it should have brought.
func (m *machine) pull(name string) error {
	head, err := m.Head(m.t.Context(), name)
	if err != nil {
		return err
	}
	if _, err := m.Pull(m.t.Context(), head, cas.Hash{}, traceAll); err != nil {
		return err
	}
	if m.head, err = m.trees.Checkpoint(head.ID); err == nil {
		err = traceAll(m.trees, m.head, func(h cas.Hash) error {
			_, err := m.store.Get(h)
			return err
		})
	}
	if err != nil {
		m.t.Errorf("after a pull that succeeded: %v", err)
	}
	return nil
}

func noise(seed, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return string(data)
}

func (m *machine) files(folder string) []string {
	paths, err := filepath.Glob(filepath.Join(m.dir, folder, "*"))
	disktest.Must(m.t, err)
	return paths
}

// crowded returns a machine whose next push will merge packs.
func crowded(t *testing.T) *machine {
	m := newMachine(t, t.TempDir())
	for i := range crowdOfPacks {
		if m.add(treetest.Files{"f": noise(i, 500)}); i < crowdOfPacks-1 {
			disktest.Must(t, m.push(t.Context(), "s"))
		}
	}
	return m
}

// clone returns a machine with the same store, and a copy of the remote.
func (m *machine) clone() *machine {
	c := *m
	c.dir = m.t.TempDir()
	disktest.Must(m.t, os.CopyFS(c.dir, os.DirFS(m.dir)))
	c.Remote = New(blob.Dir(c.dir), m.store, m.t.TempDir())
	return &c
}

func TestRequestsStayBounded(t *testing.T) {
	t.Parallel()
	const pushes = 200
	a := newMachine(t, t.TempDir())
	var requests atomic.Int64
	count := func(string) error {
		requests.Add(1)
		return nil
	}
	a.watch(count)
	var most, total int64
	for i := range pushes {
		a.add(treetest.Files{"f": noise(i, 500)})
		disktest.Must(t, a.push(t.Context(), "s"))
		n := requests.Swap(0)
		most, total = max(most, n), total+n
	}
	b := newMachine(t, a.dir)
	b.watch(count)
	disktest.Must(t, b.pull("s"))
	t.Logf("%d pushes: %.1f requests each, %d at most; then a first pull: %d", pushes, float64(total)/pushes, most, requests.Load())
	if total > 10*pushes || most > 14+crowdOfPacks || requests.Load() > 4+crowdOfIndexes+2*crowdOfPacks {
		t.Error("too many requests")
	}
}

func TestPushDiesAtEachRequest(t *testing.T) {
	t.Parallel()
	start := crowded(t)
	for last, died := int64(0), true; died; last++ {
		a := start.clone()
		var n atomic.Int64
		a.watch(func(string) error {
			if n.Add(1) > last {
				return errors.New("dead")
			}
			return nil
		})
		err := a.push(t.Context(), "s")
		died = n.Load() > last
		b := newMachine(t, a.dir)
		disktest.Must(t, b.pull("s"))
		if (err == nil) != (b.head.ID == a.head.ID) {
			t.Fatalf("after %d requests the push said %v, and the remote has checkpoint %d", last, err, b.head.Number)
		}
		a.blobs = blob.Dir(a.dir)
		disktest.Must(t, a.push(t.Context(), "s"))
		disktest.Must(t, b.pull("s"))
		if b.head.ID != a.head.ID {
			t.Fatalf("the push did not resume after %d requests", last)
		}
	}
}

func TestPacksAreMergedAtEachRequestOfAPull(t *testing.T) {
	t.Parallel()
	start := crowded(t)
	for at, merged := int64(1), true; merged; at++ {
		a := start.clone()
		b := newMachine(t, a.dir)
		var n atomic.Int64
		b.watch(func(string) error {
			if n.Add(1) == at {
				return a.push(t.Context(), "s")
			}
			return nil
		})
		if err := b.pull("s"); err != nil {
			t.Fatalf("with a merge before request %d: %v", at, err)
		}
		if merged = n.Load() >= at; merged && len(a.files(packFolder)) > crowdOfPacks/2+1 {
			t.Fatal("nothing was merged")
		}
	}
}

func TestFleet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx := notify.To(t.Context(), notify.Listener{Note: func(text string) { t.Error(text) }})
	var fleet sync.WaitGroup
	for worker := range 6 {
		m := newMachine(t, dir)
		fleet.Go(func() {
			for i := range 15 {
				m.add(treetest.Files{"shared": noise(i, 500), "own": noise(100*worker+100+i, 500)})
				if err := m.push(ctx, fmt.Sprint("w", worker)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	fleet.Wait()
	for worker := range 6 {
		m := newMachine(t, dir)
		if disktest.Must(t, m.pull(fmt.Sprint("w", worker))); m.head.Number != 14 {
			t.Errorf("worker %d's head is %d", worker, m.head.Number)
		}
	}
}

func TestDamageIsNamedAndMended(t *testing.T) {
	t.Parallel()
	flip := func(at func(size int) int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[at(len(data))] ^= 0x55
			return data
		}
	}
	harms := map[string]func([]byte) []byte{
		"start": flip(func(int) int { return 1 }),
		"end":   flip(func(size int) int { return size - 1 }),
		"cut":   func(data []byte) []byte { return data[:len(data)/2] },
		"empty": func([]byte) []byte { return nil },
	}
	for _, folder := range []string{packFolder, indexFolder, headFolder} {
		for name, harm := range harms {
			t.Run(folder+"/"+name, func(t *testing.T) {
				a := newMachine(t, t.TempDir())
				a.add(treetest.Files{"dir/f": noise(1, 200_000)})
				disktest.Must(t, a.push(t.Context(), "s"))
				file := a.files(folder)[0]
				data, err := os.ReadFile(file)
				disktest.Must(t, err)
				disktest.Must(t, os.WriteFile(file, harm(data), 0o600))

				b := newMachine(t, a.dir)
				if err := b.pull("s"); err == nil || errors.Is(err, cas.ErrDamaged) || !strings.Contains(err.Error(), folder+"/"+filepath.Base(file)) {
					t.Fatalf("the pull said: %v", err)
				}
				disktest.Must(t, os.Remove(file))
				disktest.Must(t, a.push(t.Context(), "s"))
				disktest.Must(t, b.pull("s"))
			})
		}
	}
}

// A pull that resumes relies on objects which no ref names.
func TestPullSurvivesARunningCollection(t *testing.T) {
	t.Parallel()
	a := newMachine(t, t.TempDir())
	a.add(treetest.Files{"dir/f": noise(1, 200_000), "g": "g"})
	disktest.Must(t, a.push(t.Context(), "s"))
	b := newMachine(t, a.dir)
	disktest.Must(t, b.pull("s"))
	_, err := b.store.Put([]byte(noise(2, 100_000)))
	disktest.Must(t, err)
	freed, err := b.store.Collect(t.Context(), cas.Roots{Ref: func(*cas.Marks, string, cas.Hash) error { return nil }, Live: func(*cas.Marks) error {
		head, err := b.Head(t.Context(), "s")
		if err == nil {
			_, err = b.Pull(t.Context(), head, cas.Hash{}, traceAll)
		}
		return err
	}})
	if disktest.Must(t, err); freed.Objects != 1 {
		t.Errorf("the collection freed %d objects, of which one was garbage", freed.Objects)
	}
}

func TestOnlyOneOfTwoFirstPushesWins(t *testing.T) {
	t.Parallel()
	a := newMachine(t, t.TempDir())
	b := newMachine(t, a.dir)
	a.add(treetest.Files{"f": "a"})
	b.add(treetest.Files{"f": "b"})
	a.watch(func(request string) error {
		if request == "swap "+headFolder+"/s" {
			return b.push(t.Context(), "s")
		}
		return nil
	})
	if err := a.push(t.Context(), "s"); !errors.Is(err, api.ErrConflict) {
		t.Fatalf("the loser said: %v", err)
	}
	if disktest.Must(t, a.pull("s")); a.head.ID != b.head.ID {
		t.Error("the winner was overwritten")
	}
}

func TestSecrets(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	var named []string
	push := func(files treetest.Files, want ...string) {
		t.Helper()
		m.add(files)
		named = nil
		_, _, err := m.Push(t.Context(), Push{Name: "s", Head: Head{ID: m.head.ID, Number: m.head.Number}, Trace: traceAll, Secrets: func(paths []string) {
			if named = paths; m.head.Number == 1 && len(m.files(packFolder)) > 0 {
				t.Error("secrets were named after something was sent")
			}
		}})
		if disktest.Must(t, err); !slices.Equal(named, want) {
			t.Errorf("named %q, want %q", named, want)
		}
	}
	m.add(treetest.Files{"a/deleted/id_rsa": "1"})
	push(treetest.Files{".env": "2", "b/.env.local": "3", ".env.example": "4", "id_rsa.pub": "5", "main.go": "6"}, ".env", "b/.env.local", "a/deleted/id_rsa")
	push(treetest.Files{".env": "2", "prod.KEY": "7"}, "prod.KEY")
}
