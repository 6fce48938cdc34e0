package cas

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

const (
	formatFile  = "format"
	lockFile    = "lock"
	reserveFile = "reserve"
	packsDir    = "packs"

	packExt  = ".pack"
	indexExt = ".idx"
	tempExt  = ".tmp"
)

// A packID is a pack's place in the log, and the salt of its checksums. The
// salt is in the file's name, where no damage to its content can reach it.
type packID struct {
	seq  uint64
	salt uint32
}

func (id packID) String() string { return fmt.Sprintf("%012x-%08x", id.seq, id.salt) }

func parsePackName(name string) (id packID, ext string, ok bool) {
	_, err := fmt.Sscanf(name, "%12x-%8x%s", &id.seq, &id.salt, &ext)
	return id, ext, err == nil && id.String()+ext == name
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Store) packPath(id packID, ext string) string {
	return filepath.Join(s.dir, packsDir, id.String()+ext)
}

// publish makes a file appear whole and durable, or not at all. After an error
// it may have appeared.
func (s *Store) publish(path string, data []byte) error {
	temp := path + tempExt
	f, err := s.fs.Create(temp)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, 0); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = s.fs.Rename(temp, path)
	}
	if err != nil {
		_ = s.fs.Remove(temp) // or else the next Open does
		return err
	}
	return s.fs.SyncDir(filepath.Dir(path))
}

// unpublish durably removes a file, if it exists.
func (s *Store) unpublish(path string) error {
	if err := s.fs.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.fs.SyncDir(filepath.Dir(path))
}

// readFile returns a file's content, or as much as limit allows.
func readFile(fsys vfs.FS, path string, limit int64) ([]byte, error) {
	f, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	b := make([]byte, min(size, limit))
	_, err = f.ReadAt(b, 0)
	return b, err
}

// A listing is the content of the packs directory, oldest first.
type listing struct {
	packs   []packID
	orphans []packID // indexes whose pack is missing
	temps   []string // paths
	indexed map[packID]bool
	lastSeq uint64
}

func (s *Store) listPacks() (listing, error) {
	names, err := s.fs.List(s.path(packsDir))
	l := listing{indexed: map[packID]bool{}}
	for i, name := range names {
		id, ext, ok := parsePackName(name)
		switch {
		case !ok:
			continue
		case ext == packExt:
			l.packs = append(l.packs, id)
		case ext == indexExt:
			l.indexed[id] = true
			if !slices.Contains(names[i:], id.String()+packExt) {
				l.orphans = append(l.orphans, id)
			}
		case filepath.Ext(ext) == tempExt:
			l.temps = append(l.temps, s.packPath(id, ext))
			continue
		}
		l.lastSeq = max(l.lastSeq, id.seq)
	}
	return l, err
}
