//go:build linux

package daily

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

func TestUndoInPlaceSparesWhatWasMovedIn(t *testing.T) {
	a := newAgent(t, "claude")
	a.Sh("echo 2 >$T/notes; test $(stat -c %W $T/notes) != 0")
	a.shell("1", "touch first")
	a.shell("2", "mv node_modules vendor; mv $T/notes .; mv sub/b c; seq 99 >>c; cp -p a new")
	contains(t, a.Sh("snapfs undo 2>&1"), "kept", "vendor/x", "notes")
	equal(t, a.Sh("cat vendor/x notes sub/b; test ! -e new; test ! -e c"), "1", "2", "1")
	a.Snapfs("undo")
	a.Sh("test ! -e first")
}

func TestUndoInPlacePassesOverGitsOwnChanges(t *testing.T) {
	a := newAgent(t, "claude")
	a.shell("1", "echo 2 >a")
	a.shell("2", "git tag here")
	a.Snapfs("undo")
	equal(t, a.Sh("cat a; git tag"), "1", "here")
}

func TestARepeatedUndoRecordsNothing(t *testing.T) {
	a := newAgent(t, "claude")
	repeat := func(number string) {
		t.Helper()
		a.Snapfs("undo", number)
		before := a.history()
		equal(t, a.Sh("snapfs undo "+number), "Nothing to undo.")
		if out := clitest.JSON[api.Outcome](a.World, "undo", number); out.Checkpoint != nil || out.Changes == nil {
			t.Fatalf("%+v", out)
		}
		equal(t, a.history(), before)
	}
	a.Snapfs("run", "--", "touch", "x")
	repeat("1")
	a.Snapfs("restore", "1")
	a.Snapfs("commit")
	repeat("4")

	// A step that was reversed by hand must not hold up the ones before it.
	a.Snapfs("run", "--", "touch", "y")
	a.Sh("snapfs run -- touch z; snapfs run --no-step -- rm z; snapfs undo; snapfs undo; snapfs run -- test ! -e y")
}
