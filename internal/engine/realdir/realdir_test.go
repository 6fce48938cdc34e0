package realdir

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/enginetest"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
)

// fixture is one sandbox's record, and its source.
type fixture struct {
	*Dirs
	t      *testing.T
	source string
	rec    *record.Handle
	// firstImports counts the imports that had no cache.
	firstImports int
}

func newFixture(t *testing.T, files ...string) *fixture {
	x := &fixture{t: t, source: t.TempDir()}
	disktest.Write(t, x.source, files...)
	x.rec = enginetest.Record(t, record.Record{Setup: record.Setup{Source: api.Text(x.source)}}, x.source)
	x.Dirs = New(filepath.Join(x.source, "store"), x.rec.Store, x.rec.Trees, Host{
		Records: func() []*record.Handle { return []*record.Handle{x.rec} },
		Places:  func() []string { return []string{"", filepath.Join(x.source, "sandbox")} },
		Whole:   func(context.Context, snapshot.Entry) error { return nil },
		Imported: func(int64) error {
			x.firstImports++
			return nil
		},
	})
	return x
}

func (x *fixture) tree(dir string, f record.Filter) snapshot.Entry {
	x.t.Helper()
	tree, err := x.Import(x.t.Context(), dir, f)
	disktest.Must(x.t, err)
	return tree
}

func (x *fixture) find(tree snapshot.Entry, path string) snapshot.Entry {
	x.t.Helper()
	e, err := x.trees.Find(tree, path)
	disktest.Must(x.t, err)
	return e
}

func (x *fixture) edit(tree snapshot.Entry, edits map[string]snapshot.Entry) snapshot.Entry {
	x.t.Helper()
	tree, err := x.trees.Edit(tree, edits)
	disktest.Must(x.t, err)
	return tree
}

// holds fails the test unless dir has just those files.
func holds(t *testing.T, dir string, files ...string) {
	t.Helper()
	want := t.TempDir()
	disktest.Write(t, want, files...)
	disktest.Must(t, disktest.Compare(want, dir, 0))
}

func TestLockKeepsOutOnlyOverlappingDirectories(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New("", nil, nil, Host{})
		held, err := d.Lock(t.Context(), "/a/b")
		disktest.Must(t, err)
		for dir, waits := range map[string]bool{"/a": true, "/a/b": true, "/a/b/c": true, "/a/bc": false} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			l, err := d.Lock(ctx, dir)
			cancel()
			if errors.Is(err, context.DeadlineExceeded) != waits {
				t.Errorf("locking %s gave %v", dir, err)
			}
			if err == nil {
				l.Unlock()
			}
		}
		time.AfterFunc(time.Second, held.Unlock)
		_, err = d.Lock(t.Context(), "/a")
		disktest.Must(t, err)
	})
}

func TestImportSkipsOurOwnDirectoriesAndWhatTheFilterNames(t *testing.T) {
	x := newFixture(t, "store/f=1", "sandbox/f=1", "secret=1", ".git/HEAD=ref: refs/heads/main\n", ".gitignore=build/", "build/f=1")
	for _, skipIgnored := range []bool{false, true} {
		filter := record.Filter{Exclude: []api.Text{"secret"}}
		if skipIgnored {
			filter.Exclude = append(filter.Exclude, record.IgnoredDirsMark)
		}
		tree := x.tree(x.source, filter)
		for path, want := range map[string]bool{"store": true, "sandbox": true, "secret": true, "build": skipIgnored, ".gitignore": false} {
			if opaque := x.find(tree, path).Type == snapshot.TypeOpaque; opaque != want {
				t.Errorf("with skipIgnored %v, %s is opaque: %v", skipIgnored, path, opaque)
			}
		}
	}
	// Nothing else is skipped in this directory.
	other := t.TempDir()
	disktest.Write(t, other, ".git/HEAD=ref: refs/heads/main\n", ".gitignore=build/", "build/f=1")
	if x.find(x.tree(other, record.Filter{Exclude: []api.Text{record.IgnoredDirsMark}}), "build").Type != snapshot.TypeOpaque {
		t.Error("an ignored directory was read")
	}
}

// falsifyCache makes the cache give the file a the content of b, as a write does
// that leaves a's times alone. It returns a's true content.
func (x *fixture) falsifyCache() cas.Hash {
	tree := x.tree(x.source, record.Filter{})
	a := x.find(tree, "a")
	truth := a.Content
	a.Content = x.find(tree, "b").Content
	stale := cache{Root: x.edit(tree, map[string]snapshot.Entry{"a": a}), Started: time.Now().Add(time.Hour)}
	disktest.Must(x.t, record.PutJSON(x.store, CacheRef(x.source, record.Filter{}), stale))
	if x.find(x.tree(x.source, record.Filter{}), "a").Content == truth {
		x.t.Fatal("the import did not use its cache")
	}
	return truth
}

func TestCacheIsUsedUntilItIsDoubted(t *testing.T) {
	for name, doubt := range map[string]func(*fixture){
		"Doubt": func(x *fixture) {
			l, err := x.Lock(x.t.Context(), x.source)
			disktest.Must(x.t, err)
			defer l.Unlock()
			disktest.Must(x.t, l.Doubt(record.Filter{}, []string{"a", "missing"}))
		},
		"DropCache": func(x *fixture) { disktest.Must(x.t, x.DropCache(CacheRef(x.source, record.Filter{}))) },
		"damaged store": func(x *fixture) {
			host := x.host
			host.Whole = func(context.Context, snapshot.Entry) error { return cas.ErrNotFound }
			x.Dirs = New(x.storeDir, x.store, x.trees, host)
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := newFixture(t, "a="+strings.Repeat("a", 5000), "b="+strings.Repeat("b", 5000))
			truth := x.falsifyCache()
			if x.firstImports != 1 {
				t.Errorf("%d imports counted as the first", x.firstImports)
			}
			doubt(x)
			if x.find(x.tree(x.source, record.Filter{}), "a").Content != truth {
				t.Error("the file was not read again")
			}
		})
	}
}

func TestOnlyOldUnusedCachesAreDropped(t *testing.T) {
	x := newFixture(t, "a=1")
	tree := x.tree(x.source, record.Filter{})
	x.tree(t.TempDir(), record.Filter{})
	disktest.Must(t, x.DropUnusedCaches(time.Hour))
	if refs := x.store.Refs(CacheRefs); len(refs) != 2 {
		t.Fatalf("of two young caches, %v are left", refs)
	}
	disktest.Must(t, x.DropUnusedCaches(0))
	refs := x.store.Refs(CacheRefs)
	cached, err := x.CachedTree(refs[CacheRef(x.source, record.Filter{})])
	if len(refs) != 1 || err != nil || cached.Content != tree.Content {
		t.Errorf("%v are left, and the source's gives %v, %v", refs, cached, err)
	}
}

// planCommit returns a landing that deletes the files a and b, and its checkpoint.
func (x *fixture) planCommit(from snapshot.Entry) (record.Landing, *snapshot.Checkpoint) {
	to := x.edit(from, map[string]snapshot.Entry{"a": {}, "b": {}})
	c := record.Next(x.rec.Head(), snapshot.KindCommit, to)
	c.Base, c.Source = to, &snapshot.SourceChange{Before: from, After: to}
	head, err := x.trees.Append(x.rec.Head(), c)
	disktest.Must(x.t, err)
	return record.Landing{From: from, To: to}, head
}

func (x *fixture) wantSettledAt(number int) {
	x.t.Helper()
	h, _ := x.store.Ref(record.Refs + x.rec.Name)
	st, err := record.Load(x.store, x.trees, h)
	disktest.Must(x.t, err)
	if st.Landing != nil || st.Head.Number != number {
		x.t.Fatalf("the stored record is at %d with the landing %v; want %d and none", st.Head.Number, st.Landing, number)
	}
}

func TestLandingChangesNothingIfAFileWasEditedAndIsPlannedAgain(t *testing.T) {
	x := newFixture(t, "a=1", "b=2", "c=3")
	l, err := x.Lock(t.Context(), x.source)
	disktest.Must(t, err)
	defer l.Unlock()
	attempts := 0
	disktest.Must(t, Replan(func() error {
		attempts++
		from, err := l.Import(t.Context(), record.Filter{})
		disktest.Must(t, err)
		if attempts == 1 {
			disktest.Write(t, x.source, "b=edited")
		}
		holds(t, x.source, "a=1", "b=edited", "c=3")
		x.wantSettledAt(0)
		change, head := x.planCommit(from)
		return l.Land(t.Context(), x.rec, change, head)
	}))
	if attempts != 2 {
		t.Errorf("it took %d attempts", attempts)
	}
	holds(t, x.source, "c=3")
	x.wantSettledAt(1)
}

func TestResumeCompletesALandingExceptWhereTheUserHasEdited(t *testing.T) {
	x := newFixture(t, "a=1", "b=2", "sub/c=3")
	change, head := x.planCommit(x.tree(x.source, record.Filter{}))
	change.ID, change.Dir, change.Head = "INTERRUPTED", api.Text(x.source), head.ID
	disktest.Must(t, x.rec.Update(func(st *record.State) { st.Landing = &change }))
	if _, err := x.Import(t.Context(), filepath.Join(x.source, "sub"), record.Filter{}); !errors.Is(err, api.ErrBusy) {
		t.Errorf("importing a half-changed directory gave %v", err)
	}
	disktest.Write(t, x.source, "b=edited")
	disktest.Must(t, x.Resume(t.Context(), x.rec))
	holds(t, x.source, "b=edited", "sub/c=3")
	x.wantSettledAt(1)
	if base := x.rec.Head().Base; x.find(base, "a").Exists() || !x.find(base, "b").Exists() {
		t.Error("the base must lose a, which landed, and keep b, which did not")
	}
}

func TestPlaceIsRemovedOnlyIfItWasMadeAndIsEmpty(t *testing.T) {
	top := t.TempDir()
	disktest.Write(t, top, "existing/", "full/f=1")
	take := func(name string) (record.Place, error) {
		return TakeEmpty(record.Place{Path: api.Text(filepath.Join(top, name))})
	}
	if _, err := take("full"); !errors.Is(err, api.ErrExists) {
		t.Errorf("taking a full directory gave %v", err)
	}
	for _, name := range []string{"existing", "made", "used"} {
		p, err := take(name)
		disktest.Must(t, err)
		if name == "used" {
			disktest.Write(t, top, "used/f=1")
		}
		Vacate(p)
	}
	holds(t, top, "existing/", "full/f=1", "used/f=1")
}

func TestIdentityFollowsARenameAndNotAPath(t *testing.T) {
	top := t.TempDir()
	path, moved := filepath.Join(top, "place"), filepath.Join(top, "moved")
	p, err := TakeEmpty(record.Place{Path: api.Text(path)})
	disktest.Must(t, err)
	testenv.Need(t, p.DirID != "", "set TMPDIR to a filesystem that gives directories an identity, such as ext4")
	first := HomeAt(path)
	disktest.Must(t, os.Rename(path, moved))
	disktest.Must(t, os.Mkdir(path, 0o755))
	if err := Check(p); !errors.Is(err, ErrReplaced) {
		t.Errorf("another directory at the path gave %v", err)
	}
	if IsCopy(HomeAt(moved), first) || !IsCopy(HomeAt(path), first) {
		t.Error("a renamed store is no copy, and another at its path is one")
	}
	Vacate(p)
	holds(t, top, "moved/", "place/")
}

func TestClearFollowsNoSymlink(t *testing.T) {
	disktest.EachUser(t, func(t *testing.T) {
		top := disktest.TempDir(t)
		disktest.Write(t, top, "outside/f=1", "dir/locked/f=1", "dir/locked:500")
		disktest.Must(t, os.Symlink("../outside", filepath.Join(top, "dir/link")))
		for _, path := range []string{"dir/link", "dir", "missing"} {
			disktest.Must(t, Clear(filepath.Join(top, path)))
		}
		holds(t, top, "outside/f=1", "dir/")
	})
}

func TestPruneDeletesOnlyWhatTheTreeHolds(t *testing.T) {
	x := newFixture(t, "same/f=1", "edited=abc", "short=abc", "mixed/f=1")
	disktest.Write(t, x.source, "edited=xyz", "short=ab", "mixed/new=1")
	disktest.Must(t, Pruner{Trees: x.trees}.Prune(t.Context(), x.source, x.rec.Head().Tree))
	holds(t, x.source, "edited=xyz", "short=ab", "mixed/new=1")
	disktest.Must(t, Pruner{Trees: x.trees, Unfinished: true}.Prune(t.Context(), x.source, x.rec.Head().Tree))
	holds(t, x.source, "edited=xyz", "mixed/new=1")
}
