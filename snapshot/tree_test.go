package snapshot

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func (f *fixture) sampleTree() Entry {
	dir, linked := Entry{Type: TypeDir}, f.file([]byte("linked"))
	linked.Link = 7
	return f.edit(dir, map[string]Entry{
		"a": dir, "a/b": dir, "a/b/f": linked, "g": linked, "big": f.file(randomBytes(5, 3*BlockSize)),
		"wide": f.wideDir(200), "hidden": {Type: TypeOpaque},
	})
}

func TestEditAndWalk(t *testing.T) {
	f := newFixture(t)
	root := f.sampleTree()
	if links, err := f.cold().Links(root); err != nil || !slices.Equal(links[7], []string{"a/b/f", "g"}) || f.objects.gets.Load() != 3 {
		t.Errorf("links %v after %d reads, %v", links, f.objects.gets.Load(), err)
	}
	edited := f.edit(root, map[string]Entry{"a/b": {}, "a/c": f.find(root, "a/b"), "a/c/x": {Type: TypeFIFO}, "big": {}, "no/such": {}})
	var seen []string
	disktest.Must(t, f.trees.Walk(edited, "", func(path string, e Entry) error {
		if seen = append(seen, path); e != f.find(edited, path) {
			t.Errorf("%q is found otherwise", path)
		}
		if path == "wide" {
			return fs.SkipDir
		}
		return nil
	}))
	if got := strings.Join(seen, " "); got != " a a/c a/c/f a/c/x g hidden wide" {
		t.Errorf("walked %q", got)
	}
	if f.find(root, "g/x/y").Exists() || f.find(root, "hidden").Visible() || f.edit(root, nil) != root {
		t.Error("found what is not there")
	}
	for path, want := range map[string]error{"g/x": ErrNotDir, "no/x": ErrNotDir, "a/..": ErrInvalid, "a/": ErrInvalid} {
		if _, err := f.trees.Edit(root, map[string]Entry{path: {Type: TypeFIFO}}); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", path, err, want)
		}
	}
	f.failEach(func(s *Store) error { _, err := s.Links(root); return err })
	f.failEach(func(s *Store) error { _, err := s.Edit(root, map[string]Entry{"a/b/f": {}}); return err })
	if err := f.trees.Walk(root, "", func(string, Entry) error { return errInjected }); !errors.Is(err, errInjected) {
		t.Errorf("lost the caller's error: %v", err)
	}
}

// only is an object store that has lost all but some objects.
type only struct {
	Objects
	kept map[cas.Hash]bool
}

func (o only) AppendTo(buf []byte, h cas.Hash) ([]byte, error) {
	if !o.kept[h] {
		return nil, cas.ErrNotFound
	}
	return o.Objects.AppendTo(buf, h)
}

func TestReachFindsExactlyWhatIsNeeded(t *testing.T) {
	f, reached := newFixture(t), map[cas.Hash]bool{}
	root := f.sampleTree()
	// A file with the bytes of a directory must not hide what is in that directory.
	node, err := f.objects.AppendTo(nil, f.find(root, "a").Content)
	disktest.Must(t, err)
	root = f.edit(root, map[string]Entry{"0": f.file(node), "copy": f.find(root, "big")})
	reach := f.trees.NewReach(func(h cas.Hash) error { reached[h] = true; return nil })
	disktest.Must(t, reach.Tree(root))
	if f.cold(); reach.Tree(root) != nil || f.objects.gets.Load() != 0 {
		t.Error("read a tree twice")
	}
	readAll := func(kept map[cas.Hash]bool) error {
		s := NewStore(only{f.objects, kept})
		return s.Walk(root, "", func(_ string, e Entry) error { _, err := s.ReadFile(e); return err })
	}
	disktest.Must(t, readAll(reached))
	for h := range reached {
		fewer := maps.Clone(reached)
		if delete(fewer, h); readAll(fewer) == nil {
			t.Errorf("%s is not needed", h)
		}
	}
	f.failEach(func(s *Store) error { return s.NewReach(func(cas.Hash) error { return nil }).Tree(root) })
}

func TestReachNamesEveryDamagedPath(t *testing.T) {
	f := newFixture(t)
	root := f.sampleTree()
	root = f.edit(root, map[string]Entry{"again": f.find(root, "a")})
	lost := []cas.Hash{f.find(root, "g").Content, f.find(root, "wide").Content}
	reach := f.trees.Via(f.objects).NewReach(func(h cas.Hash) error {
		if slices.Contains(lost, h) {
			return cas.ErrNotFound
		}
		return nil
	})
	var failed []string
	reach.Failed = func(path string, _ Entry, _ error) error { failed = append(failed, path); return nil }
	if err := reach.Tree(root); err != nil || strings.Join(failed, " ") != "a/b/f again/b/f g wide" {
		t.Errorf("got %q, %v", failed, err)
	}
}

func TestPathsAndComparisons(t *testing.T) {
	if dir, name := Split("a/b/c"); dir != "a/b" || name != "c" || !Within("a/b", "a") || Within("ab", "a") || !Within("a", "") {
		t.Error("paths are taken apart wrongly")
	}
	file := Entry{Type: TypeFile, Size: 1}
	for other, same := range map[Entry]bool{
		{Type: TypeFile, Size: 1, Ino: 2, UID: 3, Mtime: Time{Sec: 4}}: true,
		{Type: TypeFile, Size: 1, Xattrs: Xattrs{}.With("k", "")}:      false,
		{Type: TypeFile, Size: 1, Perm: 1}:                             false,
		{Type: TypeFile, Size: 2}:                                      false,
		{Type: TypeFIFO, Size: 1}:                                      false,
	} {
		if file.Same(other) != same {
			t.Errorf("%+v: same is not %v", other, same)
		}
	}
}

func TestXattrs(t *testing.T) {
	x := Xattrs{}.With("b", "2").With("c", "").With("a", "0").With("a", "1")
	if !maps.Equal(maps.Collect(x.All()), map[string]string{"a": "1", "b": "2", "c": ""}) {
		t.Errorf("got %q", x.encoded)
	}
	if _, ok := x.Without("b").Get("b"); ok || x.Without("b") != (Xattrs{}).With("a", "1").With("c", "") {
		t.Error("removal is not canonical")
	}
}

func TestDroppedCacheIsReadAgain(t *testing.T) {
	f := newFixture(t)
	root := f.edit(Entry{Type: TypeDir}, map[string]Entry{"a": f.file([]byte("a"))})
	trees := f.cold()
	for i, want := range []int64{1, 1, 2} {
		if i == 2 {
			trees.DropCache()
		}
		if entries, err := trees.List(root); err != nil || len(entries) != 1 || f.objects.gets.Load() != want {
			t.Errorf("listing %d: %v, %v, after %d reads", i, entries, err, f.objects.gets.Load())
		}
	}
}

func TestCacheKeepsWhatIsUsed(t *testing.T) {
	c := newCache(4000)
	c.put(cas.Hash{}, "used", 100)
	for i := range byte(100) {
		if c.put(cas.Hash{i + 1}, i, 100); c.get(cas.Hash{}) != "used" {
			t.Fatal("dropped what is in use")
		}
	}
	if c.get(cas.Hash{1}) != nil || (len(c.young)+len(c.old))*228 > 4000 {
		t.Error("went over the budget")
	}
}
