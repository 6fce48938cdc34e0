// Package memfs is an in-memory vfs.FS for tests. It can fail any call, fill up,
// and lose what was not synced. Explore does all that to a scenario, at every
// call in turn.
package memfs

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

// A Hook runs before each call, outside any lock, so it may block. An error
// fails the call. Op is the name of the method, or "FileSync" for File.Sync.
type Hook func(op, path string) error

// FS is a disk together with its page cache.
type FS struct {
	mu       sync.Mutex // guards the rest, and every node
	names    map[string]*node
	durable  map[string]*node // names, as of each directory's last sync
	locks    map[string]bool
	capacity int64
	hook     Hook
}

// New returns an empty filesystem with ample room.
func New() *FS {
	root := &node{dir: true}
	return &FS{
		names:    map[string]*node{"/": root},
		durable:  map[string]*node{"/": root},
		locks:    map[string]bool{},
		capacity: 1 << 40,
	}
}

// SetHook replaces the hook; nil removes it.
func (m *FS) SetHook(hook Hook) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hook = hook
}

// SetFree resizes the disk so that n more bytes fit.
func (m *FS) SetFree(n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity += n - m.free()
}

func (m *FS) free() int64 {
	free := m.capacity
	for _, n := range m.names {
		free -= n.size()
	}
	return free
}

// call runs the hook, and then do or failed under the lock.
func (m *FS) call(op, path string, do func() error, failed func()) error {
	m.mu.Lock()
	hook := m.hook
	m.mu.Unlock()
	var err error
	if hook != nil {
		err = hook(op, path)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		err = do()
	} else if failed != nil {
		failed()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// at is call for a path that must exist.
func (m *FS) at(op, path string, do func(*node)) error {
	return m.call(op, path, func() error {
		n := m.names[filepath.Clean(path)]
		if n == nil {
			return syscall.ENOENT
		}
		do(n)
		return nil
	}, nil)
}

// MkdirAll implements vfs.FS.
func (m *FS) MkdirAll(dir string) error {
	return m.call("MkdirAll", dir, func() error {
		for d := filepath.Clean(dir); m.names[d] == nil; d = filepath.Dir(d) {
			m.names[d] = &node{dir: true}
		}
		return nil
	}, nil)
}

// List implements vfs.FS.
func (m *FS) List(dir string) (names []string, err error) {
	err = m.at("List", dir, func(*node) {
		for _, path := range children(m.names, dir) {
			names = append(names, filepath.Base(path))
		}
	})
	return names, err
}

func children(names map[string]*node, dir string) (paths []string) {
	dir = filepath.Clean(dir)
	for path := range names {
		if path != dir && filepath.Dir(path) == dir {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// SyncDir implements vfs.FS.
func (m *FS) SyncDir(dir string) error {
	return m.at("SyncDir", dir, func(*node) {
		for _, path := range children(m.durable, dir) {
			delete(m.durable, path)
		}
		for _, path := range children(m.names, dir) {
			m.durable[path] = m.names[path]
		}
	})
}

// Create implements vfs.FS.
func (m *FS) Create(name string) (f vfs.File, err error) {
	err = m.call("Create", name, func() error {
		if m.names[filepath.Dir(name)] == nil {
			return syscall.ENOENT
		}
		n := m.names[name]
		if n == nil {
			n = new(node)
			m.names[name] = n
		}
		n.change(change{truncate: true})
		f = &file{fs: m, node: n, path: name}
		return nil
	}, nil)
	return f, err
}

// Open implements vfs.FS.
func (m *FS) Open(name string) (f vfs.File, err error) {
	err = m.at("Open", name, func(n *node) {
		f = &file{fs: m, node: n, path: name}
	})
	return f, err
}

// Rename implements vfs.FS.
func (m *FS) Rename(from, to string) error {
	return m.at("Rename", from, func(n *node) {
		delete(m.names, from)
		m.names[to] = n
	})
}

// Remove implements vfs.FS.
func (m *FS) Remove(name string) error {
	return m.at("Remove", name, func(*node) {
		delete(m.names, name)
	})
}

// Free implements vfs.FS.
func (m *FS) Free(dir string) (free int64, err error) {
	err = m.at("Free", dir, func(*node) {
		free = m.free()
	})
	return free, err
}

// Lock implements vfs.FS.
func (m *FS) Lock(name string) (l io.Closer, err error) {
	err = m.call("Lock", name, func() error {
		if m.locks[name] {
			return vfs.ErrLocked
		}
		m.locks[name], l = true, lock{m, name}
		return nil
	}, nil)
	return l, err
}

type lock struct {
	fs   *FS
	name string
}

func (l lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locks, l.name)
	return nil
}
