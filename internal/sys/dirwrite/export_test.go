package dirwrite

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestExportIsExact(t *testing.T) {
	const all = disktest.Times | disktest.Links | disktest.Owners
	disktest.EachUser(t, func(t *testing.T) {
		f := newFixture(t)
		for seed := range uint64(25) {
			model := f.dir(append(randomTree(rand.New(rand.NewPCG(seed, 1)), true), ".@root:1", ".:555")...)
			dir := f.dir() + []string{"", "/new"}[seed%2]
			disktest.Must(t, Export(t.Context(), f.trees, f.tree(model), dir, ExportOptions{Sync: seed < 2}))
			f.expect(dir, all, f.list(model, all))
		}
	})
}

func TestExportSkipsAndClones(t *testing.T) {
	disktest.EachUser(t, func(t *testing.T) {
		f := newFixture(t)
		root, dir, skipped := f.tree(f.dir("cloned=stored", "copied=x", "opaque=")), f.dir(), ""
		root = f.with(root, "socket", func(e *snapshot.Entry) { e.Type = snapshot.TypeSocket })
		root = f.with(root, "device", func(e *snapshot.Entry) { e.Type, e.Rdev = snapshot.TypeChar, 259 })
		disktest.Must(t, Export(t.Context(), f.trees, root, dir, ExportOptions{
			Skipped: func(path, _ string) { skipped += path + " " },
			Clone: func(path string, _ snapshot.Entry, dst *os.File) bool {
				_, err := dst.WriteString("cloned")
				return err == nil && path == "cloned"
			},
		}))
		if os.Geteuid() == 0 && skipped == "socket " && f.stat(dir+"/device").Rdev == 259 {
			disktest.Must(t, os.Remove(dir+"/device"))
		} else if skipped != "device socket " {
			t.Errorf("skipped %q", skipped)
		}
		f.holds(dir, "cloned=cloned", "copied=x")
	})
}

func TestFailedExportLeavesNothing(t *testing.T) {
	disktest.EachUser(t, func(t *testing.T) {
		f := newFixture(t)
		good := f.tree(f.dir("a/ro/f=1", "a/ro:555", "z/f="+strings.Repeat("x", 100)))
		damaged := f.with(good, "z/f", func(e *snapshot.Entry) { e.Content = cas.Hash{1} })
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		empty, full := f.dir(), f.dir("mine=1")
		for _, c := range []struct{ got, want error }{
			{Export(t.Context(), f.trees, damaged, empty, ExportOptions{}), cas.ErrNotFound},
			{Export(t.Context(), f.trees, damaged, empty+"/new", ExportOptions{}), cas.ErrNotFound},
			{Export(cancelled, f.trees, good, empty+"/new", ExportOptions{}), context.Canceled},
			{Export(t.Context(), f.trees, snapshot.Entry{}, empty, ExportOptions{}), snapshot.ErrNotDir},
			{Export(t.Context(), f.trees, good, full, ExportOptions{}), fs.ErrExist},
		} {
			if !errors.Is(c.got, c.want) {
				t.Errorf("got %v, want %v", c.got, c.want)
			}
		}
		f.holds(empty)
		f.holds(full, "mine=1")
	})
}
