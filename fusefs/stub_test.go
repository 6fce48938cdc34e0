package fusefs

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// list reads a directory as the kernel would, and returns what it was told of each name.
func (f *fixture) list(dir uint64) map[string]stat {
	f.Helper()
	told := map[string]stat{}
	f.ok(f.v.readDir(dir, afterDotDot, func(name string, _ uint64, st stat) bool {
		told[name] = st
		return true
	}))
	return told
}

func TestAListedFileNeedsNoNodeUntilItIsUsed(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.open(f.build(treetest.Files{"d/a": "1", "d/b": "22", "d/c": "333"}))
	dir := f.id("d")
	told := f.list(dir)
	equal(t, "nodes after a listing", len(f.v.nodes), 2)
	st, errno := f.v.getAttr(told["a"].id)
	f.ok(errno)
	equal(t, "attributes by id", st, told["a"])
	equal(t, "the id by name", f.id("d/b"), told["b"].id)
	equal(t, "a second listing", fmt.Sprint(f.list(dir)), fmt.Sprint(told))

	f.v.forget(dir, 2)
	f.v.forget(told["a"].id, 2)
	f.v.forget(told["b"].id, 3)
	f.v.forget(told["c"].id, 1)
	equal(t, "nodes while the kernel holds one file", len(f.v.nodes), 2)
	f.v.forget(told["c"].id, 1)
	equal(t, "nodes at the end", len(f.v.nodes), 1)
	equal(t, "listings at the end", len(f.v.listed), 0)
	_, errno = f.v.getAttr(told["c"].id)
	equal(t, "a forgotten id", errno, syscall.ESTALE)
}

// A program can open a file that was only listed, and the view hears nothing of it.
func TestAListedFileOutlivesItsName(t *testing.T) {
	for name, change := range map[string]func(f *fixture, dir uint64){
		"unlink":            func(f *fixture, dir uint64) { f.ok(f.v.remove(dir, "a", false)) },
		"rename":            func(f *fixture, dir uint64) { f.ok(f.v.rename(dir, "a", rootID, "moved", 0, 0, 0)) },
		"rename over it":    func(f *fixture, dir uint64) { f.ok(f.v.rename(dir, "b", dir, "a", 0, 0, 0)) },
		"swap of the file":  func(f *fixture, _ uint64) { f.swap(f.build(treetest.Files{"d/a": "new"})) },
		"swap of its place": func(f *fixture, _ uint64) { f.swap(f.build(treetest.Files{"d": "a file"})) },
		"swap to a tree that cannot be read": func(f *fixture, _ uint64) {
			f.swap(snapshot.Entry{Type: snapshot.TypeDir, Content: [32]byte{1}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1<<20)
			f.open(f.build(treetest.Files{"d/a": "old", "d/b": "other"}))
			dir := f.id("d")
			id := f.list(dir)["a"].id
			change(f, dir)
			f.cut()
			equal(t, "content", f.read(id), "old")
			f.v.forget(id, 1)
			equal(t, "the name has the same id again", f.list(dir)["a"].id == id, false)
		})
	}
}
