package gc

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/enginetest"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// fileSize is small enough for a file to be one object.
const fileSize = 16 << 10

// fixture is a store with one sandbox, whose source has the one file "f".
type fixture struct {
	*Collector
	t      *testing.T
	rec    *record.Handle
	source string

	op         sync.Mutex
	unreadable error
	ledger     bool
	inMemory   []snapshot.Entry
	openStep   *snapshot.Checkpoint
	unsaved    int64
	onSave     func() error // makes the sandbox a mount
	revived    int
}

func (f *fixture) Record() *record.Handle     { return f.rec }
func (f *fixture) Unreadable() error          { return f.unreadable }
func (f *fixture) HasLedger() bool            { return f.ledger }
func (f *fixture) Lock(context.Context) error { f.op.Lock(); return nil }
func (f *fixture) Unlock()                    { f.op.Unlock() }
func (f *fixture) Unsaved() (int64, bool)     { return f.unsaved, f.onSave != nil }
func (f *fixture) OwnDir() string             { return "" }
func (f *fixture) Revive(context.Context)     { f.revived++ }

func (f *fixture) Save(context.Context) (work snapshot.Entry, err error) {
	if f.onSave != nil {
		err = f.onSave()
	}
	return f.rec.State().Work, err
}

func (f *fixture) Live(tree func(snapshot.Entry), _ func(cas.Hash)) error {
	for _, e := range f.inMemory {
		tree(e)
	}
	return nil
}

func (f *fixture) RollbackPoint() int {
	if f.openStep != nil {
		return f.openStep.Number
	}
	return f.rec.Head().Number
}

func (f *fixture) Reload(context.Context) Sandbox {
	h, _ := f.rec.Store.Ref(record.Refs + f.rec.Name)
	_, f.unreadable = record.Load(f.rec.Store, snapshot.NewStore(f.rec.Store), h)
	return f
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t}
	f.source = f.newDir(fileSize)
	f.rec = enginetest.Record(t, record.Record{Setup: record.Setup{Source: api.Text(f.source)}}, f.source)
	store, trees := f.rec.Store, snapshot.NewStore(f.rec.Store)
	dirs := realdir.New(f.rec.Dir, store, trees, realdir.Host{
		Records:  func() []*record.Handle { return []*record.Handle{f.rec} },
		Places:   func() []string { return nil },
		Whole:    func(ctx context.Context, tree snapshot.Entry) error { return CheckTree(ctx, store, trees, tree) },
		Imported: func(bytes int64) error { return f.NoteImported(bytes) },
	})
	f.Collector = New(Config{
		Store: store, Trees: trees, Dirs: dirs, Log: slog.New(slog.DiscardHandler),
		Sandboxes: func() []Sandbox { return []Sandbox{f} },
		Sweep:     func(context.Context) {},
		Explain:   func(_ string, err error) error { return err },
	})
	return f
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

// newDir makes a directory whose one file, "f", is like no other.
func (f *fixture) newDir(size int) string {
	dir := f.t.TempDir()
	disktest.Must(f.t, os.WriteFile(filepath.Join(dir, "f"), random(size), 0o644))
	return dir
}

func (f *fixture) newTree() snapshot.Entry {
	imported, err := f.rec.Trees.Import(f.t.Context(), f.newDir(fileSize), snapshot.ImportOptions{})
	disktest.Must(f.t, err)
	return imported.Root
}

// newFile stores a file that nothing refers to.
func (f *fixture) newFile(size int) snapshot.Entry {
	file, err := f.rec.Trees.WriteFile(snapshot.Entry{Type: snapshot.TypeFile}, bytes.NewReader(random(size)))
	disktest.Must(f.t, err)
	return file
}

// checkpoint adds a checkpoint of that age, in which "f" has new contents.
func (f *fixture) checkpoint(age time.Duration, tags ...string) *snapshot.Checkpoint {
	c := record.Next(f.rec.Head(), snapshot.KindManual, f.newTree())
	c.Time, c.Tags = c.Time.Add(-age), tags
	return enginetest.Append(f.t, f.rec, c)
}

func (f *fixture) fileOf(tree snapshot.Entry) snapshot.Entry {
	file, err := f.rec.Trees.Find(tree, "f")
	disktest.Must(f.t, err)
	return file
}

func (f *fixture) update(change func(*record.State)) { disktest.Must(f.t, f.rec.Update(change)) }

func (f *fixture) mustCollect() int64 {
	f.t.Helper()
	freed, err := f.Collect(f.t.Context())
	disktest.Must(f.t, err)
	return freed
}

func (f *fixture) wantStored(what string, tree snapshot.Entry, want bool) {
	f.t.Helper()
	if err := CheckTree(f.t.Context(), f.rec.Store, f.rec.Trees, tree); (err == nil) != want {
		f.t.Errorf("%s: want stored = %v, got the error %v", what, want, err)
	}
}

// lose deletes one object, and all garbage.
func (f *fixture) lose(lost cas.Hash) {
	_, err := f.rec.Store.Collect(f.t.Context(), cas.Roots{Ref: func(marks *cas.Marks, _ string, ref cas.Hash) error {
		marks.Add(ref)
		t := newTracer(f.t.Context(), f.rec.Trees, func(h cas.Hash) error {
			if h != lost {
				marks.Add(h)
			}
			return nil
		})
		return t.state(f.rec.State())
	}})
	disktest.Must(f.t, err)
	if f.rec.Store.Keep(lost) {
		f.t.Fatal("the object is still there")
	}
}
