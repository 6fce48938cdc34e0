package snapshot

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

const (
	// blocksPerJob keeps each worker's reads of a large file sequential.
	blocksPerJob = 16
	// blocksPerRound bounds the hashes of one file that are held at once.
	blocksPerRound = 1 << 16
)

// file completes e, the stat of a regular file. On the last try it settles for
// what it got of a file that keeps changing.
func (im *importer) file(d *sourceDir, e Entry, linked, last bool) (Entry, error) {
	linked = linked && e.Size > BlockSize // reading a small one again costs less than remembering it
	if linked {
		value, _ := im.links.content.Load(e.Ino)
		if known, ok := value.(Entry); ok && sameStat(&known, &e) {
			known.Name = e.Name
			return known, nil
		}
	}
	if e.Size > MaxSize {
		return e, unreadableError{ErrInvalid}
	}
	fd, err := d.fd.OpenFile(e.Name)
	if err != nil {
		return e, fromSource(err)
	}
	defer fd.Close()
	got, err := im.content(fd, e)
	if err == nil {
		got.Xattrs, err = ReadXattrs(fd)
		err = fromSource(err)
	}
	if _, unreadable := errors.AsType[unreadableError](err); err != nil && !unreadable {
		return e, err
	}
	st, statErr := fd.Stat()
	if statErr != nil {
		return e, fromSource(statErr)
	}
	now := im.entryOf(e.Name, &st)
	steady := sameStat(&now, &e)
	switch {
	case !steady && (!last || now.Type != TypeFile):
		return e, errChanged
	case err != nil:
		return e, err
	case !steady || got.Size != e.Size:
		im.warn(Join(d.path, e.Name), reasonChanging)
	case linked:
		im.links.content.Store(e.Ino, got)
	}
	im.read.Add(1)
	return got, nil
}

// content stores the first e.Size bytes of a file, or all if it has fewer.
func (im *importer) content(fd dirfd.FD, e Entry) (_ Entry, err error) {
	if e.Size == 0 {
		return e, nil
	}
	if e.Size <= BlockSize {
		e.Content, e.Size, err = im.block(fd, 0, e.Size)
		e.Blocks = int64(flagIf(!e.Content.IsZero(), 1))
		return e, err
	}
	var mu sync.Mutex // guards end
	end := e.Size
	var counted atomic.Int64
	defer func() { im.bytes.Add(-counted.Load()) }() // the whole file is counted next
	for next := int64(0); next < blockCount(e.Size) && err == nil; {
		var blocks []Block
		blocks, next = dataBlocks(fd, next, e.Size)
		batches := slices.Collect(slices.Chunk(blocks, blocksPerJob))
		err = im.pool.Each(len(batches), func(job int) error {
			batch := batches[job]
			for i := range batch {
				off := batch[i].Index * BlockSize
				want := min(BlockSize, e.Size-off)
				h, n, err := im.block(fd, off, want)
				if err != nil {
					return err
				}
				if batch[i].Hash = h; n < want {
					mu.Lock()
					end = min(end, off+n)
					mu.Unlock()
				}
			}
			progress := int64(len(batch)) * BlockSize
			counted.Add(progress)
			im.bytes.Add(progress)
			im.report()
			return im.ctx.Err()
		})
		if err == nil {
			e, err = im.store.EditFile(e, e.Size, blocks)
		}
	}
	if err != nil {
		return e, err
	}
	return im.store.EditFile(e, end, nil)
}

// dataBlocks lists a round of the blocks, from number next on, that may hold data.
func dataBlocks(fd dirfd.FD, next, size int64) (blocks []Block, _ int64) {
	for next < blockCount(size) && len(blocks) < blocksPerRound {
		start, end := next*BlockSize, size
		if size > blocksPerJob*BlockSize {
			if start, end = fd.NextData(start, size); start == size {
				return blocks, blockCount(size)
			}
		}
		for next = start / BlockSize; next < blockCount(end) && len(blocks) < blocksPerRound; next++ {
			blocks = append(blocks, Block{Index: next})
		}
	}
	return blocks, next
}

// SameBytes reports whether a real file, of the size of file, holds its bytes.
// It stores nothing.
func (s *Store) SameBytes(fd dirfd.FD, file Entry) (bool, error) {
	buf, _ := blockBuffers.Get().(*[BlockSize]byte)
	defer blockBuffers.Put(buf)
	var used int64
	for next := int64(0); next < blockCount(file.Size); {
		var blocks []Block
		blocks, next = dataBlocks(fd, next, file.Size)
		for _, b := range blocks {
			n, err := fd.ReadAt(buf[:], b.Index*BlockSize)
			if err != nil {
				return false, err
			}
			if data := trimZeros(buf[:n]); len(data) > 0 {
				used++
				if h, err := s.BlockHash(file, b.Index); err != nil || h != cas.Sum(data) {
					return false, err
				}
			}
		}
	}
	return used == file.Blocks, nil
}

func (im *importer) block(fd dirfd.FD, off, size int64) (cas.Hash, int64, error) {
	buf, _ := blockBuffers.Get().(*[BlockSize]byte)
	defer blockBuffers.Put(buf)
	n, err := fd.ReadAt(buf[:size], off)
	if err != nil {
		return cas.Hash{}, 0, fromSource(err)
	}
	h, err := im.store.PutBlock(buf[:n])
	return h, int64(n), err
}
