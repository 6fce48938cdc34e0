// Package vfs is the seam that all of the store's I/O passes, so that tests can
// fail any call and lose unsynced writes. OS is the real thing; package memfs
// is the one that fails.
package vfs

import (
	"errors"
	"io"
)

// ErrLocked means that another holder has the lock.
var ErrLocked = errors.New("locked by another process")

// FS is a filesystem, safe for concurrent use. A change to a directory's names
// is durable only after SyncDir. All that it makes is private to the user.
type FS interface {
	// MkdirAll makes dir and its parents, and makes dir private if it exists.
	MkdirAll(dir string) error
	// List returns the names in dir, sorted.
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	// Create opens an empty file, truncating one that exists.
	Create(name string) (File, error)
	// Open opens an existing file to read and write.
	Open(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	// Lock takes an exclusive lock without waiting, or returns ErrLocked. The
	// lock ends with Close or with the process, and no child inherits it.
	Lock(name string) (io.Closer, error)
	// Free returns how many more bytes fit on the disk that holds dir.
	Free(dir string) (int64, error)
}

// File is an open file, safe for concurrent use. Its content and size are
// durable only after Sync. Once Sync has failed, earlier writes may stay
// readable and yet never reach the disk, whatever a later Sync returns.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Allocate lengthens a file to size bytes that occupy the disk, without writing
	// them. It fails with [errors.ErrUnsupported] where that cannot be done.
	Allocate(size int64) error
	// StartSync is a hint to begin writing a range out. It promises nothing.
	StartSync(off, n int64)
	Sync() error
}
