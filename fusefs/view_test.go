package fusefs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func (f *fixture) ok(errno syscall.Errno) {
	f.Helper()
	equal(f, "errno", errno, 0)
}

// id looks a path up as the kernel would. It is zero for one that is absent.
func (f *fixture) id(path string) uint64 {
	f.Helper()
	id := uint64(rootID)
	for name := range strings.SplitSeq(path, "/") {
		st, errno := f.v.lookup(id, name)
		f.ok(errno)
		id = st.id
	}
	return id
}

func (f *fixture) create(name, data string) uint64 {
	f.Helper()
	st, errno := f.v.create(rootID, name, request{mode: syscall.S_IFREG | 0o644})
	f.ok(errno)
	f.write(st.id, 0, data)
	return st.id
}

func (f *fixture) write(id uint64, off int64, data string) {
	f.Helper()
	_, errno := f.v.write(id, off, []byte(data), writePlain)
	f.ok(errno)
}

func (f *fixture) resize(id uint64, size int64) {
	f.Helper()
	_, errno := f.v.setAttr(id, attrChange{size: &size}, now())
	f.ok(errno)
}

func (f *fixture) read(id uint64) string {
	f.Helper()
	st, errno := f.v.getAttr(id)
	f.ok(errno)
	buf := make([]byte, st.size)
	size, errno := f.v.read(id, 0, buf)
	f.ok(errno)
	return string(buf[:size])
}

func (f *fixture) build(files treetest.Files) snapshot.Entry {
	return treetest.Build(f, f.trees, files)
}

func (f *fixture) failPuts(err error) {
	hook := func() error { return err }
	f.objects.onPut.Store(&hook)
}

func (f *fixture) failReads(of cas.Hash) {
	hook := func(h cas.Hash) error {
		if h == of {
			return fmt.Errorf("%w: %w", cas.ErrDamaged, syscall.ENOENT)
		}
		return nil
	}
	f.objects.onRead.Store(&hook)
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func TestCutCostsNothingWithoutAChange(t *testing.T) {
	f := newFixture(t, 1<<20)
	root, dirtied := f.build(treetest.Files{"d/f": "old"}), 0
	f.opts.Dirtied = func() { dirtied++ }
	f.open(root)
	f.failPuts(syscall.EIO)
	equal(t, "content", f.read(f.id("d/f")), "old")
	equal(t, "the first cut", f.cut(), root)
	f.failPuts(nil)
	for round := range 2 {
		f.write(f.id("d/f"), 0, "n")
		f.write(f.id("d/f"), 1, "ew")
		equal(t, "calls of Dirtied", dirtied, round+1)
		root = f.cut()
	}
	f.failPuts(syscall.EIO)
	equal(t, "the cut after a cut", f.cut(), root)
	equal(t, "content", f.stored(root, "d/f"), "new")
	f.v.Close()
	_, err := f.v.Cut()
	equal(t, "a cut after Close", err, ErrClosed)
}

// Each Put of a cut fails in turn, and each time more changes are made before
// it returns.
func TestChangesDuringAFailingCut(t *testing.T) {
	for failAt, failed := 0, true; failed; failAt++ {
		f := newFixture(t, 64<<20)
		old := noise(1, 3*blockSize)
		f.open(f.build(treetest.Files{"d/f": old, "gone": "x"}))
		id := f.id("d/f")
		f.write(id, blockSize, "before")
		f.ok(f.v.remove(rootID, "gone", false))
		puts := 0
		hook := func() error {
			if puts++; puts == 1 {
				f.write(id, blockSize, "DURING")
				f.resize(id, blockSize+3)
				f.resize(id, 3*blockSize)
				f.ok(f.v.rename(rootID, "d", rootID, "e", 0, 0, 0))
				f.create("gone", "again")
			}
			if puts == failAt+1 {
				return syscall.ENOSPC
			}
			return nil
		}
		f.objects.onPut.Store(&hook)
		root, err := f.v.Cut()
		f.failPuts(nil)
		if failed = errors.Is(err, syscall.ENOSPC); !failed {
			f.check(err)
			equal(t, "the file as of the cut", f.stored(root, "d/f"), old[:blockSize]+"before"+old[blockSize+6:])
			equal(t, "gone exists", f.find(root, "gone").Exists(), false)
		}
		want := old[:blockSize] + "DUR" + strings.Repeat("\x00", 2*blockSize-3)
		equal(t, "the live file", f.read(id), want)
		root = f.cut()
		equal(t, "the file in the next cut", f.stored(root, "e/f"), want)
		equal(t, "the file made again", f.stored(root, "gone"), "again")
		equal(t, "d exists", f.find(root, "d").Exists(), false)
	}
}

func TestAFullStoreStopsWriters(t *testing.T) {
	const budget = 4 << 20
	f := newFixture(t, budget)
	id, chunk, size := f.create("f", ""), noise(2, blockSize), 0
	f.failPuts(errors.New("read-only file system"))
	for {
		_, errno := f.v.write(id, int64(size), []byte(chunk), writePlain)
		if errno != 0 {
			equal(t, "errno", errno, syscall.ENOSPC)
			break
		}
		if size += blockSize; size > budget+blockSize {
			t.Fatal("the budget was overrun")
		}
	}
	if _, err := f.v.Cut(); err == nil {
		t.Fatal("the cut succeeded")
	}
	var errno syscall.Errno
	for i := 0; errno == 0 && i <= maxBacklog; i++ {
		_, errno = f.v.create(rootID, fmt.Sprint(i), request{mode: syscall.S_IFREG})
	}
	equal(t, "errno after many new files", errno, syscall.ENOSPC)
	f.ok(f.v.remove(rootID, "0", false))
	f.failPuts(nil)
	f.write(id, int64(size), chunk)
	equal(t, "content", f.stored(f.cut(), "f"), strings.Repeat(chunk, size/blockSize+1))
	f.create("more", "x")
}

func TestAdmit(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.opts.Admit = func(unsaved int64) error {
		if unsaved > 10 {
			return fmt.Errorf("too much: %w", syscall.EDQUOT)
		}
		return nil
	}
	f.open(f.cut())
	id := f.create("f", "123456")
	_, errno := f.v.write(id, 6, []byte("789012"), writePlain)
	equal(t, "errno", errno, syscall.EDQUOT)
	equal(t, "content", f.stored(f.cut(), "f"), "123456")
	f.write(id, 6, "789012")
}

func TestWorkersStoreBlocksUnderAPin(t *testing.T) {
	f := newFixture(t, 64<<20)
	var mu sync.Mutex
	pins, stored := 0, make(chan bool, 1000)
	pin := func(delta int) bool {
		mu.Lock()
		defer mu.Unlock()
		pins += delta
		return pins > 0
	}
	f.opts.Pin = func() func() { pin(1); return func() { pin(-1) } }
	f.open(f.cut())
	hook := func() error { stored <- pin(0); return nil }
	f.objects.onPut.Store(&hook)
	data := noise(3, 2*startFlush)
	id := f.create("f", data)
	for range (len(data) - stopFlush) / blockSize {
		equal(t, "pinned", <-stored, true)
	}
	equal(t, "content", f.read(id), data)
}

func TestAPanicOfTheStoreIsAnError(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.create("f", "data")
	hook := func() error { panic("broken") }
	f.objects.onPut.Store(&hook)
	if _, err := f.v.Cut(); err == nil {
		t.Fatal("the cut succeeded")
	}
	f.failPuts(nil)
	equal(t, "content", f.stored(f.cut(), "f"), "data")
}

func TestLiveKeepsWhatNoTreeNames(t *testing.T) {
	f := newFixture(t, 1) // so that each write stores the one before
	root := f.build(treetest.Files{"unlinked": noise(4, 2*blockSize), "replaced": "old", "kept": "kept"})
	f.open(root)
	unlinked, replaced := f.id("unlinked"), f.id("replaced")
	f.ok(f.v.remove(rootID, "unlinked", false))
	f.write(unlinked, 0, "changed")
	f.swap(f.build(treetest.Files{"replaced": "new", "kept": "kept"}))
	fresh := f.create("fresh", noise(5, blockSize))
	f.create("last", "x")
	noRefs := func(*cas.Marks, string, cas.Hash) error { return nil }
	collected, err := f.objects.Collect(t.Context(), cas.Roots{Ref: noRefs, Live: func(m *cas.Marks) (err error) {
		reach := f.trees.NewReach(func(h cas.Hash) error { m.Add(h); return nil })
		f.v.Live(func(e snapshot.Entry) { err = errors.Join(err, reach.Tree(e)) }, func(h cas.Hash) { m.Add(h) })
		return err
	}})
	f.check(err)
	if f.objects.Keep(root.Content) {
		t.Fatalf("the old root was not collected: %+v", collected)
	}
	equal(t, "unlinked", f.read(unlinked), "changed"+noise(4, 2*blockSize)[7:])
	equal(t, "replaced", f.read(replaced), "old")
	equal(t, "fresh", f.read(fresh), noise(5, blockSize))
	equal(t, "kept", f.read(f.id("kept")), "kept")
}

func TestForgottenNodesAreDropped(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.open(f.build(treetest.Files{"d/clean": "1", "d/dirty": "2"}))
	f.id("d/clean")
	f.write(f.id("d/dirty"), 0, "3")
	f.create("temporary", "4")
	f.ok(f.v.remove(rootID, "temporary", false))
	for id := range f.v.lastID {
		f.v.forget(id+1, 100)
	}
	equal(t, "nodes before the cut", len(f.v.nodes), 3)
	equal(t, "content", f.stored(f.cut(), "d/dirty"), "3")
	equal(t, "nodes after the cut", len(f.v.nodes), 1)
	equal(t, "unsaved bytes", f.v.unsaved.Load(), 0)
}

func TestOpaqueEntries(t *testing.T) {
	f := newFixture(t, 1<<20)
	opaque := snapshot.Entry{Type: snapshot.TypeOpaque}
	f.open(f.edit(f.build(treetest.Files{"d/": ""}), map[string]snapshot.Entry{"stays": opaque, "taken": opaque, "d/x": opaque}))
	equal(t, "the id of an opaque entry", f.id("stays"), 0)
	equal(t, "unlink", f.v.remove(rootID, "stays", false), syscall.ENOENT)
	f.create("taken", "mine")
	f.ok(f.v.remove(rootID, "d", true))
	var names []string
	f.ok(f.v.readDir(rootID, 0, func(name string, _ uint64, _ stat) bool { names = append(names, name); return true }))
	equal(t, "listing", fmt.Sprint(names), "[. .. taken]")
	equal(t, "tree", fmt.Sprint(treetest.Read(t, f.trees, f.cut())), "map[stays:<opaque> taken:mine]")
}

func TestOffsetsOutliveChanges(t *testing.T) {
	f := newFixture(t, 1<<20)
	files := treetest.Files{}
	for i := range 3000 {
		files[fmt.Sprint("old", i)] = ""
	}
	f.open(f.build(files))
	seen := map[string]int{}
	for offset, round := uint64(afterDotDot), 0; ; round++ {
		var batch []string
		f.ok(f.v.readDir(rootID, offset, func(name string, next uint64, _ stat) bool {
			if len(batch) == 100 {
				return false
			}
			batch, offset = append(batch, name), next
			return true
		}))
		if len(batch) == 0 {
			break
		}
		for _, name := range batch {
			seen[name]++
			f.ok(f.v.rename(rootID, name, rootID, "new"+name, 0, 0, 0))
		}
		if round%10 == 0 {
			f.cut()
		}
	}
	equal(t, "names seen", len(seen), len(files))
	for name := range files {
		equal(t, name, seen[name], 1)
	}
}

func TestEveryOffsetBelowTheEndFindsAName(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.open(f.build(treetest.Files{"a": "", "b": "", "c": ""}))
	from := func(offset uint64) (names int, end uint64) {
		f.ok(f.v.readDir(rootID, offset, func(_ string, next uint64, _ stat) bool {
			names, end = names+1, next
			return true
		}))
		return names, end
	}
	_, end := from(0)
	for _, offset := range []uint64{1, 2, 3, 4, 5, 6, 1000, end - 1} {
		if names, _ := from(offset); names == 0 || offset >= end {
			t.Errorf("offset %d of %d gives %d names", offset, end, names)
		}
	}
	names, _ := from(end)
	equal(t, "names after the end", names, 0)
}

func TestACutStoresRawOnlyWhatIsCompressedLater(t *testing.T) {
	for _, later := range []bool{false, true} {
		f := newFixture(t, 1<<20)
		f.opts.CompressedLater = func() bool { return later }
		f.open(f.cut())
		text := strings.Repeat("compressible ", 1000)
		f.create("f", text)
		root := f.cut()
		equal(t, "content", f.stored(root, "f"), text)
		equal(t, "stored raw", f.objects.SizeOf(f.find(root, "f").Content) > int64(len(text)), later)
	}
}

func TestDamageIsAnIOError(t *testing.T) {
	f := newFixture(t, 1<<20)
	root := f.build(treetest.Files{"d/f": "x", "small": "block", "large": noise(6, 2*blockSize)})
	for _, name := range []string{"small", "large"} {
		f.open(root)
		f.failReads(f.find(root, name).Content)
		id, size := f.id(name), int64(1)
		_, errno := f.v.read(id, 0, make([]byte, 10))
		equal(t, "read", errno, syscall.EIO)
		_, errno = f.v.write(id, 1, []byte("x"), writePlain)
		equal(t, "write", errno, syscall.EIO)
		_, errno = f.v.setAttr(id, attrChange{size: &size}, now())
		equal(t, "truncate", errno, syscall.EIO)
		equal(t, "the tree", f.cut(), root)
		f.resize(id, 0)
		f.write(id, 0, "mended")
		equal(t, "content", f.stored(f.cut(), name), "mended")
	}
	f.failReads(f.find(root, "d").Content)
	f.open(root)
	_, errno := f.v.lookup(f.id("d"), "f")
	equal(t, "lookup", errno, syscall.EIO)
	equal(t, "readdir", f.v.readDir(f.id("d"), 0, nil), syscall.EIO)
	equal(t, "rmdir", f.v.remove(rootID, "d", true), syscall.EIO)
}
