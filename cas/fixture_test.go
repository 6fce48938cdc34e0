package cas_test

import (
	"os"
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
