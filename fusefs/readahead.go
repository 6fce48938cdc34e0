package fusefs

import (
	"slices"
	"sync/atomic"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// aheadSlots is how many names are looked at to find the next file.
const aheadSlots = 8

// lookahead serves programs that read a directory's files in the order of its
// listing, as grep and tar do. Decoding a small file takes about as long as they
// need to ask for the next, so the two are overlapped.
type lookahead struct {
	// begun is the node whose start was read since the last readAhead, or zero.
	begun atomic.Uint64
	// expected is the node that follows the one that was begun before.
	expected uint64
}

// readAhead decodes the first block of the file that is likely to be read next.
// It reports whether there was one.
func (v *View) readAhead() bool {
	id := v.ahead.begun.Swap(0)
	if id == 0 {
		return false
	}
	hash := v.predict(id)
	if hash.IsZero() {
		return false
	}
	// A read that wants the block will meet the error itself.
	if data, err := v.trees.AppendBlock(v.opts.Budget.buffer(blockSize), hash); err == nil {
		v.keepDecoded(hash, data)
	}
	return true
}

// predict returns the first block of the file after a node, if the last
// prediction came true and the kernel has not read that file.
func (v *View) predict(id uint64) (hash cas.Hash) {
	v.mu.Lock()
	defer v.mu.Unlock()
	next := v.fileAfter(v.nodes[id])
	if next == nil {
		return hash
	}
	if v.ahead.expected == id && !next.paged {
		_, hash, _ = v.blockAt(next, 0)
	}
	v.ahead.expected = next.id
	return hash
}

// fileAfter returns the next file with content in n's directory, or nil.
func (v *View) fileAfter(n *node) *node {
	if n == nil || len(n.names) == 0 {
		return nil
	}
	d := n.names[0].parent
	slots := d.dir.list.after(n.names[0].name)
	for _, s := range slices.Backward(slots[max(len(slots)-aheadSlots, 0):]) {
		next := d.dir.kids[s.name]
		if s.lookups > 0 {
			next, _ = v.child(d, s.name) // A read of that file will meet the error itself.
		}
		if next != nil && next.e.Type == snapshot.TypeFile && next.e.Size > 0 {
			return next
		}
	}
	return nil
}

// decoded keeps the stored blocks that reads are about to want. After writes
// that end inside pages, the kernel reads a file back one page at a time, and
// each of those would decode and verify a whole block. Blocks never change, so
// none can be stale.
type decoded struct {
	blocks [4]decodedBlock
	oldest int
}

type decodedBlock struct {
	hash cas.Hash
	data []byte
}

func (d *decoded) find(hash cas.Hash) (data []byte, ok bool) {
	for i := range d.blocks {
		if d.blocks[i].hash == hash {
			return d.blocks[i].data, true
		}
	}
	return nil, false
}

// keepDecoded takes over a buffer of the budget's that holds a block.
func (v *View) keepDecoded(hash cas.Hash, data []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	d := &v.decoded
	v.opts.Budget.recycle(d.blocks[d.oldest].data)
	d.blocks[d.oldest] = decodedBlock{hash, data}
	d.oldest = (d.oldest + 1) % len(d.blocks)
}
