package fusefs

import (
	"syscall"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// writeKind says what a write does to the file besides changing its bytes.
type writeKind int

const (
	writePlain writeKind = iota
	// writeUnprivileged clears the setuid and setgid bits.
	writeUnprivileged
	// writeMapped comes from a shared mapping, and leaves privileges alone.
	writeMapped
)

// write returns how much it wrote. It fails only if that is nothing.
func (v *View) write(id uint64, off int64, data []byte, kind writeKind) (int, syscall.Errno) {
	if off < 0 || off >= snapshot.MaxSize {
		return 0, syscall.EFBIG
	}
	data = data[:min(int64(len(data)), snapshot.MaxSize-off)]
	if errno := v.makeRoom(len(data)); errno != 0 {
		return 0, errno
	}
	v.lockToChange()
	defer v.mu.Unlock()
	n, errno := v.typed(id, snapshot.TypeFile)
	if errno != 0 {
		return 0, errno
	}
	done := 0
	for p := range pieces(off, data) {
		var b *block
		if b, errno = v.writable(n, p.index, p.at, p.at+len(p.data)); errno != 0 {
			break
		}
		v.fill(b, p.at, p.data)
		done += len(p.data)
	}
	if done == 0 {
		return 0, errno
	}
	n.e.Size, n.paged = max(n.e.Size, off+int64(done)), true
	if kind != writeMapped {
		dropPrivileges(&n.e, kind == writeUnprivileged)
	}
	v.modify(n, now())
	v.kick()
	return done, 0
}

// writable returns a block of n that nothing else uses. The caller is about to
// overwrite its bytes from start to end; the others are the file's.
func (v *View) writable(n *node, index int64, start, end int) (*block, syscall.Errno) {
	if n.edit != nil {
		if b := n.edit.blocks[index]; b != nil && b.dirty && b.refs == 1 {
			return b, 0
		}
	}
	var data []byte
	q := &v.fresh
	if used := min(n.e.Size-index*blockSize, blockSize); used > 0 && (start > 0 || int64(end) < used) {
		old, hash, errno := v.blockAt(n, index)
		if errno != 0 {
			return nil, errno
		}
		if old != nil {
			data, q = append(v.opts.Budget.buffer(max(len(old.data), end)), old.data...), &v.hot
		} else if !hash.IsZero() {
			buf := v.opts.Budget.buffer(blockSize)
			defer v.opts.Budget.recycle(buf)
			stored, err := v.trees.AppendBlock(buf, hash)
			if err != nil {
				return nil, syscall.EIO
			}
			data, q = append(v.opts.Budget.buffer(max(len(stored), end)), stored...), &v.hot
		}
	}
	b := &block{index: index, refs: 1, dirty: true, owner: n}
	v.setData(b, data)
	q.push(b)
	v.setBlock(n, b)
	return b, 0
}

func (v *View) setBlock(n *node, b *block) {
	ed := n.editable()
	if old := ed.blocks[b.index]; old != nil {
		v.unref(old)
	}
	ed.blocks[b.index] = b
}

// setHash makes a block of n one that is stored, or a hole.
func (v *View) setHash(n *node, index int64, hash cas.Hash) {
	v.setBlock(n, &block{index: index, refs: 1, hash: hash})
}

// zero clears the bytes from start to end within one block.
func (v *View) zero(n *node, index int64, start, end int) syscall.Errno {
	old, hash, errno := v.blockAt(n, index)
	if errno != 0 || old == nil && hash.IsZero() {
		return errno
	}
	b, errno := v.writable(n, index, start, end)
	if errno != 0 {
		return errno
	}
	if end >= len(b.data) {
		b.data = b.data[:min(start, len(b.data))]
	} else {
		clear(b.data[start:end])
	}
	v.kick()
	return 0
}

// truncate sets a file's size. The caller marks it.
func (v *View) truncate(n *node, size int64) syscall.Errno {
	switch {
	case n.dir != nil:
		return syscall.EISDIR
	case n.e.Type != snapshot.TypeFile || size < 0:
		return syscall.EINVAL
	case size > snapshot.MaxSize:
		return syscall.EFBIG
	}
	if size < n.e.Size && size%blockSize != 0 {
		if errno := v.zero(n, size/blockSize, int(size%blockSize), blockSize); errno != 0 {
			return errno
		}
	}
	ed := n.editable()
	if keep := blocksIn(size); keep < blocksIn(n.e.Size) {
		for index, b := range ed.blocks {
			if index >= keep {
				v.unref(b)
				delete(ed.blocks, index)
			}
		}
		ed.keep, ed.keepNext = min(ed.keep, keep), min(ed.keepNext, keep)
	}
	n.e.Size = size
	return 0
}
