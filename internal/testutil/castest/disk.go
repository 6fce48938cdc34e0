package castest

import (
	"sync/atomic"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

// Disk is the real disk, with calls by which a test counts or fails a store's
// reads and writes. Either may be nil. If one returns an error, so does the operation.
type Disk struct {
	vfs.OS
	BeforeRead  func(size int) error
	BeforeWrite func() error
}

// Create is that of [vfs.FS].
func (d *Disk) Create(name string) (vfs.File, error) { return d.wrap(d.OS.Create(name)) }

// Open is that of [vfs.FS].
func (d *Disk) Open(name string) (vfs.File, error) { return d.wrap(d.OS.Open(name)) }

func (d *Disk) wrap(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return file{f, d}, nil
}

type file struct {
	vfs.File
	disk *Disk
}

func (f file) ReadAt(b []byte, off int64) (int, error) {
	if f.disk.BeforeRead != nil {
		if err := f.disk.BeforeRead(len(b)); err != nil {
			return 0, err
		}
	}
	return f.File.ReadAt(b, off)
}

func (f file) WriteAt(b []byte, off int64) (int, error) {
	if f.disk.BeforeWrite != nil {
		if err := f.disk.BeforeWrite(); err != nil {
			return 0, err
		}
	}
	return f.File.WriteAt(b, off)
}

// Meter counts reads, and their bytes.
type Meter struct{ Reads, Bytes atomic.Int64 }

// Disk returns a disk whose reads m counts.
func (m *Meter) Disk() *Disk {
	return &Disk{BeforeRead: func(size int) error {
		m.Reads.Add(1)
		m.Bytes.Add(int64(size))
		return nil
	}}
}
