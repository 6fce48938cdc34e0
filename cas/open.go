package cas

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

const (
	defaultPackSize = 64 << 20
	maxPackSize     = 1 << 30
	maxPackFile     = 1<<32 - 1 // offsets have 32 bits
)

// Options adjusts a store. The zero value is right for ordinary use.
type Options struct {
	// FS is the filesystem; nil means the real one.
	FS vfs.FS
	// PackSize is the size at which a pack is sealed; zero means 64 MiB.
	PackSize int64
}

// Open opens the store in dir, making it if need be, and takes its lock. It
// works on a full disk, and on a damaged store so that it can be repaired.
func Open(dir string, opts Options) (*Store, error) {
	s := &Store{
		dir:      dir,
		fs:       opts.FS,
		packSize: cmp.Or(opts.PackSize, defaultPackSize),
		pins:     pins{running: map[uint64]int{}},
		refs:     map[string]Hash{},
		bad:      map[place]bool{},
	}
	if s.fs == nil {
		s.fs = vfs.OS{}
	}
	s.reserve.fs, s.reserve.path = s.fs, s.path(reserveFile)
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("open store %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open() (err error) {
	if s.packSize < 0 || s.packSize > maxPackSize {
		return fmt.Errorf("pack size %d is not between 1 and %d", s.packSize, maxPackSize)
	}
	// Look first, so that a directory that is not ours is left as it was.
	if _, err := s.recognise(); err != nil {
		return err
	}
	if err := s.fs.MkdirAll(s.dir); err != nil {
		return err
	}
	if s.lock, err = s.fs.Lock(s.path(lockFile)); err != nil {
		return err
	}
	if err = s.prepare(); err == nil {
		err = s.load()
	}
	if err != nil {
		_ = s.release()
		return err
	}
	s.reserve.take()
	return nil
}

// recognise reports whether the directory is a store already, and refuses one
// that cannot become one.
func (s *Store) recognise() (exists bool, err error) {
	names, err := s.fs.List(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if slices.Contains(names, formatFile) {
		return true, s.readFormat()
	}
	for _, name := range names {
		expected := name == lockFile || name == formatFile+tempExt || name == "lost+found"
		if !expected && !strings.HasPrefix(name, "daemon.") {
			return false, fmt.Errorf("%w: it holds %q but no format file; choose an empty directory", errFormat, name)
		}
	}
	return false, nil
}

// prepare makes what a new store lacks.
func (s *Store) prepare() error {
	exists, err := s.recognise()
	if err != nil {
		return err
	}
	if !exists {
		if err := s.syncParents(); err != nil {
			return err
		}
		if err := s.writeFormat(); err != nil {
			return err
		}
	}
	if err := s.fs.MkdirAll(s.path(packsDir)); err != nil {
		return err
	}
	// The last owner may have died between a rename and its sync.
	return errors.Join(s.fs.SyncDir(s.dir), s.fs.SyncDir(s.path(packsDir)))
}

// syncParents makes the way to a new store durable. Any directory on it may be
// new, except those that we may not read or whose filesystem cannot sync.
func (s *Store) syncParents() error {
	for dir := s.dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		err := s.fs.SyncDir(filepath.Dir(dir))
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}
