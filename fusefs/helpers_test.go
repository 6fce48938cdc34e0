package fusefs

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/snapshot"
)

const rootID = 1

// faulty passes calls to a real store unless a hook fails them.
type faulty struct {
	*cas.Store
	onPut  atomic.Pointer[func() error]
	onRead atomic.Pointer[func(cas.Hash) error]
}

func (f *faulty) put(store func([]byte) (cas.Hash, error), data []byte) (cas.Hash, error) {
	if hook := f.onPut.Load(); hook != nil {
		if err := (*hook)(); err != nil {
			return cas.Hash{}, err
		}
	}
	return store(data)
}

func (f *faulty) Put(data []byte) (cas.Hash, error)    { return f.put(f.Store.Put, data) }
func (f *faulty) PutRaw(data []byte) (cas.Hash, error) { return f.put(f.Store.PutRaw, data) }

func (f *faulty) AppendTo(buf []byte, h cas.Hash) ([]byte, error) {
	if hook := f.onRead.Load(); hook != nil {
		if err := (*hook)(h); err != nil {
			return nil, err
		}
	}
	return f.Store.AppendTo(buf, h)
}

// fixture is a view of a store of its own.
type fixture struct {
	testing.TB
	objects *faulty
	trees   *snapshot.Store
	opts    Options
	v       *View
}

func newFixture(tb testing.TB, budget int64) *fixture {
	f := &fixture{TB: tb, objects: &faulty{Store: castest.Open(tb)}}
	ino := new(atomic.Uint64)
	ino.Store(100)
	f.opts = Options{
		Budget: NewBudget(budget), NewIno: func() uint64 { return ino.Add(1) },
		Pin: f.objects.Pin, StatDir: os.TempDir(),
		Sync: func() error {
			_, err := f.v.Cut()
			return err
		},
	}
	f.open(snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755, Ino: 1, UID: uint32(syscall.Getuid()), GID: uint32(syscall.Getgid())})
	tb.Cleanup(func() {
		f.v.Close()
		if used := f.opts.Budget.used.Load(); used != 0 {
			tb.Errorf("%d bytes of the budget were not given back", used)
		}
	})
	return f
}

// open replaces the view with one of root that has nothing loaded or cached.
func (f *fixture) open(root snapshot.Entry) {
	if f.v != nil {
		f.v.Close()
	}
	f.trees = snapshot.NewStore(f.objects)
	f.v = NewView(f.trees, root, f.opts)
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) cut() snapshot.Entry {
	f.Helper()
	root, err := f.v.Cut()
	f.check(err)
	return root
}

// swap moves the view to tree and returns what it held.
func (f *fixture) swap(tree snapshot.Entry) (before snapshot.Entry) {
	f.Helper()
	s, err := f.v.Swap(func(present snapshot.Entry) (snapshot.Entry, error) {
		before = present
		return tree, nil
	})
	f.check(err)
	s.Invalidate()
	return before
}

func (f *fixture) find(root snapshot.Entry, path string) snapshot.Entry {
	f.Helper()
	e, err := f.trees.Find(root, path)
	f.check(err)
	return e
}

func (f *fixture) edit(root snapshot.Entry, edits map[string]snapshot.Entry) snapshot.Entry {
	f.Helper()
	root, err := f.trees.Edit(root, edits)
	f.check(err)
	return root
}

// stored returns the bytes of a file in a tree.
func (f *fixture) stored(root snapshot.Entry, path string) string {
	f.Helper()
	data, err := f.trees.ReadFile(f.find(root, path))
	f.check(err)
	return string(data)
}

// checkLinks fails unless all names of each link id are equal.
func (f *fixture) checkLinks(root snapshot.Entry) {
	f.Helper()
	links, err := f.trees.Links(root)
	f.check(err)
	for _, paths := range links {
		for _, path := range paths[1:] {
			if a, b := f.find(root, paths[0]), f.find(root, path); nameless(a) != nameless(b) {
				f.Fatalf("%q and %q are one file but differ:\n%+v\n%+v", paths[0], path, a, b)
			}
		}
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s: got %.200s, want %.200s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
