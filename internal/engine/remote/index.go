package remote

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"

	"github.com/snapfs-go/snapfs/cas"
)

// A pack is its objects one after another, with nothing between. Each is one
// zstd frame, or its plain bytes where that is no longer. An index describes
// whole packs; its numbers are big-endian:
//
//	index:  "SFRI" pack... checksum:32       blake3 of all before it
//	pack:   id:16 count:4 object...
//	object: hash:32 kind:1 stored:4 plain:4  kind 0 is a block, 1 is structure
const (
	indexMagic  = "SFRI"
	packHeader  = idSize + 4
	objectEntry = len(cas.Hash{}) + 9

	idSize = 16
	// These bound what one request may make a reader hold in memory.
	maxPack  = 64 << 20
	maxIndex = 128 << 20

	packFolder  = "packs"
	indexFolder = "index"
)

// id names a pack or an index.
type id [idSize]byte

func newID() (i id) {
	_, _ = rand.Read(i[:]) // it never fails
	return i
}

func (i id) String() string { return hex.EncodeToString(i[:]) }

func parseID(name string) (i id, ok bool) {
	raw, err := hex.DecodeString(name)
	copy(i[:], raw)
	return i, err == nil && i.String() == name
}

func packKey(i id) string  { return packFolder + "/" + i.String() }
func indexKey(i id) string { return indexFolder + "/" + i.String() }

// object is one object's place in a pack.
type object struct {
	hash                  cas.Hash
	offset, stored, plain uint32
	// structure marks all but file content: what must be read to find other objects.
	structure bool
}

func (o object) end() int64 { return int64(o.offset) + int64(o.stored) }

type pack struct {
	id      id
	objects []object
}

func (p *pack) size() int64 { return p.objects[len(p.objects)-1].end() }

func encodeIndex(packs []*pack) []byte {
	buf := []byte(indexMagic)
	for _, p := range packs {
		buf = binary.BigEndian.AppendUint32(append(buf, p.id[:]...), uint32(len(p.objects)))
		for _, o := range p.objects {
			var kind byte
			if o.structure {
				kind = 1
			}
			buf = append(append(buf, o.hash[:]...), kind)
			buf = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(buf, o.stored), o.plain)
		}
	}
	sum := cas.Sum(buf)
	return append(buf, sum[:]...)
}

func decodeIndex(data []byte) ([]*pack, bool) {
	end := len(data) - len(cas.Hash{})
	if end < len(indexMagic) || !bytes.HasPrefix(data, []byte(indexMagic)) || cas.Sum(data[:end]) != cas.Hash(data[end:]) {
		return nil, false
	}
	var packs []*pack
	for data = data[len(indexMagic):end]; len(data) >= packHeader; {
		p, count := &pack{id: id(data)}, int64(binary.BigEndian.Uint32(data[idSize:]))
		if data = data[packHeader:]; count == 0 || count > int64(len(data)/objectEntry) {
			return nil, false
		}
		p.objects = make([]object, count)
		var offset uint32
		for i := range p.objects {
			rest := data[len(cas.Hash{}):]
			o := object{cas.Hash(data), offset, binary.BigEndian.Uint32(rest[1:]), binary.BigEndian.Uint32(rest[5:]), rest[0] == 1}
			if rest[0] > 1 || o.stored == 0 || o.stored > o.plain || o.plain > cas.MaxObject || o.end() > maxPack {
				return nil, false
			}
			p.objects[i], offset, data = o, offset+o.stored, data[objectEntry:]
		}
		packs = append(packs, p)
	}
	return packs, len(data) == 0
}
