package cas

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
)

// An index file lists the objects of a sealed pack, sorted by hash. Integers
// are little-endian.
//
//	+------------+-------------+-----------+-----------+
//	| length (4) | objects ... | links ... | check (4) |
//	+------------+-------------+-----------+-----------+
//
//	object: hash (32), offset (4), size (4)
//	link:   base (32), offset (4), zero (4)
//
// Length is how much of the pack counts; what follows it was set aside. Offset
// and size are those of the whole record. Each delta has a link too, and those
// are sorted by offset. Check is the CRC-32C of all before it, begun from the
// pack's salt.
const entrySize = 40

type span struct{ off, size uint32 }

func (s span) end() int64 { return int64(s.off) + int64(s.size) }

type entry struct {
	hash Hash
	span
}

// An index is immutable.
type index struct {
	length  int64
	entries []entry
	links   []link
	// The first bytes of a hash choose its bucket, which holds about four entries.
	// filter has a word for each bucket, in which each of those sets up to four bits.
	// Most lookups miss in most packs, and it spares them the search.
	filter []uint64
	// starts has the number of each bucket's first entry, and then the count of all.
	starts []uint32
}

// newIndex indexes those of objects that lie within length.
func newIndex(length int64, objects map[Hash]span, links []link) *index {
	entries := make([]entry, 0, len(objects))
	for h, at := range objects {
		if at.end() <= length {
			entries = append(entries, entry{h, at})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	return sortedIndex(length, entries, links)
}

func sortedIndex(length int64, entries []entry, links []link) *index {
	within := sort.Search(len(links), func(i int) bool { return int64(links[i].off) >= length })
	buckets := len(entries)/4 + 1
	x := &index{length, entries, links[:within:within], make([]uint64, buckets), make([]uint32, buckets+1)}
	for i := range entries {
		bucket, bits := x.bucketOf(&entries[i].hash)
		x.filter[bucket] |= bits
		x.starts[bucket+1]++
	}
	for bucket := range buckets {
		x.starts[bucket+1] += x.starts[bucket]
	}
	return x
}

// cut returns the index of the pack's first length bytes.
func (x *index) cut(length int64) *index {
	entries := slices.DeleteFunc(slices.Clone(x.entries), func(e entry) bool { return e.end() > length })
	return sortedIndex(length, entries, x.links)
}

// bucketOf keeps the order of hashes, so the entries of a bucket lie side by side.
func (x *index) bucketOf(h *Hash) (bucket, bits uint64) {
	bucket = uint64(binary.BigEndian.Uint32(h[:])) * uint64(len(x.filter)) >> 32
	return bucket, 1<<(h[4]%64) | 1<<(h[5]%64) | 1<<(h[6]%64) | 1<<(h[7]%64)
}

// position returns the number of the entry for h.
func (x *index) position(h *Hash) (int, bool) {
	bucket, bits := x.bucketOf(h)
	if x.filter[bucket]&bits != bits {
		return 0, false
	}
	start := int(x.starts[bucket])
	entries := x.entries[start:x.starts[bucket+1]]
	i, ok := sort.Find(len(entries), func(i int) int { return bytes.Compare(h[:], entries[i].hash[:]) })
	return start + i, ok
}

func (x *index) find(h *Hash) (span, bool) {
	i, ok := x.position(h)
	if !ok {
		return span{}, false
	}
	return x.entries[i].span, true
}

func (x *index) fileSize() int64 { return 8 + entrySize*int64(len(x.entries)+len(x.links)) }

func (e entry) appendTo(b []byte) []byte {
	b = append(b, e.hash[:]...)
	b = binary.LittleEndian.AppendUint32(b, e.off)
	return binary.LittleEndian.AppendUint32(b, e.size)
}

func decodeEntry(b []byte) entry {
	return entry{Hash(b), span{binary.LittleEndian.Uint32(b[32:]), binary.LittleEndian.Uint32(b[36:])}}
}

func (x *index) encode(salt uint32) []byte {
	b := binary.LittleEndian.AppendUint32(make([]byte, 0, x.fileSize()), uint32(x.length))
	for _, e := range x.entries {
		b = e.appendTo(b)
	}
	for _, l := range x.links {
		b = entry{l.base, span{off: l.off}}.appendTo(b)
	}
	return binary.LittleEndian.AppendUint32(b, checksum(salt, b))
}

func decodeIndex(b []byte, salt uint32) (*index, error) {
	end := len(b) - 4
	if len(b)%entrySize != 8 || binary.LittleEndian.Uint32(b[end:]) != checksum(salt, b[:end]) {
		return nil, damaged("the index fails its checksum")
	}
	length := int64(binary.LittleEndian.Uint32(b))
	at := func(i int) entry { return decodeEntry(b[4+i*entrySize:]) }
	count := len(b) / entrySize
	objects := sort.Search(count, func(i int) bool { return at(i).size == 0 })
	links := make([]link, count-objects)
	for i := range links {
		e := at(objects + i)
		if e.size != 0 || e.end() >= length || i > 0 && e.off <= links[i-1].off {
			return nil, damaged("link %d of the index is impossible", i)
		}
		links[i] = link{e.off, e.hash}
	}
	entries := make([]entry, objects)
	for i := range entries {
		e := at(i)
		sorted := i == 0 || bytes.Compare(entries[i-1].hash[:], e.hash[:]) < 0
		if !sorted || e.size < headerSize || e.size > headerSize+MaxObject || e.end() > length {
			return nil, damaged("entry %d of the index is impossible", i)
		}
		entries[i] = e
	}
	return sortedIndex(length, entries, links), nil
}
