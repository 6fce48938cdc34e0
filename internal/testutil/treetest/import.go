package treetest

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Import returns the root of a tree of all that is in a real directory.
func Import(tb testing.TB, trees *snapshot.Store, dir string) snapshot.Entry {
	tb.Helper()
	imported, err := trees.Import(tb.Context(), dir, snapshot.ImportOptions{})
	disktest.Must(tb, err)
	return imported.Root
}
