package snapshot

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func (f *fixture) editFile(file Entry, size int64, blocks map[int64][]byte) Entry {
	f.Helper()
	var list []Block
	for index, data := range blocks {
		h, err := f.trees.PutBlock(data)
		disktest.Must(f, err)
		list = append(list, Block{index, h})
	}
	file, err := f.trees.EditFile(file, size, list)
	disktest.Must(f, err)
	return file
}

func TestFileAgainstAMap(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(2, 2))
	// Around each point at which the tree of lists gains a level.
	near := func() int64 { return max(0, span(rng.IntN(4))*rng.Int64N(3)+rng.Int64N(5)-2) }
	file, model := Entry{Type: TypeFile}, map[int64][]byte{}
	for round := range 600 {
		size, edits := file.Size, map[int64][]byte{}
		if rng.IntN(3) == 0 {
			size = near()*BlockSize + rng.Int64N(4)
		}
		for range rng.IntN(8) {
			edits[near()] = [][]byte{nil, {0, 0}, {1}, {1, 0, 3, 4}, {0, 2}}[rng.IntN(5)]
		}
		maps.Copy(model, edits)
		for index, data := range model {
			data = bytes.TrimRight(data[:max(0, min(int64(len(data)), size-index*BlockSize))], "\x00")
			if _, edited := edits[index]; edited {
				edits[index] = data
			}
			if model[index] = data; len(data) == 0 {
				delete(model, index)
			}
		}
		maps.DeleteFunc(edits, func(index int64, _ []byte) bool { return index >= blockCount(size) })
		file = f.editFile(file, size, edits)
		if fresh := f.editFile(Entry{Type: TypeFile}, size, model); file != fresh || file.Blocks != int64(len(model)) {
			t.Fatalf("round %d: edited %+v, written afresh %+v", round, file, fresh)
		}
		from, indexes := near(), []int64{}
		disktest.Must(t, f.trees.EachBlock(file, from, func(index int64, _ cas.Hash) bool {
			indexes = append(indexes, index)
			return true
		}))
		if want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(i int64) bool { return i < from }); !slices.Equal(indexes, want) {
			t.Fatalf("round %d: blocks %v, want %v", round, indexes, want)
		}
		got, want := make([]byte, 8), make([]byte, 8)
		copy(want[2:], model[from+1])
		if n, _ := f.trees.Open(file).ReadAt(got, (from+1)*BlockSize-2); !bytes.Equal(got[:n], want[:n]) {
			t.Fatalf("round %d: read %v, want %v", round, got[:n], want)
		}
		if h, err := f.trees.BlockHash(file, blockCount(size)); err != nil || !h.IsZero() {
			t.Fatalf("round %d: a block past the end", round)
		}
	}
}

func TestFileRoundTrip(t *testing.T) {
	f := newFixture(t)
	for _, size := range []int{0, 1, BlockSize - 1, BlockSize, BlockSize + 1, 5 * BlockSize} {
		data := randomBytes(3, size)
		clear(data[size/3 : size*2/3])
		file := f.file(data)
		out, err := os.Create(t.TempDir() + "/f")
		disktest.Must(t, err)
		disktest.Must(t, errors.Join(f.trees.WriteSparse(out, file), out.Truncate(file.Size)))
		if written, err := io.ReadAll(out); err != nil || !bytes.Equal(written, data) || !bytes.Equal(f.read(file), data) {
			t.Errorf("%d bytes came back otherwise, %v", size, err)
		}
		for i, spoil := range [][]byte{nil, {1}, make([]byte, size)} {
			_, err = out.WriteAt(spoil, 0)
			disktest.Must(t, err)
			if same, err := f.trees.SameBytes(dirfd.FD(out.Fd()), file); err != nil || size > 0 && same != (i == 0) {
				t.Errorf("%d bytes, edit %d: same = %v, %v", size, i, same, err)
			}
		}
		disktest.Must(t, out.Close())
	}
}

func TestOneByteRewritesOnePath(t *testing.T) {
	f, blocks := newFixture(t), map[int64][]byte{}
	for i := range int64(1000) {
		blocks[i*16] = []byte{byte(i), 1}
	}
	file := f.editFile(Entry{Type: TypeFile}, 1<<30, blocks)
	f.cold()
	if f.editFile(file, file.Size, map[int64][]byte{4000: {9}}); f.objects.puts.Load() != 3 {
		t.Errorf("%d objects written", f.objects.puts.Load())
	}
}

func TestFileFaultsAreReported(t *testing.T) {
	f := newFixture(t)
	data := randomBytes(4, 2*BlockSize)
	file, deep := f.file(data), f.editFile(Entry{Type: TypeFile}, 1<<30, map[int64][]byte{0: {1, 2}, 1: {3}, 999: {4}})
	out, err := os.Create(t.TempDir() + "/f")
	disktest.Must(t, err)
	f.failEach(func(s *Store) error { _, err := s.ReadFile(file); return err })
	f.failEach(func(s *Store) error { _, err := s.WriteFile(file, bytes.NewReader(data)); return err })
	f.failEach(func(s *Store) error { _, err := s.EditFile(deep, 1, nil); return err })
	f.failEach(func(s *Store) error { _, err := s.EditFile(file, 1<<40, nil); return err })
	f.failEach(func(s *Store) error { return s.WriteSparse(out, file) })
	disktest.Must(t, out.Close())

	long, err := f.objects.Put(data)
	disktest.Must(t, err)
	errOf := func(_ any, err error) error { return err }
	for i, c := range []struct{ got, want error }{
		{errOf(f.trees.WriteFile(file, iotest.ErrReader(io.ErrUnexpectedEOF))), io.ErrUnexpectedEOF},
		{errOf(f.trees.PutBlock(data)), ErrInvalid},
		{errOf(f.trees.EditFile(file, -1, nil)), ErrInvalid},
		{errOf(f.trees.EditFile(file, 1, []Block{{Index: 1}})), ErrInvalid},
		{errOf(f.trees.ReadFile(Entry{Size: 1, Content: long})), cas.ErrDamaged},
		{errOf(f.trees.ReadFile(Entry{Size: 2 * BlockSize, Content: long})), cas.ErrDamaged},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}
