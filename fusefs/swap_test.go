package fusefs

import (
	"errors"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func (f *fixture) nlink(path string) uint32 {
	f.Helper()
	st, errno := f.v.getAttr(f.id(path))
	f.ok(errno)
	return st.nlink
}

// linked returns a tree in which a/f and b/c/g are one file. All its inode
// numbers are the same.
func (f *fixture) linked() (root, file snapshot.Entry) {
	root = f.build(treetest.Files{"a/f": "old", "b/c/": "", "d/other": "other"})
	file = f.find(root, "a/f")
	file.Link = 7
	return f.edit(root, map[string]snapshot.Entry{"a/f": file, "b/c/g": file}), file
}

func TestAWriteReachesNamesNeverLookedUp(t *testing.T) {
	f := newFixture(t, 1<<20)
	root, _ := f.linked()
	f.open(root)
	f.ok(f.v.rename(rootID, "b", f.id("d"), "moved", 0, 0, 0))
	equal(t, "links", f.nlink("a/f"), 2)
	f.write(f.id("a/f"), 0, "new")
	root = f.cut()
	f.checkLinks(root)
	equal(t, "the other name", f.stored(root, "d/moved/c/g"), "new")
	equal(t, "a file with the same number", f.stored(root, "d/other"), "other")
	f.ok(f.v.remove(f.id("a"), "f", false))
	equal(t, "HasLinks with one name left", f.cut().HasLinks, false)
}

func TestSwapAddsAndRemovesNamesOfALinkedFile(t *testing.T) {
	f := newFixture(t, 1<<20)
	root, file := f.linked()
	f.open(root)
	id := f.id("a/f")
	f.swap(f.edit(root, map[string]snapshot.Entry{"b": {}, "d/x": file, "d/y": file}))
	equal(t, "node", f.id("a/f"), id)
	equal(t, "links", f.nlink("a/f"), 3)
	f.write(id, 0, "new")
	root = f.cut()
	f.checkLinks(root)
	equal(t, "the added name", f.stored(root, "d/y"), "new")
}

func TestSwapReplacesOnlyWhatChanged(t *testing.T) {
	f := newFixture(t, 1<<20)
	root := f.build(treetest.Files{"d/same": "1", "d/changed": "2", "removed/f": "3"})
	f.open(root)
	dir, same, changed, removed := f.id("d"), f.id("d/same"), f.id("d/changed"), f.id("removed")
	planned := f.build(treetest.Files{"d/same": "1", "d/changed": "4"})

	refusal := errors.New("refused")
	_, err := f.v.Swap(func(snapshot.Entry) (snapshot.Entry, error) { return planned, refusal })
	equal(t, "error", err, refusal)
	_, err = f.v.Swap(func(snapshot.Entry) (snapshot.Entry, error) { return snapshot.Entry{}, nil })
	equal(t, "a plan without a directory fails", errors.Is(err, snapshot.ErrNotDir), true)
	equal(t, "the tree after refusals", f.cut(), root)

	f.swap(planned)
	equal(t, "the directory", f.id("d"), dir)
	equal(t, "the same file", f.id("d/same"), same)
	equal(t, "the new file", f.read(f.id("d/changed")), "4")
	f.write(changed, 1, "x")
	equal(t, "the old file", f.read(changed), "2x")
	equal(t, "its fsync", f.v.sync(changed), syscall.ESTALE)
	_, errno := f.v.create(removed, "f", request{mode: syscall.S_IFREG})
	equal(t, "create in the removed directory", errno, syscall.ESTALE)
	equal(t, "the tree", f.cut(), planned)
}

func TestSwapOutlastsAnUnreadableTree(t *testing.T) {
	for _, broken := range []string{"", "a", "b/c", "d"} {
		f := newFixture(t, 1<<20)
		root, file := f.linked()
		plain := f.find(root, "d/other")
		planned := f.edit(root, map[string]snapshot.Entry{"a/new": plain, "b/c/h": file, "d/i": file})
		f.failReads(f.find(planned, broken).Content)
		f.open(root)
		f.id("a/f")
		f.swap(planned)
		equal(t, "the tree", f.cut(), planned)
		f.objects.onRead.Store(nil)
		equal(t, "the new file", f.read(f.id("a/new")), "other")
		equal(t, "links", f.nlink("a/f"), 4)
		f.write(f.id("a/f"), 0, "new")
		f.checkLinks(f.cut())
	}
}
