package cas_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
)

func TestCompactionOnlySamplesWhatCannotShrink(t *testing.T) {
	const block, blocks = 64 << 10, 100
	var meter castest.Meter
	s := must(cas.Open(t.TempDir(), cas.Options{FS: meter.Disk()}))
	defer s.Close()
	store := func(name string, objects ...[]byte) {
		for _, data := range objects {
			must(s.PutRaw(data))
		}
		check(save(s, name, objects...))
		meter.Bytes.Store(0)
		must(s.Tidy(t.Context(), histories(s)))
	}

	var random [][]byte
	for i := range blocks {
		random = append(random, noise(i, block))
	}
	store("random", random...)
	if read := meter.Bytes.Load(); read == 0 || read > blocks*block/10 {
		t.Errorf("%d bytes of %d were read", read, blocks*block)
	}

	// One part that does not look random is reason enough to try.
	before, text := s.Size(), bytes.Repeat([]byte("snapfs "), 9000)
	edge := noise(-1, 1<<10)
	store("mixed", slices.Concat(edge, text), slices.Concat(text, edge), slices.Concat(edge, text, edge))
	if grown := s.Size() - before; grown > block/4 {
		t.Errorf("three mostly plain blocks take %d bytes", grown)
	}
	wantWhole(t, s)
}

// tidyFile stores the blocks of one file raw, and collects. It returns how many reads
// that took, and how many of the plain blocks stayed raw.
func tidyFile(t *testing.T, blocks int, isPlain func(block int) bool) (reads int64, missed int) {
	const block = 32 << 10
	var meter castest.Meter
	s := must(cas.Open(t.TempDir(), cas.Options{FS: meter.Disk()}))
	defer s.Close()
	var file []cas.Hash
	random, plain := noise(0, block), bytes.Repeat([]byte{'x'}, block)
	for i := range blocks {
		data := random
		if isPlain(i) {
			data = plain
		}
		binary.LittleEndian.PutUint32(data, uint32(i))
		file = append(file, must(s.PutRaw(data)))
	}
	check(s.SetRef("file", file[0]))
	meter.Reads.Store(0)
	must(s.Tidy(t.Context(), cas.Roots{
		Ref: func(m *cas.Marks, _ string, _ cas.Hash) error {
			for _, h := range file {
				m.Add(h)
			}
			return nil
		},
		Compact: func(c *cas.Compactor) error {
			for _, h := range file {
				check(c.Whole(h))
			}
			return nil
		},
	}))
	for i, h := range file {
		if isPlain(i) && s.SizeOf(h) > block {
			missed++
		}
	}
	return meter.Reads.Load(), missed
}

// Each look at a cold pack waits for the disk, however few bytes it takes.
func TestCompactionSkimsALongRunOfRandomBlocks(t *testing.T) {
	// These fill a pack too large to be merged, which would read it.
	const blocks = 1200
	if reads, _ := tidyFile(t, blocks, func(int) bool { return false }); reads == 0 || reads > blocks/4 {
		t.Errorf("%d blocks took %d reads", blocks, reads)
	}
}

func TestCompactionFindsThePlainBlocksAfterARandomRun(t *testing.T) {
	for _, c := range []struct{ random, every, mayMiss int }{{80, 1, 12}, {2400, 1, 254}, {2400, 2, 254}, {2401, 2, 254}} {
		isPlain := func(i int) bool { return i >= c.random && (i-c.random)%c.every == 0 }
		if _, missed := tidyFile(t, c.random+800, isPlain); missed > c.mayMiss {
			t.Errorf("%+v: %d plain blocks stayed raw", c, missed)
		}
	}
}
