package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func (f *fixture) importDir(dir string, opts ImportOptions) Imported {
	f.Helper()
	got, err := f.trees.Import(f.Context(), dir, opts)
	disktest.Must(f, err)
	return got
}

// trusting gives a cache that takes every file as settled.
func trusting(last Imported) ImportOptions {
	return ImportOptions{Previous: last.Root, PreviousTime: last.Started.Add(time.Hour)}
}

func warned(got Imported) (paths []string) {
	for _, w := range got.Warnings {
		paths = append(paths, w.Path)
	}
	return paths
}

func TestImportKeepsEverything(t *testing.T) {
	disktest.EachUser(t, func(t *testing.T) {
		f, dir := newFixture(t), disktest.TempDir(t)
		big := string(randomBytes(1, 40*BlockSize+5))
		disktest.Write(t, dir, "a/b/f=text", "a/b/f@k:v", "a@d:", "a/b/f:4751", "empty=", "big="+big, "zeros=\x00\x00",
			"l->a", "dangling->/no/where", "pipe|", "void/", "a/b:555")
		for _, name := range disktest.OddNames() {
			disktest.Write(t, dir, name+"="+name)
		}
		var files, size int64
		got := f.importDir(dir, ImportOptions{Progress: func(n, bytes int64) { files, size = n, bytes }})
		var stored int64
		disktest.Must(t, f.trees.Walk(got.Root, "", func(_ string, e Entry) error {
			if e.Type == TypeFile {
				stored += e.Size
			}
			return nil
		}))
		if got.Root.Name != "" || got.Files != 16 || got.Read != 13 || files != 16 || size != stored || got.Warnings != nil {
			t.Errorf("got %+v, with progress %d, %d", got, files, size)
		}
		seen := 0
		disktest.Must(t, f.trees.Walk(got.Root, "", func(path string, e Entry) error {
			seen++
			var st unix.Stat_t
			disktest.Must(t, unix.Lstat(dir+"/"+path, &st))
			if want := FromStat(&st); !sameStat(&e, &want) || e.UID != want.UID || e.Atime != (Time{}) || e.Link != 0 {
				t.Errorf("%q: got %+v, want %+v", path, e, want)
			}
			if target, _ := os.Readlink(dir + "/" + path); target != e.Target {
				t.Errorf("%q points to %q", path, e.Target)
			}
			if e.Type == TypeFile {
				data, err := os.ReadFile(dir + "/" + path)
				if written := f.file(data); !bytes.Equal(f.read(e), data) || !e.SameData(written) || e.Blocks != written.Blocks {
					t.Errorf("%q has other bytes", path)
				}
				return err
			}
			return nil
		}))
		value, _ := f.find(got.Root, "a/b/f").Xattrs.Get("user.k")
		if _, ok := f.find(got.Root, "a").Xattrs.Get("user.d"); seen != 20 || value != "v" || !ok {
			t.Errorf("%d entries, attributes %q and %v", seen, value, ok)
		}
	})
}

func TestImportAgainCostsWhatChanged(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	disktest.Write(t, dir, "a/f=1", "a/f@k:v", "a/g<-a/f", "l->x", "gone/x=2", "swap=3", "wide/0=")
	for i := range importBatch + 100 {
		disktest.Must(t, os.Link(dir+"/wide/0", fmt.Sprint(dir, "/wide/n", i)))
	}
	first := f.importDir(dir, ImportOptions{})
	f.objects.puts.Store(0)
	again := f.importDir(dir, trusting(first))
	if again.Root != first.Root || again.Read != 0 || f.objects.puts.Load() != 0 || again.Files != first.Files {
		t.Fatalf("read %d files and put %d objects", again.Read, f.objects.puts.Load())
	}
	for _, path := range []string{"gone", "swap", "wide/n0", "wide/n5", "wide/n999", "a/g"} {
		disktest.Must(t, os.RemoveAll(dir+"/"+path))
	}
	disktest.Write(t, dir, "swap/x=4", "wide/n5x=5", "z=6")
	if f.importDir(dir, trusting(first)).Root != f.importDir(dir, ImportOptions{}).Root {
		t.Error("the cache changed the result")
	}
}

func TestImportDistrustsFreshFiles(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	disktest.Write(t, dir, "f=new")
	// The edit fell within one tick of the last import: the same stat, other bytes.
	now := f.importDir(dir, ImportOptions{})
	stale := f.find(now.Root, "f")
	stale.Content = f.file([]byte("old")).Content
	opts := ImportOptions{Previous: f.edit(now.Root, map[string]Entry{"f": stale}), PreviousTime: stale.Ctime.Std()}
	if f.importDir(dir, opts).Root != now.Root {
		t.Error("took a racily clean file from the cache")
	}
}

func TestSettled(t *testing.T) {
	for _, c := range []struct {
		nsec        uint32
		later       time.Duration
		local, want bool
	}{
		{123, 0, true, false}, {123, 11 * time.Millisecond, true, true}, {123, time.Second, false, false},
		{123, 3 * time.Second, false, true}, {0, 2 * time.Second, true, false}, {0, 3 * time.Second, true, true},
		{1e8, 100 * time.Millisecond, true, false}, {123, -time.Hour, true, false},
	} {
		if ctime := (Time{100, c.nsec}); Settled(ctime, ctime.Std().Add(c.later), c.local) != c.want {
			t.Errorf("wrong for %+v", c)
		}
	}
}

func TestImportLinksOnlyWithinTheSource(t *testing.T) {
	f, top := newFixture(t), t.TempDir()
	disktest.Write(t, top, "store=x", "p/dep<-store", "p/a/f="+strings.Repeat("y", 2*BlockSize), "p/b/c/g<-p/a/f", "p/h<-p/a/f")
	got := f.importDir(top+"/p", ImportOptions{})
	links, err := f.trees.Links(got.Root)
	a, g := f.find(got.Root, "a/f"), f.find(got.Root, "b/c/g")
	if g.Name = "f"; err != nil || len(links) != 1 || !slices.Equal(links[a.Ino], []string{"a/f", "b/c/g", "h"}) || a != g {
		t.Fatalf("links %v, error %v", links, err)
	}
	skip := trusting(got)
	skip.Skip = func(path string, _ bool) bool { return path == "b" || path == "h" }
	if f.importDir(top+"/p", skip).Root.HasLinks {
		t.Error("a file with one name in sight is still linked")
	}
}

func TestImportOfLinksThatChange(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	disktest.Write(t, dir, "a=1")
	for i := range importBatch {
		disktest.Must(t, os.Symlink("x", fmt.Sprint(dir, "/m", i)))
	}
	disktest.Write(t, dir, "z/a<-a") // in a later batch than a
	got := f.importDir(dir, ImportOptions{Skip: func(path string, _ bool) bool {
		if path == "z" {
			disktest.Write(t, dir, "a=longer")
		}
		return false
	}})
	if got.Root.HasLinks || !slices.Equal(warned(got), []string{"a", "z/a"}) {
		t.Errorf("names with different bytes: %+v", got)
	}
}

func TestImportOpaque(t *testing.T) {
	disktest.AsUser(t)
	f, dir := newFixture(t), disktest.TempDir(t)
	disktest.Write(t, dir, "d/skipped/x=1", "skipped=2", "store/x=3", "secret=4", "secret:0", "shut/x=5", "shut:0", "blind/x=6", "blind:400")
	got := f.importDir(dir, ImportOptions{
		Skip: func(path string, isDir bool) bool {
			return isDir && (path == "store" || strings.HasSuffix(path, "skipped"))
		},
	})
	for _, path := range []string{"d/skipped", "store", "secret", "shut", "blind/x"} {
		if e := f.find(got.Root, path); e.Type != TypeOpaque {
			t.Errorf("%s is %+v", path, e)
		}
	}
	if !slices.Equal(warned(got), []string{"blind/x", "secret", "shut"}) || got.Files != 1 {
		t.Errorf("got %+v", got)
	}
	if _, err := f.trees.Import(t.Context(), dir+"/shut", ImportOptions{}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("an unreadable root gave %v", err)
	}
}

func TestImportHoles(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	file, err := os.Create(dir + "/s")
	disktest.Must(t, err)
	for _, off := range []int64{BlockSize - 1, 50 << 30} {
		_, err = file.WriteAt([]byte("xy"), off)
		disktest.Must(t, err)
	}
	disktest.Must(t, errors.Join(file.Truncate(100<<30), file.Close()))
	e, got := f.find(f.importDir(dir, ImportOptions{}).Root, "s"), make([]byte, 4)
	_, err = f.trees.Open(e).ReadAt(got, 50<<30-1)
	if err != nil || e.Size != 100<<30 || e.Blocks != 3 || string(got) != "\x00xy\x00" {
		t.Errorf("got %+v, %q, %v", e, got, err)
	}
}

func TestImportDepth(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	root, err := os.OpenRoot(dir)
	disktest.Must(t, err)
	deepest := strings.Repeat("level/", MaxDepth) + "x"
	disktest.Must(t, errors.Join(root.MkdirAll(deepest, 0o700), root.Close()))
	got := f.importDir(dir, ImportOptions{})
	if f.find(got.Root, deepest).Type != TypeOpaque || !slices.Equal(warned(got), []string{deepest}) {
		t.Errorf("%d warnings", len(got.Warnings))
	}
}

func TestImportOfChangingFiles(t *testing.T) {
	once := func(change func(string) error) func(string, int) error {
		return func(path string, try int) error {
			if try > 1 {
				return nil
			}
			return errors.Join(os.Remove(path), change(path))
		}
	}
	for name, c := range map[string]struct {
		change func(path string, try int) error // between stat and open
		want   Type
		size   int64
		warns  bool
	}{
		"replaced": {once(func(p string) error { return os.WriteFile(p, []byte("new"), 0o600) }), TypeFile, 3, false},
		"removed":  {once(func(string) error { return nil }), TypeNone, 0, false},
		"fifo":     {once(func(p string) error { return unix.Mkfifo(p, 0o600) }), TypeFIFO, 0, false},
		"symlink":  {once(func(p string) error { return os.Symlink("ab", p) }), TypeSymlink, 2, false},
		"grows":    {func(p string, try int) error { return os.Truncate(p, int64(9+try)*BlockSize) }, TypeFile, 11 * BlockSize, true},
		"shrinks":  {func(p string, try int) error { return os.Truncate(p, int64(9-try)*BlockSize-1) }, TypeFile, 6*BlockSize - 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			f, dir, tries := newFixture(t), t.TempDir(), 0
			disktest.Write(t, dir, "f="+strings.Repeat("x", 9*BlockSize))
			got := f.importDir(dir, ImportOptions{Skip: func(string, bool) bool {
				tries++
				disktest.Must(t, c.change(dir+"/f", tries))
				return false
			}})
			if e := f.find(got.Root, "f"); e.Type != c.want || e.Size != c.size || (got.Warnings != nil) != c.warns {
				t.Errorf("got %+v, warnings %v", e, got.Warnings)
			}
		})
	}
}

func TestImportFailures(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	disktest.Write(t, dir, "d/f=1", "d/g<-d/f", "big="+strings.Repeat("x", 2*BlockSize))
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := f.trees.Import(ctx, dir, ImportOptions{Skip: func(string, bool) bool { cancel(); return false }}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	f.failEach(func(trees *Store) error {
		_, err := trees.Import(t.Context(), dir, ImportOptions{})
		return err
	})
	good := f.importDir(dir, ImportOptions{})
	lost := f.find(good.Root, "d")
	lost.Content = cas.Hash{1}
	opts := trusting(good)
	opts.Previous = f.edit(good.Root, map[string]Entry{"d": lost})
	if got := f.importDir(dir, opts); got.Root != good.Root || !slices.Equal(warned(got), []string{"d"}) {
		t.Errorf("with a damaged cache: %+v", got)
	}
}

func TestInodeNumbers(t *testing.T) {
	m, seen := inodeMap{home: 1}, map[uint64]bool{}
	for dev := range uint64(3000) {
		for _, ino := range []uint64{2, 1<<32 + 2, 1 << 44, 1<<53 - 1, 1<<60 + 2} {
			n := m.number(dev, ino)
			if seen[n] || uint32(n) != uint32(ino) || n>>44 == 1 || ino < 1<<53 && n >= 1<<53 || n != m.number(dev, ino) {
				t.Fatalf("device %d, inode %#x became %#x", dev, ino, n)
			}
			seen[n] = true
		}
	}
	if m.number(1, 1<<32+2) != 1<<32+2 {
		t.Error("changed a number of the source's own device")
	}
}
