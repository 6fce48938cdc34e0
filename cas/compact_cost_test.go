package cas_test

import (
	"bytes"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

// meteredDisk counts the reads of the files that it opens, and their bytes.
type meteredDisk struct {
	vfs.OS
	reads, read atomic.Int64
}

type meteredFile struct {
	vfs.File
	disk *meteredDisk
}

func (d *meteredDisk) Open(name string) (vfs.File, error) {
	f, err := d.OS.Open(name)
	return meteredFile{f, d}, err
}

func (f meteredFile) ReadAt(b []byte, off int64) (int, error) {
	f.disk.reads.Add(1)
	f.disk.read.Add(int64(len(b)))
	return f.File.ReadAt(b, off)
}

func TestCompactionOnlySamplesWhatCannotShrink(t *testing.T) {
	const block, blocks = 64 << 10, 100
	disk := &meteredDisk{}
	s := must(cas.Open(t.TempDir(), cas.Options{FS: disk}))
	defer s.Close()
	store := func(name string, objects ...[]byte) {
		for _, data := range objects {
			must(s.PutRaw(data))
		}
		check(save(s, name, objects...))
		disk.read.Store(0)
		must(s.Tidy(t.Context(), histories(s)))
	}

	var random [][]byte
	for i := range blocks {
		random = append(random, noise(i, block))
	}
	store("random", random...)
	if read := disk.read.Load(); read == 0 || read > blocks*block/10 {
		t.Errorf("%d bytes of %d were read", read, blocks*block)
	}

	// One end that does not look random is reason enough to try.
	before, text := s.Size(), bytes.Repeat([]byte("snapfs "), 9000)
	store("mixed", slices.Concat(noise(-1, 2<<10), text), slices.Concat(text, noise(-2, 2<<10)))
	if grown := s.Size() - before; grown > block/4 {
		t.Errorf("two mostly plain blocks take %d bytes", grown)
	}
	wantWhole(t, s)
}

// Each look at a cold pack waits for the disk, however few bytes it takes.
func TestCompactionSkimsALongRunOfRandomBlocks(t *testing.T) {
	const block, random, plain = 32 << 10, 1200, 300
	disk := &meteredDisk{}
	s := must(cas.Open(t.TempDir(), cas.Options{FS: disk}))
	defer s.Close()
	// tidy names the blocks in the order of a file that holds them all.
	var file []cas.Hash
	tidy := func() {
		roots := cas.Roots{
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
		}
		check(s.SetRef("file", file[0]))
		disk.reads.Store(0)
		must(s.Tidy(t.Context(), roots))
	}

	for i := range random {
		file = append(file, must(s.PutRaw(noise(i, block))))
	}
	tidy()
	if reads := disk.reads.Load(); reads == 0 || reads > random/4 {
		t.Errorf("%d blocks took %d reads", random, reads)
	}

	for i := range plain {
		file = append(file, must(s.PutRaw(slices.Concat(noise(-i, 16), bytes.Repeat([]byte{'x'}, block-16)))))
	}
	tidy()
	missed := 0
	for _, h := range file[random:] {
		if s.SizeOf(h) > block {
			missed++
		}
	}
	if missed > random/8 {
		t.Errorf("%d plain blocks after the run stayed raw", missed)
	}
}
