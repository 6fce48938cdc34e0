package container

import (
	"archive/tar"
	"bytes"
	"io"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func FuzzArchive(f *testing.F) {
	for name, e := range map[string]snapshot.Entry{
		"top/f":       {Type: snapshot.TypeFile, Xattrs: snapshot.Xattrs{}.With("user.k", "1")},
		"top/../../l": {Type: snapshot.TypeSymlink, Target: "/"},
		"/top/null":   {Type: snapshot.TypeChar, Rdev: 259},
	} {
		var archive bytes.Buffer
		if err := tar.NewWriter(&archive).WriteHeader(headerOf(name, e)); err != nil {
			f.Fatal(err)
		}
		f.Add(archive.Bytes())
	}
	objects := castest.Open(f)
	trees := snapshot.NewStore(objects)
	f.Fuzz(func(t *testing.T, archive []byte) {
		_ = eachFile(io.NopCloser(bytes.NewReader(archive)), "a/top", func(at string, h *tar.Header, _ io.Reader) error {
			if !filepath.IsLocal(at) || !snapshot.Within(at, "a/top") {
				t.Fatalf("%q was put at %q", h.Name, at)
			}
			tree, err := trees.Edit(root(), map[string]snapshot.Entry{"name": entryOf(h)})
			if err != nil {
				return err
			}
			// A new store has no cache, so it has to decode what was written.
			if e, err := snapshot.NewStore(objects).Find(tree, "name"); err != nil || e.Type != entryOf(h).Type {
				t.Fatalf("%+v was stored, and came back as %+v: %v", h, e, err)
			}
			return nil
		})
	})
}
