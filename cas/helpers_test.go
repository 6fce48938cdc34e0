package cas_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
)

const (
	dir   = "/home/store"
	packs = dir + "/packs"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantErr(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
}

func open(t *testing.T, m *memfs.FS, packSize int64) *cas.Store {
	t.Helper()
	return castest.OpenAt(t, dir, cas.Options{FS: m, PackSize: packSize})
}

// noise returns incompressible bytes.
func noise(seed, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(b)
	return b
}

// blob returns a small object; every other one compresses.
func blob(seed int) []byte {
	if seed%2 == 0 {
		return bytes.Repeat(noise(seed, 20), 20)
	}
	return noise(seed, 100)
}

func wantObject(t *testing.T, s *cas.Store, data []byte) {
	t.Helper()
	if got, err := s.Get(cas.Sum(data)); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("got %d bytes and error %v, want the %d that were put", len(got), err, len(data))
	}
}

// save stores a list of objects under a ref, without a sync.
func save(s *cas.Store, name string, objects ...[]byte) error {
	for _, data := range append(objects, listOf(objects)) {
		if _, err := s.Put(data); err != nil {
			return err
		}
	}
	return s.SetRef(name, cas.Sum(listOf(objects)))
}

func listOf(objects [][]byte) (list []byte) {
	for _, data := range objects {
		h := cas.Sum(data)
		list = append(list, h[:]...)
	}
	return list
}

func walk(s *cas.Store, h cas.Hash, visit func(cas.Hash) error) error {
	list, err := s.Get(h)
	for ; err == nil && len(list) > 0; list = list[len(h):] {
		err = visit(cas.Hash(list))
	}
	return err
}

// lists marks refs made by save.
func lists(s *cas.Store) cas.Roots {
	return cas.Roots{Ref: func(m *cas.Marks, _ string, h cas.Hash) error {
		if !m.Add(h) {
			return nil
		}
		return walk(s, h, func(h cas.Hash) error { m.Add(h); return nil })
	}}
}

// wantWhole checks that all that the refs need can be read.
func wantWhole(t *testing.T, s *cas.Store) {
	t.Helper()
	for name, h := range s.Refs("") {
		if err := walk(s, h, func(h cas.Hash) error { _, err := s.Get(h); return err }); err != nil {
			t.Fatalf("ref %s: %v", name, err)
		}
	}
}

// files returns the paths in the packs directory with a suffix, oldest first.
func files(m vfs.FS, suffix string) (paths []string) {
	for _, name := range must(m.List(packs)) {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(packs, name))
		}
	}
	return paths
}

func content(m vfs.FS, path string) []byte {
	f := must(m.Open(path))
	b := make([]byte, must(f.Size()))
	must(f.ReadAt(b, 0))
	return b
}

func flip(m vfs.FS, path string, off int) {
	f := must(m.Open(path))
	must(f.WriteAt([]byte{content(m, path)[off] ^ 1<<(off%8)}, int64(off)))
	check(f.Sync())
}

// spoil damages the oldest copy of an incompressible object.
func spoil(m vfs.FS, data []byte) {
	for _, path := range files(m, ".pack") {
		if off := bytes.Index(content(m, path), data); off >= 0 {
			flip(m, path, off)
			return
		}
	}
	panic("the object is in no pack")
}

func failing(op string, err error) memfs.Hook {
	return func(o, _ string) error {
		if o == op {
			return err
		}
		return nil
	}
}

// alone skips, under the race detector, a long test that has one goroutine and
// so nothing for it to find. "make test" runs this package both ways.
func alone(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it runs without -race")
	}
}
