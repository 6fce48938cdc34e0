package dirwrite

import (
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

type fixture struct {
	testing.TB
	trees *snapshot.Store
	top   string
}

func newFixture(tb testing.TB) *fixture {
	return &fixture{tb, snapshot.NewStore(castest.Open(tb)), disktest.TempDir(tb)}
}

// dir makes a directory of things, in the notation of [disktest.Write].
func (f *fixture) dir(things ...string) string {
	f.Helper()
	dir, err := os.MkdirTemp(f.top, "")
	disktest.Must(f, err)
	disktest.Write(f, dir, things...)
	return dir
}

// tree imports dir. Names that start with "opaque" are excluded.
func (f *fixture) tree(dir string) snapshot.Entry {
	f.Helper()
	got, err := f.trees.Import(f.Context(), dir, snapshot.ImportOptions{Skip: func(path string, _ bool) bool {
		return strings.Contains("/"+path, "/opaque")
	}})
	disktest.Must(f, err)
	return got.Root
}

// plan turns dir into what is in model.
func (f *fixture) plan(dir, model string) Plan {
	f.Helper()
	return Plan{ID: "test", Dir: dir, From: f.tree(dir), To: f.tree(model)}
}

// with returns root with the entry at path changed.
func (f *fixture) with(root snapshot.Entry, path string, change func(*snapshot.Entry)) snapshot.Entry {
	f.Helper()
	e, err := f.trees.Find(root, path)
	disktest.Must(f, err)
	change(&e)
	root, err = f.trees.Edit(root, map[string]snapshot.Entry{path: e})
	disktest.Must(f, err)
	return root
}

func (f *fixture) apply(plan Plan) Applied {
	f.Helper()
	applied, err := Apply(f.Context(), f.trees, plan, ApplyOptions{})
	disktest.Must(f, err)
	return applied
}

func (f *fixture) list(dir string, detail disktest.Detail) disktest.Listing {
	f.Helper()
	return disktest.List(f, dir, detail)
}

func (f *fixture) expect(dir string, detail disktest.Detail, want disktest.Listing) {
	f.Helper()
	if diff := f.list(dir, detail).Diff(want); diff != "" {
		f.Fatal(diff)
	}
}

// holds checks that dir is made of these things.
func (f *fixture) holds(dir string, things ...string) {
	f.Helper()
	f.expect(dir, disktest.Links, f.list(f.dir(things...), disktest.Links))
}

func (f *fixture) stat(path string) (st unix.Stat_t) {
	f.Helper()
	disktest.Must(f, unix.Lstat(path, &st))
	return st
}

func paths(warnings []snapshot.Warning) string {
	var all []string
	for _, w := range warnings {
		all = append(all, w.Path)
	}
	return strings.Join(all, " ")
}

// fault fails operation number at. After a crash none that follows happens either.
type fault struct {
	at    int64
	crash bool
	plain bool // the filesystem has only the plain rename
	count atomic.Int64
}

func (f *fault) hit() bool { return f.at > 0 && f.count.Load() >= f.at }

func (f *fault) options() ApplyOptions {
	return ApplyOptions{Before: func(op, _ string) error {
		if f.plain && (op == "swap" || op == "move") && (!f.crash || !f.hit()) {
			return unix.EINVAL
		}
		if n := f.count.Add(1); n == f.at || f.crash && f.hit() {
			return unix.EIO
		}
		return nil
	}}
}

// once runs fn ahead of the first such operation.
func once(op, path string, fn func()) ApplyOptions {
	var done atomic.Bool
	return ApplyOptions{Before: func(o, p string) error {
		if o == op && p == path && !done.Swap(true) {
			fn()
		}
		return nil
	}}
}

// randomTree draws on few names and contents, so that two trees meet often.
func randomTree(rng *rand.Rand, readOnly bool) []string {
	var things, files, modes []string
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	var fill func(dir string, depth int)
	fill = func(dir string, depth int) {
		for _, name := range []string{"a", "b", "objects", "refs"} {
			path := dir + name
			switch kind := rng.IntN(10); {
			case kind < 3:
				things = append(things, path+"="+pick("", "x", "y", strings.Repeat("z", snapshot.BlockSize+1)))
				files, modes = append(files, path), append(modes, path+":"+pick("644", "644", "444", "4755"))
			case kind < 6 && depth < 2:
				things = append(things, path+"/")
				if fill(path+"/", depth+1); readOnly {
					modes = append(modes, path+":"+pick("755", "555", "500", "2770"))
				}
			case kind == 6:
				things = append(things, path+pick("->a", "->../b", "|"))
				continue
			case kind == 7 && len(files) > 0:
				things = append(things, path+"<-"+pick(files...))
			default:
				continue
			}
			if rng.IntN(4) == 0 {
				things = append(things, path+"@"+pick("k:1", "k:2", "l:"))
			}
		}
	}
	fill("", 0)
	return append(things, modes...)
}

// later makes a plan trust the times of all files.
func later() time.Time { return time.Now().Add(time.Hour) }
