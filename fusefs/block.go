package fusefs

import (
	"container/list"

	"github.com/snapfs-go/snapfs/cas"
)

// block is a part of a file that differs from the last cut. It is dirty, with
// its bytes in memory, or else stored under its hash, which is zero for a hole.
type block struct {
	index int64 // its number in the file, which never changes
	// data may be short: the rest of the block is zeros.
	data []byte
	hash cas.Hash
	// refs counts the file, the cut and the Put that use the block. The last two
	// read data without the lock, so a writer copies a block that is shared.
	refs    int
	dirty   bool
	putting bool

	owner *node
	queue *queue
	elem  *list.Element
}

// queue holds dirty blocks, oldest first.
type queue struct {
	blocks list.List
	bytes  int64
}

func (q *queue) push(b *block) {
	b.queue, b.elem = q, q.blocks.PushBack(b)
	q.bytes += int64(cap(b.data))
}

func (q *queue) oldest() *block {
	if q.blocks.Len() == 0 {
		return nil
	}
	b, _ := q.blocks.Front().Value.(*block)
	return b
}

func (b *block) dequeue() {
	if q := b.queue; q != nil {
		q.blocks.Remove(b.elem)
		q.bytes -= int64(cap(b.data))
		b.queue, b.elem = nil, nil
	}
}

// setData gives b other memory and keeps the accounts.
func (v *View) setData(b *block, data []byte) {
	delta := int64(cap(data) - cap(b.data))
	v.unsaved.Add(delta)
	v.opts.Budget.used.Add(delta)
	if b.queue != nil {
		b.queue.bytes += delta
	}
	v.opts.Budget.recycle(b.data)
	b.data = data
}

// fill copies data into a block that is not shared.
func (v *View) fill(b *block, at int, data []byte) {
	have, need := len(b.data), at+len(data)
	if need > cap(b.data) {
		v.setData(b, append(v.opts.Budget.buffer(max(need, 2*have)), b.data...))
	}
	if need > have {
		b.data = b.data[:need]
		clear(b.data[have:max(at, have)])
	}
	copy(b.data[at:], data)
}

func (v *View) unref(b *block) {
	if b.refs--; b.refs == 0 {
		v.clean(b)
	}
}

// clean frees the bytes of a block that is stored or no longer wanted.
func (v *View) clean(b *block) {
	b.dequeue()
	v.setData(b, nil)
	b.dirty, b.owner = false, nil
}
