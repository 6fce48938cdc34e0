package snapshot_test

import (
	"os"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Git does its work just as the import reaches one path.
func TestImportOfARepositoryAtWork(t *testing.T) {
	for name, c := range map[string]struct {
		at     string
		write  []string
		remove string
		want   treetest.Files
	}{
		"repack": {
			at: ".git/objects/aa", write: []string{".git/objects/pack/p.pack=1"}, remove: ".git/objects/aa",
			want: treetest.Files{".git/objects/pack/p.pack": "1"},
		},
		"pack-refs": {
			at: ".git/refs/heads/main", write: []string{".git/packed-refs=1"}, remove: ".git/refs/heads/main",
			want: treetest.Files{".git/packed-refs": "1"},
		},
		"commit": {
			at: ".git/refs/heads/main", write: []string{".git/objects/bb/2=2", ".git/index=22", ".git/refs/heads/main=2"},
			want: treetest.Files{".git/objects/bb/2": "2", ".git/index": "22", ".git/refs/heads/main": "2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			trees, dir := snapshot.NewStore(castest.Open(t)), t.TempDir()
			disktest.Write(t, dir, ".git/HEAD=", ".git/index=1", ".git/refs/heads/main=1", ".git/objects/aa/1=1")
			var once sync.Once
			got, err := trees.Import(t.Context(), dir, snapshot.ImportOptions{Skip: func(path string, _ bool) bool {
				if path == c.at {
					once.Do(func() {
						disktest.Write(t, dir, c.write...)
						if c.remove != "" {
							disktest.Must(t, os.RemoveAll(dir+"/"+c.remove))
						}
					})
				}
				return false
			}})
			disktest.Must(t, err)
			files := treetest.Read(t, trees, got.Root)
			for path, want := range c.want {
				if files[path] != want {
					t.Errorf("%s holds %q, want %q", path, files[path], want)
				}
			}
		})
	}
}
