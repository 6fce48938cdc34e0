package snapshot

import (
	"bytes"
	"cmp"
	"io"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
)

// BlockSize is the unit in which files are stored, shared and rewritten.
const BlockSize = 64 << 10

// A file of one block is named by that block's hash. A longer one is a tree of
// lists, each of up to listWidth hashes, as deep as its size demands. A zero
// hash is a hole. Blocks drop their trailing zero bytes and lists their
// trailing holes, so equal bytes always give equal hashes.
const (
	listBits  = 8
	listWidth = 1 << listBits
)

var blockBuffers = sync.Pool{New: func() any { return new([BlockSize]byte) }}

func blockCount(size int64) int64 { return (size + BlockSize - 1) / BlockSize }

// depthOf is the number of lists above each block of a file.
func depthOf(size int64) (depth int) {
	for n := blockCount(size); n > span(depth); {
		depth++
	}
	return depth
}

// span is the number of blocks under a node of the given depth.
func span(depth int) int64 { return 1 << (listBits * depth) }

type blockList []cas.Hash

func decodeBlockList(data []byte) (blockList, int, bool) {
	n := len(data) / hashSize
	if n == 0 || n > listWidth || len(data)%hashSize != 0 {
		return nil, 0, false
	}
	list := make(blockList, n)
	for i := range list {
		copy(list[i][:], data[i*hashSize:])
	}
	return list, len(data), true
}

func (s *Store) blockList(h cas.Hash) (blockList, error) {
	if h.IsZero() {
		return nil, nil
	}
	return load(s, "block list", h, decodeBlockList)
}

// BlockHash returns the hash of a file's block number index. It is zero for a
// hole, and past the end.
func (s *Store) BlockHash(file Entry, index int64) (cas.Hash, error) {
	if index >= blockCount(file.Size) {
		return cas.Hash{}, nil
	}
	h := file.Content
	for depth := depthOf(file.Size); depth > 0; depth-- {
		list, err := s.blockList(h)
		i := index / span(depth-1) % listWidth
		if err != nil || i >= int64(len(list)) {
			return cas.Hash{}, err
		}
		h = list[i]
	}
	return h, nil
}

// AppendBlock appends a block's bytes to buf. They may be fewer than
// [BlockSize], or none for a hole: the rest of the block is zeros.
func (s *Store) AppendBlock(buf []byte, h cas.Hash) ([]byte, error) {
	if h.IsZero() {
		return buf, nil
	}
	out, err := s.objects.AppendTo(buf, h)
	if err == nil && len(out)-len(buf) > BlockSize {
		return nil, malformed("block", h)
	}
	return out, err
}

// EachBlock calls fn, in order, for each block of file from number from on
// that is not a hole, until fn returns false. It costs nothing for holes.
func (s *Store) EachBlock(file Entry, from int64, fn func(index int64, h cas.Hash) bool) error {
	end := blockCount(file.Size)
	_, err := s.eachBlock(file.Content, depthOf(file.Size), 0, from, func(index int64, h cas.Hash) bool {
		return index < end && fn(index, h)
	})
	return err
}

func (s *Store) eachBlock(h cas.Hash, depth int, start, from int64, fn func(int64, cas.Hash) bool) (bool, error) {
	if h.IsZero() || start+span(depth) <= from {
		return true, nil
	}
	if depth == 0 {
		return fn(start, h), nil
	}
	list, err := s.blockList(h)
	more := err == nil
	for i := 0; more && i < len(list); i++ {
		more, err = s.eachBlock(list[i], depth-1, start+int64(i)*span(depth-1), from, fn)
	}
	return more, err
}

// Open returns a reader of a file's bytes. It is not safe for concurrent use.
func (s *Store) Open(file Entry) *io.SectionReader {
	return io.NewSectionReader(&fileReader{store: s, file: file, index: -1}, 0, file.Size)
}

// ReadFile returns all of a file's bytes. The caller checks its size first.
func (s *Store) ReadFile(file Entry) ([]byte, error) {
	data := make([]byte, file.Size)
	_, err := io.ReadFull(s.Open(file), data)
	return data, err
}

type fileReader struct {
	store *Store
	file  Entry
	index int64 // of block
	block []byte
}

func (r *fileReader) ReadAt(p []byte, off int64) (n int, err error) {
	for n < len(p) {
		pos := off + int64(n)
		if index := pos / BlockSize; index != r.index {
			r.index = -1
			h, err := r.store.BlockHash(r.file, index)
			if err == nil {
				r.block, err = r.store.AppendBlock(r.block[:0], h)
			}
			if err != nil {
				return n, err
			}
			r.index = index
		}
		within := int(pos % BlockSize)
		part := p[n:min(len(p), n+BlockSize-within)]
		clear(part[copy(part, r.block[min(within, len(r.block)):]):])
		n += len(part)
	}
	return n, nil
}

// WriteSparse copies a file's bytes to w, leaving out its holes. The caller
// sets w's length to the file's size.
func (s *Store) WriteSparse(w io.WriterAt, file Entry) error {
	buf, _ := blockBuffers.Get().(*[BlockSize]byte)
	defer blockBuffers.Put(buf)
	block := buf[:0]
	var failed error
	err := s.EachBlock(file, 0, func(index int64, h cas.Hash) bool {
		if block, failed = s.AppendBlock(block[:0], h); failed == nil {
			_, failed = w.WriteAt(block[:min(int64(len(block)), file.Size-index*BlockSize)], index*BlockSize)
		}
		return failed == nil
	})
	return cmp.Or(err, failed)
}

// trimZeros drops the trailing zero bytes of a block.
func trimZeros(data []byte) []byte {
	var zeros [256]byte
	for bytes.HasSuffix(data, zeros[:]) {
		data = data[:len(data)-len(zeros)]
	}
	return bytes.TrimRight(data, "\x00")
}
