package gitobject

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/snapfs-go/snapfs/snapshot"
)

// The kinds of packed object that are told as changes to another.
const (
	offsetDelta = 6
	idDelta     = 7
)

// maxDepth is the longest chain of deltas that git writes.
const maxDepth = 4095

// pack is a pack file with its index, which is of version 2:
//
//	magic and version    8 bytes
//	fan-out              256 x 4: how many ids start with at most that byte
//	ids, sorted          n x 20 or 32
//	checksums            n x 4
//	offsets              n x 4; with the top bit, a place in the next table
//	large offsets        8 each
type pack struct {
	name        string
	index, data *io.SectionReader
	fanOut      []byte
}

const indexMagic = "\xfftOc\x00\x00\x00\x02"

func (r *Reader) listPacks() error {
	if r.listed {
		return nil
	}
	for _, gitDir := range r.dirs {
		dir, err := r.trees.Find(gitDir, "objects/pack")
		if err != nil {
			return err
		}
		entries, err := r.trees.List(dir)
		if err != nil {
			return err
		}
		for _, index := range entries {
			name, ok := strings.CutSuffix(index.Name, ".idx")
			if !ok || index.Type != snapshot.TypeFile || slices.ContainsFunc(r.packs, func(p *pack) bool { return p.name == name }) {
				continue
			}
			data, err := r.trees.Lookup(dir, name+".pack")
			if err != nil {
				return err
			}
			if data.Type == snapshot.TypeFile {
				r.packs = append(r.packs, &pack{name: name, index: r.trees.Open(index), data: r.trees.Open(data)})
			}
		}
	}
	r.listed = true
	return nil
}

func (p *pack) indexBytes(offset, size int64) ([]byte, error) {
	if size < 0 || offset+size > p.index.Size() {
		return nil, errMalformed
	}
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(p.index, offset, size), data)
	return data, err
}

// below counts the ids whose first byte is less than first.
func (p *pack) below(first int) int64 {
	if first == 0 {
		return 0
	}
	return int64(binary.BigEndian.Uint32(p.fanOut[4*(first-1):]))
}

// find returns the offset of an object, or zero if the pack lacks it.
func (p *pack) find(id string) (int64, error) {
	const idsAt = int64(len(indexMagic) + 256*4)
	if p.fanOut == nil {
		head, err := p.indexBytes(0, idsAt)
		if err != nil {
			return 0, err
		}
		if !bytes.HasPrefix(head, []byte(indexMagic)) {
			return 0, errMalformed
		}
		p.fanOut = head[len(indexMagic):]
	}
	want, err := hex.DecodeString(id)
	if err != nil {
		return 0, err
	}
	size, total := int64(len(want)), p.below(256)
	first, end := p.below(int(want[0])), p.below(int(want[0])+1)
	ids, err := p.indexBytes(idsAt+first*size, (end-first)*size)
	if err != nil {
		return 0, err
	}
	i, found := sort.Find(int(end-first), func(i int) int { return bytes.Compare(want, ids[i*len(want):][:size]) })
	if !found {
		return 0, nil
	}
	offsetsAt := idsAt + total*(size+4)
	small, err := p.indexBytes(offsetsAt+(first+int64(i))*4, 4)
	if err != nil {
		return 0, err
	}
	const topBit = 1 << 31
	offset := int64(binary.BigEndian.Uint32(small))
	if offset < topBit {
		return offset, nil
	}
	large, err := p.indexBytes(offsetsAt+total*4+(offset-topBit)*8, 8)
	if err != nil {
		return 0, err
	}
	return int64(binary.BigEndian.Uint64(large)), nil
}

// unpack returns the content of the object at an offset of p.
func (r *Reader) unpack(p *pack, offset int64, idSize, depth int) ([]byte, error) {
	if depth > maxDepth || offset <= 0 || offset >= p.data.Size() {
		return nil, errMalformed
	}
	in := bufio.NewReaderSize(io.NewSectionReader(p.data, offset, p.data.Size()-offset), 512)
	// The first byte holds the kind. The size, which is not needed, goes on while top bits are set.
	b, err := in.ReadByte()
	kind := b >> 4 & 7
	for err == nil && b >= 0x80 {
		b, err = in.ReadByte()
	}
	if err != nil {
		return nil, err
	}
	var base []byte
	switch kind {
	case offsetDelta:
		var distance int64
		if distance, err = readDistance(in); err == nil {
			base, err = r.unpack(p, offset-distance, idSize, depth+1)
		}
	case idDelta:
		id := make([]byte, idSize)
		if _, err = io.ReadFull(in, id); err == nil {
			base, err = r.read(hex.EncodeToString(id), depth+1)
		}
	default:
		return r.inflated(in)
	}
	if err != nil {
		return nil, err
	}
	delta, err := r.inflated(in)
	if err != nil {
		return nil, err
	}
	return applyDelta(base, delta)
}

// readDistance reads how far before a delta its base lies.
func readDistance(in io.ByteReader) (int64, error) {
	distance := int64(-1)
	for {
		b, err := in.ReadByte()
		distance = (distance+1)<<7 | int64(b&0x7f)
		if err != nil || b < 0x80 {
			return distance, err
		}
	}
}

// applyDelta follows a delta: two sizes, then orders to insert bytes or to copy them from base.
func applyDelta(base, delta []byte) (out []byte, err error) {
	in := bytes.NewBuffer(delta)
	for range 2 {
		if _, err := binary.ReadUvarint(in); err != nil {
			return nil, errMalformed
		}
	}
	for in.Len() > 0 {
		order := in.Next(1)[0]
		if order < 0x80 {
			out = append(out, in.Next(int(order))...)
			continue
		}
		// Each of the order's bits says that a byte follows: four of the offset, then three of the size.
		var fields [8]byte
		for bit := range 7 {
			if order>>bit&1 == 1 {
				copy(fields[bit:], in.Next(1))
			}
		}
		offset, size := int64(binary.LittleEndian.Uint32(fields[:])), int64(binary.LittleEndian.Uint32(fields[4:]))
		if size == 0 {
			size = 1 << 16
		}
		if offset+size > int64(len(base)) || len(out) > maxObject {
			return nil, errMalformed
		}
		out = append(out, base[offset:offset+size]...)
	}
	return out, nil
}
