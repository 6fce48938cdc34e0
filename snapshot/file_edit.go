package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/snapfs-go/snapfs/cas"
)

// Block is one block of a file, by number. A zero hash makes it a hole.
type Block struct {
	Index int64
	Hash  cas.Hash
}

// PutBlock stores up to [BlockSize] bytes. If all are zero it returns a hole.
func (s *Store) PutBlock(data []byte) (cas.Hash, error) { return putBlock(data, s.objects.Put) }

// PutBlockRaw is [Store.PutBlock] without an attempt to compress. The hash is the same.
func (s *Store) PutBlockRaw(data []byte) (cas.Hash, error) { return putBlock(data, s.objects.PutRaw) }

func putBlock(data []byte, put func([]byte) (cas.Hash, error)) (cas.Hash, error) {
	if len(data) > BlockSize {
		return cas.Hash{}, fmt.Errorf("block of %d bytes: %w", len(data), ErrInvalid)
	}
	if data = trimZeros(data); len(data) == 0 {
		return cas.Hash{}, nil
	}
	return put(data)
}

// EditFile returns file with the given size and with blocks put in. Old bytes
// past the size are dropped, and new room is a hole; to cut a file and extend
// it again, call it twice. It sorts blocks, which must differ in Index, come
// from [Store.PutBlock] and hold nothing past the size. Of file's fields only
// Size, Content and Blocks change.
func (s *Store) EditFile(file Entry, size int64, blocks []Block) (Entry, error) {
	slices.SortFunc(blocks, func(a, b Block) int { return cmp.Compare(a.Index, b.Index) })
	if size < 0 || size > MaxSize || len(blocks) > 0 && (blocks[0].Index < 0 || blocks[len(blocks)-1].Index >= blockCount(size)) {
		return Entry{}, fmt.Errorf("file %q of %d bytes: %w", file.Name, size, ErrInvalid)
	}
	if size == 0 {
		file.Size, file.Content, file.Blocks = 0, cas.Hash{}, 0
		return file, nil
	}
	if size < file.Size {
		var err error
		if blocks, err = s.withCutBlock(file, size, blocks); err != nil {
			return Entry{}, err
		}
	}
	ed := fileEditor{store: s, used: file.Blocks, end: blockCount(size), oldEnd: blockCount(file.Size)}
	root := ed.reroot(file.Content, depthOf(file.Size), depthOf(size))
	file.Content = ed.edit(root, depthOf(size), 0, blocks)
	file.Size, file.Blocks = size, ed.used
	return file, ed.err
}

// withCutBlock adds the shortened form of the block in which a file now ends,
// unless the caller replaces that block anyway.
func (s *Store) withCutBlock(file Entry, size int64, blocks []Block) ([]Block, error) {
	last, keep := size/BlockSize, int(size%BlockSize)
	if keep == 0 || len(blocks) > 0 && blocks[len(blocks)-1].Index == last {
		return blocks, nil
	}
	h, err := s.BlockHash(file, last)
	if err != nil {
		return nil, err
	}
	data, err := s.AppendBlock(nil, h)
	if err != nil || len(data) <= keep {
		return blocks, err
	}
	h, err = s.PutBlock(data[:keep])
	return append(slices.Clip(blocks), Block{last, h}), err
}

// fileEditor rewrites the lists of one file. Its first error sticks.
type fileEditor struct {
	store       *Store
	used        int64 // blocks that are not holes
	end, oldEnd int64 // the number of blocks after and before
	err         error
}

func (ed *fileEditor) load(h cas.Hash) (list blockList) {
	if ed.err == nil {
		list, ed.err = ed.store.blockList(h)
	}
	return list
}

func (ed *fileEditor) save(list blockList) (h cas.Hash) {
	for len(list) > 0 && list[len(list)-1].IsZero() {
		list = list[:len(list)-1]
	}
	if len(list) == 0 || ed.err != nil {
		return h
	}
	data := make([]byte, 0, len(list)*hashSize)
	for i := range list {
		data = append(data, list[i][:]...)
	}
	h, ed.err = ed.store.objects.PutRaw(data)
	return h
}

// drop takes the blocks under h out of the count.
func (ed *fileEditor) drop(h cas.Hash, depth int) {
	if ed.err == nil {
		_, ed.err = ed.store.eachBlock(h, depth, 0, 0, func(int64, cas.Hash) bool {
			ed.used--
			return true
		})
	}
}

// reroot gives a tree another depth, keeping its first blocks.
func (ed *fileEditor) reroot(h cas.Hash, depth, want int) cas.Hash {
	for ; depth < want; depth++ {
		h = ed.save(blockList{h})
	}
	for ; depth > want; depth-- {
		list := ed.load(h)
		if len(list) == 0 {
			return cas.Hash{}
		}
		for _, rest := range list[1:] {
			ed.drop(rest, depth-1)
		}
		h = list[0]
	}
	return h
}

// edit rewrites the node h, whose first block is number start.
func (ed *fileEditor) edit(h cas.Hash, depth int, start int64, blocks []Block) cas.Hash {
	switch {
	case start >= ed.end:
		ed.drop(h, depth)
		return cas.Hash{}
	case len(blocks) == 0 && (h.IsZero() || min(start+span(depth), ed.oldEnd) <= ed.end):
		return h
	case depth == 0:
		ed.drop(h, 0)
		if !blocks[0].Hash.IsZero() {
			ed.used++
		}
		return blocks[0].Hash
	}
	list := make(blockList, listWidth)
	copy(list, ed.load(h))
	for i := range list {
		from, n := start+int64(i)*span(depth-1), 0
		for n < len(blocks) && blocks[n].Index < from+span(depth-1) {
			n++
		}
		if n > 0 || !list[i].IsZero() {
			list[i] = ed.edit(list[i], depth-1, from, blocks[:n])
		}
		blocks = blocks[n:]
	}
	return ed.save(list)
}

// WriteFile returns file with its bytes replaced by all that r yields.
func (s *Store) WriteFile(file Entry, r io.Reader) (Entry, error) {
	file.Size, file.Content, file.Blocks = 0, cas.Hash{}, 0
	var blocks []Block
	var size int64
	buf, _ := blockBuffers.Get().(*[BlockSize]byte)
	defer blockBuffers.Put(buf)
	for {
		n, end, err := fill(r, buf[:])
		if err != nil {
			return Entry{}, err
		}
		h, err := s.PutBlock(buf[:n])
		if err != nil {
			return Entry{}, err
		}
		if !h.IsZero() {
			blocks = append(blocks, Block{size / BlockSize, h})
		}
		if size += int64(n); end {
			return s.EditFile(file, size, blocks)
		}
	}
}

// fill is io.ReadFull, except that it does not take a reader's own
// io.ErrUnexpectedEOF, as from a broken upload, for the end.
func fill(r io.Reader, buf []byte) (n int, end bool, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	if errors.Is(err, io.EOF) {
		return n, true, nil
	}
	return n, false, err
}
