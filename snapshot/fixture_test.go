package snapshot

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

var errInjected = errors.New("injected fault")

// meter counts the calls of an object store, and fails one of them.
type meter struct {
	Objects
	puts, gets atomic.Int64
	fuse       atomic.Int64 // the call that takes it to zero fails
}

func (m *meter) Put(data []byte) (cas.Hash, error) {
	if m.puts.Add(1); m.fuse.Add(-1) == 0 {
		return cas.Hash{}, errInjected
	}
	return m.Objects.Put(data)
}

func (m *meter) PutRaw(data []byte) (cas.Hash, error) { return m.Put(data) }

func (m *meter) AppendTo(buf []byte, h cas.Hash) ([]byte, error) {
	if m.gets.Add(1); m.fuse.Add(-1) == 0 {
		return nil, errInjected
	}
	return m.Objects.AppendTo(buf, h)
}

type fixture struct {
	testing.TB
	objects *meter
	trees   *Store
}

func newFixture(tb testing.TB) *fixture {
	objects := &meter{Objects: castest.Open(tb)}
	return &fixture{tb, objects, NewStore(objects)}
}

// cold returns a store with an empty cache, and resets the counts.
func (f *fixture) cold() *Store {
	f.objects.puts.Store(0)
	f.objects.gets.Store(0)
	return NewStore(f.objects)
}

// failEach fails each of op's calls of the object store in turn. op must say so.
func (f *fixture) failEach(op func(*Store) error) {
	f.Helper()
	for n := int64(1); ; n++ {
		f.objects.fuse.Store(n)
		err := op(f.cold())
		if f.objects.fuse.Swap(0) > 0 {
			if err != nil || n == 1 {
				f.Fatalf("without a fault, after %d calls: %v", n-1, err)
			}
			return
		}
		if !errors.Is(err, errInjected) {
			f.Fatalf("call %d failed, but the error is %v", n, err)
		}
	}
}

func (f *fixture) file(data []byte) Entry {
	f.Helper()
	e, err := f.trees.WriteFile(Entry{Type: TypeFile, Perm: 0o644}, bytes.NewReader(data))
	disktest.Must(f, err)
	return e
}

func (f *fixture) read(e Entry) []byte {
	f.Helper()
	data, err := f.trees.ReadFile(e)
	disktest.Must(f, err)
	return data
}

func (f *fixture) find(root Entry, path string) Entry {
	f.Helper()
	e, err := f.trees.Find(root, path)
	disktest.Must(f, err)
	return e
}

func (f *fixture) edit(root Entry, edits map[string]Entry) Entry {
	f.Helper()
	root, err := f.trees.Edit(root, edits)
	disktest.Must(f, err)
	return root
}

func randomBytes(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}
