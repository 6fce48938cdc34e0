package cas_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
)

// The fixture holds what history writes. It is never made again: a failure here
// means that users' stores no longer open.
func TestFormat1StillOpens(t *testing.T) {
	path := t.TempDir()
	check(os.CopyFS(path, os.DirFS("testdata/format1")))
	s := castest.OpenAt(t, path, cas.Options{})
	want := cas.Sum(listOf([][]byte{blob(4), blob(5), blob(14)}))
	if refs := s.Refs(""); len(refs) != 2 || refs["a"] != want {
		t.Errorf("the refs are %v", refs)
	}
	wantWhole(t, s)
}

// This one holds a chain of deltas and an object that is compressed thoroughly. Its
// indexes can be rebuilt.
func TestFormat2StillOpens(t *testing.T) {
	for _, withIndexes := range []bool{true, false} {
		path := t.TempDir()
		check(os.CopyFS(path, os.DirFS("testdata/format2")))
		for _, index := range must(filepath.Glob(path + "/packs/*.idx")) {
			if !withIndexes {
				check(os.Remove(index))
			}
		}
		s := castest.OpenAt(t, path, cas.Options{})
		wantDepths(t, s, map[int]int{3: 0, 2: 1, 1: 2, 0: 3})
		for _, data := range append(versions(0, 1, 2, 3), blob(2)) {
			wantObject(t, s, data)
		}
		wantWhole(t, s)
	}
}
