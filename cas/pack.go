package cas

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

// maxIndexFile is far above any real index. It bounds what damage can allocate.
const maxIndexFile = 256 << 20

// A pack is one file of the log. Store.mu guards all but id and file.
type pack struct {
	id   packID
	file vfs.File

	index     *index // nil until the pack is sealed
	size      int64  // of the file, once sealed
	condemned bool   // being swept: its garbage must not come back to life
	links     []link // of its deltas, until the index has them
}

// A link says that the record at an offset is a delta, and names its base.
type link struct {
	off  uint32
	base Hash
}

// noteBase is told of each object that is appended to p.
func (p *pack) noteBase(r record, off int64) {
	if base, ok := r.base(); ok {
		p.links = append(p.links, link{uint32(off), base})
	}
}

// openLinks returns the links of the open pack. A new store has no such pack.
func (p *pack) openLinks() []link {
	if p == nil {
		return nil
	}
	return p.links
}

// A place is where one copy of an object lies.
type place struct {
	pack *pack
	span
}

// base names the base of the copy, if that is a delta. The caller holds mu.
func (at place) base() (Hash, bool) {
	if x := at.pack.index; x != nil {
		return findBase(x.links, at.off)
	}
	return findBase(at.pack.links, at.off)
}

func findBase(links []link, off uint32) (Hash, bool) {
	i, ok := slices.BinarySearchFunc(links, off, func(l link, off uint32) int { return cmp.Compare(l.off, off) })
	if !ok {
		return Hash{}, false
	}
	return links[i].base, true
}

func (s *Store) readIndex(id packID) (*index, error) {
	b, err := readFile(s.fs, s.packPath(id, indexExt), maxIndexFile)
	if err != nil {
		return nil, err
	}
	return decodeIndex(b, id.salt)
}

func (s *Store) writeIndex(id packID, x *index) error {
	return s.publish(s.packPath(id, indexExt), x.encode(id.salt))
}

// readRecord returns the checksummed record of h. It lives in the codec.
func (s *Store) readRecord(c *codec, h Hash, at place) (record, error) {
	b := c.scratch(int(at.size))
	if !s.readTail(b, at) {
		_, err := at.pack.file.ReadAt(b, int64(at.off))
		if errors.Is(err, io.EOF) {
			return record{}, damaged("pack %v is cut short", at.pack.id)
		}
		if err != nil {
			return record{}, err
		}
	}
	hdr, ok := decodeHeader(b, at.pack.id.salt, int64(at.off))
	r := record{hdr, b[headerSize:]}
	if !ok || r.hash != h || r.total() != int64(at.size) || !r.intact() {
		return record{}, damaged("the record at %d in pack %v fails its checksum", at.off, at.pack.id)
	}
	return r, nil
}

func (s *Store) readTail(b []byte, at place) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if at.pack != s.log.pack || int64(at.off) < s.log.synced {
		return false
	}
	copy(b, s.log.tail[int64(at.off)-s.log.synced:])
	return true
}
