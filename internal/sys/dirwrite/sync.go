package dirwrite

import (
	"os"
	"sync"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// fewSyncs is how many files are synced one by one. Syncing a whole filesystem
// is quicker for more, but waits for every other program's writes too.
const fewSyncs = 64

// syncer makes files durable. A nil one does nothing.
type syncer struct {
	ops ops

	mu    sync.Mutex // guards all below
	count int
	// whole holds a directory on each device that will be synced as a whole.
	whole map[uint64]dirfd.FD
}

// add makes fd, which is dir or lies in it, durable by the time wait returns.
func (s *syncer) add(dir, fd dirfd.FD, path string) error {
	if s == nil || s.later(dir) {
		return nil
	}
	err := s.ops.do("sync", path, func() error { return syncFile(fd) })
	if fd == dir && unsupported(err) {
		return nil // some filesystems have no need to sync directories
	}
	return err
}

func (s *syncer) later(dir dirfd.FD) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.count++; s.count <= fewSyncs || !canSyncFS {
		return false
	}
	st, err := dir.Stat()
	dev := dirfd.Device(&st)
	if _, known := s.whole[dev]; known || err != nil {
		return err == nil
	}
	if !dir.Local() {
		return false // syncfs does not wait for FUSE
	}
	fd, err := dir.OpenDir(".")
	if err != nil {
		return false
	}
	if s.whole == nil {
		s.whole = map[uint64]dirfd.FD{}
	}
	s.whole[dev] = fd
	return true
}

// wait syncs the filesystems that add left for later, and resets the syncer. If err is
// not nil, it syncs nothing and returns err.
func (s *syncer) wait(err error) error {
	if s == nil {
		return err
	}
	for _, fd := range s.whole {
		if err == nil {
			err = s.ops.do("sync filesystem", "", func() error { return syncFS(fd) })
		}
		fd.Close()
	}
	s.whole, s.count = nil, 0
	return err
}

// SyncFilesystem makes durable what another program has written under dir.
func SyncFilesystem(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return os.NewSyscallError("syncfs", syncFS(dirfd.FD(f.Fd())))
}
