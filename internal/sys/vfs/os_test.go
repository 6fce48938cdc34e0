package vfs_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
)

// Fault tests mean something only if memfs behaves as the real thing does.
func TestContract(t *testing.T) {
	for name, fsys := range map[string]vfs.FS{"os": vfs.OS{}, "memory": memfs.New()} {
		t.Run(name, func(t *testing.T) {
			want := func(err, kind error) {
				t.Helper()
				if !errors.Is(err, kind) {
					t.Fatalf("got error %v, want %v", err, kind)
				}
			}
			dir := filepath.Join(t.TempDir(), "a", "b")
			x, y := filepath.Join(dir, "x"), filepath.Join(dir, "y")
			_, err := fsys.Create(x)
			want(err, fs.ErrNotExist)
			_, err = fsys.Free(dir)
			want(err, fs.ErrNotExist)
			want(fsys.SyncDir(dir), fs.ErrNotExist)

			want(fsys.MkdirAll(dir), nil)
			f, err := fsys.Create(x)
			want(err, nil)
			_, err = f.WriteAt([]byte("hello"), 1)
			f.StartSync(0, 6)
			want(errors.Join(err, f.Truncate(4), f.Sync(), f.Close(), fsys.Rename(x, y), fsys.SyncDir(dir)), nil)
			if f.Sync() == nil {
				t.Error("a closed file was synced")
			}
			f, err = fsys.Open(y)
			want(err, nil)
			b := make([]byte, 8)
			n, err := f.ReadAt(b, 0)
			want(err, io.EOF)
			if names, _ := fsys.List(dir); string(b[:n]) != "\x00hel" || !slices.Equal(names, []string{"y"}) {
				t.Errorf("read %q and listed %q", b[:n], names)
			}
			want(errors.Join(f.Truncate(0), f.Allocate(5000)), nil)
			if size, _ := f.Size(); size != 5000 {
				t.Errorf("allocated %d bytes", size)
			}
			want(errors.Join(f.Close(), fsys.Remove(y)), nil)

			for range 2 {
				lock, err := fsys.Lock(x)
				want(err, nil)
				_, err = fsys.Lock(x)
				want(err, vfs.ErrLocked)
				want(lock.Close(), nil)
			}
		})
	}
}

func TestPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	m := memfs.New()
	f, _ := m.Create("/kept")
	_, _ = f.WriteAt([]byte("one"), 0)
	if err := errors.Join(f.Sync(), m.SyncDir("/")); err != nil {
		t.Fatal(err)
	}
	_, _ = f.WriteAt([]byte("two"), 3)
	_, _ = m.Create("/lost")
	for loss, want := range map[memfs.Loss][2]int{memfs.Kill: {2, 6}, memfs.Drop: {1, 3}} {
		after := m.Restart(loss, 0)
		names, _ := after.List("/")
		f, _ := after.Open("/kept")
		if size, _ := f.Size(); [2]int{len(names), int(size)} != want {
			t.Errorf("%s left %q and %d bytes, want %v", loss, names, size, want)
		}
	}
}
