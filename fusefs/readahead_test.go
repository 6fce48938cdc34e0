package fusefs

import (
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func TestReadAhead(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.open(f.build(treetest.Files{"a": "1", "b": "2", "c/sub": "", "d": "", "e": "3", "f": "4", "g": "5", "h": "6", "i": "7"}))
	f.ok(f.v.readDir(rootID, 0, func(string, uint64, stat) bool { return true }))
	loads := 0
	count := func(cas.Hash) error { loads++; return nil }
	f.objects.onRead.Store(&count)
	read := func(name, want string, wantLoads int, wantAhead bool) {
		t.Helper()
		loads = 0
		equal(f, name, f.read(f.id(name)), want)
		equal(f, "loads for "+name, loads, wantLoads)
		equal(f, "reading ahead after "+name, f.v.readAhead(), wantAhead)
	}
	read("a", "1", 1, false)
	read("b", "2", 1, true)
	read("e", "3", 0, true)
	// What was read ahead does not hide a change, and the order outlives a new name.
	f.write(f.id("f"), 0, "X")
	f.create("new", "")
	read("f", "X", 0, true)
	read("g", "5", 0, true)
	read("i", "7", 1, false)
}
