package treetest

import (
	"maps"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestFilesSurviveBothWays(t *testing.T) {
	trees := snapshot.NewStore(castest.Open(t))
	files := Files{"a/b/c": "text", "a/run*": "#!/bin/sh", "link": "-> a/b", "empty/": "", "zero": ""}
	for _, root := range []snapshot.Entry{Build(t, trees, files), Import(t, trees, WriteDir(t, t.TempDir(), files))} {
		if got := Read(t, trees, root); !maps.Equal(got, files) {
			t.Errorf("got %q", got)
		}
	}
}
