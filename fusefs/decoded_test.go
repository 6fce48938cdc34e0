package fusefs

import (
	"math/rand/v2"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func TestReadingByPagesDecodesEachBlockOnce(t *testing.T) {
	const page, size = 4096, 2*blockSize + 3*4096
	files := treetest.Files{}
	for i, name := range []string{"a", "b"} {
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data)
		files[name] = string(data)
	}
	f := newFixture(t, 1<<20)
	f.open(f.build(files))
	loads := map[cas.Hash]int{}
	count := func(h cas.Hash) error { loads[h]++; return nil }
	f.objects.onRead.Store(&count)
	read := func(name string, off int) string {
		buf := make([]byte, page)
		n, errno := f.v.read(f.id(name), int64(off), buf)
		f.ok(errno)
		return string(buf[:n])
	}
	for off := 0; off < size; off += page {
		for name, want := range files {
			equal(f, name, read(name, off), want[off:off+page])
		}
	}
	for h, n := range loads {
		equal(f, "loads of "+h.String(), n, 1)
	}
	// A block that is kept does not hide a change, saved or not.
	want := "X" + files["a"][size-page+1:]
	f.write(f.id("a"), size-page, "X")
	equal(f, "after a write", read("a", size-page), want)
	f.cut()
	equal(f, "after a cut", read("a", size-page), want)
}
