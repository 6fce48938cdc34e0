package container

import (
	"fmt"
	"maps"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestCopyBackKeepsWhatTheWorkspaceDidMeanwhile(t *testing.T) {
	trees := snapshot.NewStore(castest.Open(t))
	build := func(files treetest.Files) snapshot.Entry { return treetest.Build(t, trees, files) }
	base := build(treetest.Files{"both": "0", "ours": "0", "theirs": "0", "gone/a": "0", "kept/a": "0", "dropped/a": "0", "swap": "0"})
	copied := build(treetest.Files{"both": "c", "ours": "0", "theirs": "c", "dropped/a": "0", "swap/a": "c", "new/": ""})
	workspace := build(treetest.Files{"both": "w", "ours": "w", "theirs": "0", "gone/a": "0", "kept/a": "0", "kept/b": "w", "swap": "0"})
	m := CopyBack{Trees: trees, NewIno: func() uint64 { return 1 }}
	merged, err := m.Merge(base, copied, workspace)
	if err != nil {
		t.Fatal(err)
	}
	want := treetest.Files{"both": "c", "ours": "w", "theirs": "c", "kept/b": "w", "swap/a": "c", "new/": ""}
	if got := treetest.Read(t, trees, merged); !maps.Equal(got, want) || fmt.Sprint(m.Overwritten) != "[both]" {
		t.Errorf("got %v, overwriting %v; want %v", got, m.Overwritten, want)
	}
}
