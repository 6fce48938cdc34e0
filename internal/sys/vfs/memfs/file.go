package memfs

import (
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// A node is a file's or a directory's content.
type node struct {
	dir       bool
	cached    []byte
	allocated int64    // counts as size, without using the test's memory
	disk      []byte   // cached, as of the last sync
	pending   []change // since then
}

func (n *node) size() int64 { return max(int64(len(n.cached)), n.allocated) }

// A change is a write at off, or a truncation to off.
type change struct {
	truncate bool
	off      int64
	data     []byte
}

func (c change) applyTo(b []byte) []byte {
	if grow := c.off + int64(len(c.data)) - int64(len(b)); grow > 0 {
		b = append(b, make([]byte, grow)...)
	}
	if c.truncate {
		return b[:c.off]
	}
	copy(b[c.off:], c.data)
	return b
}

func (n *node) change(c change) {
	if c.truncate {
		n.allocated = 0
	} else if len(c.data) == 0 {
		return
	}
	n.cached = c.applyTo(n.cached)
	n.pending = append(n.pending, c)
}

type file struct {
	fs     *FS
	node   *node
	path   string
	closed bool
}

func (f *file) call(op string, do func() error, failed func()) error {
	return f.fs.call(op, f.path, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return do()
	}, failed)
}

func (f *file) ReadAt(b []byte, off int64) (n int, err error) {
	err = f.call("ReadAt", func() error {
		n = copy(b, f.node.cached[min(off, int64(len(f.node.cached))):])
		return nil
	}, nil)
	if err == nil && n < len(b) {
		err = io.EOF
	}
	return n, err
}

// WriteAt writes what fits on a full disk, and half when the hook fails it.
func (f *file) WriteAt(b []byte, off int64) (n int, err error) {
	write := func(limit int) {
		n = int(max(0, min(int64(limit), f.node.size()+f.fs.free()-off)))
		f.node.change(change{off: off, data: slices.Clone(b[:n])})
	}
	err = f.call("WriteAt", func() error {
		if write(len(b)); n < len(b) {
			return syscall.ENOSPC
		}
		return nil
	}, func() { write(len(b) / 2) })
	return n, err
}

func (f *file) Size() (size int64, err error) {
	err = f.call("Size", func() error {
		size = f.node.size()
		return nil
	}, nil)
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.call("Truncate", func() error {
		f.node.change(change{truncate: true, off: size})
		return nil
	}, nil)
}

func (f *file) Allocate(size int64) error {
	return f.call("Allocate", func() error {
		if size > f.fs.free() {
			return syscall.ENOSPC
		}
		f.node.allocated = size
		return nil
	}, nil)
}

func (f *file) StartSync(_, _ int64) {}

// Sync fails as Linux does: the writes stay readable, but count as clean and
// never reach the disk.
func (f *file) Sync() error {
	n := f.node
	return f.call("FileSync", func() error {
		for _, c := range n.pending {
			n.disk = c.applyTo(n.disk)
		}
		n.pending = nil
		return nil
	}, func() { n.pending = nil })
}

func (f *file) Close() error {
	return f.call("Close", func() error {
		f.closed = true
		return nil
	}, nil)
}
