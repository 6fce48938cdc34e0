package cas

import (
	"encoding/binary"
	"hash/crc32"
)

// A pack is a sequence of records. Integers are little-endian.
//
//	0        4      5        9       13         17     49
//	+--------+------+--------+-------+----------+------+------+
//	| check  | kind | length | value | body CRC | hash | body |
//	+--------+------+--------+-------+----------+------+------+
//
//	kind      value          hash        body
//	1 raw     plain length   its name    the plain bytes
//	2 zstd    plain length   its name    one zstd frame
//	3 set     0              the target  the ref's name
//	4 delete  0              zero        the ref's name
//	5 marker  synced offset  zero        none
//	6 doubt   0              zero        none
//	7 follows its length     zero        the name of the pack sealed for this one
//	8 dense   plain length   its name    one zstd frame, compressed thoroughly
//	9 delta   plain length   its name    its base's name, then one zstd frame
//	                                     whose dictionary is that base
//
// Only the collector writes kinds 8 and 9, and only in format 2.
//
// Length is that of the body. Check is the CRC-32C of bytes 4 to 49, begun from
// the pack's salt XOR the record's offset. So a record is valid in one place
// only, and a search for the next one after damage is not misled by a user's
// file that holds a pack.
//
// A marker says that all before its offset was synced. A bad stretch before
// such an offset is damage; any other begins a torn tail.
const headerSize = 49

// MaxObject is the size of the largest object.
const MaxObject = 16 << 20

type kind byte

const (
	kindRaw kind = iota + 1
	kindZstd
	kindSet
	kindDelete
	kindMarker
	kindDoubt
	kindFollows
	kindDense
	kindDelta
)

func (k kind) isObject() bool {
	return k == kindRaw || k == kindZstd || k == kindDense || k == kindDelta
}

type header struct {
	kind    kind
	length  uint32
	value   uint32
	bodyCRC uint32
	hash    Hash
}

func (h header) total() int64 { return headerSize + int64(h.length) }

type record struct {
	header
	body []byte
}

func newRecord(k kind, value uint32, h Hash, body []byte) record {
	return record{header{k, uint32(len(body)), value, checksum(0, body), h}, body}
}

func (r record) intact() bool { return checksum(0, r.body) == r.bodyCRC }

// base names the object that a delta is the difference from.
func (r record) base() (Hash, bool) {
	if r.kind != kindDelta || len(r.body) < len(Hash{}) {
		return Hash{}, false
	}
	return Hash(r.body), true
}

func checksum(seed uint32, b []byte) uint32 {
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), b)
}

// appendTo encodes r for its place in a pack.
func (r record) appendTo(b []byte, salt uint32, off int64) []byte {
	start := len(b)
	b = append(b, 0, 0, 0, 0, byte(r.kind))
	b = binary.LittleEndian.AppendUint32(b, r.length)
	b = binary.LittleEndian.AppendUint32(b, r.value)
	b = binary.LittleEndian.AppendUint32(b, r.bodyCRC)
	b = append(b, r.hash[:]...)
	binary.LittleEndian.PutUint32(b[start:], checksum(salt^uint32(off), b[start+4:]))
	return append(b, r.body...)
}

// decodeHeader decodes the header at the start of b, if it is valid there.
func decodeHeader(b []byte, salt uint32, off int64) (header, bool) {
	if len(b) < headerSize || kind(b[4]) < kindRaw || kind(b[4]) > kindDelta {
		return header{}, false
	}
	h := headerFields(b)
	return h, h.length <= MaxObject && binary.LittleEndian.Uint32(b) == checksum(salt^uint32(off), b[4:headerSize])
}

func headerFields(b []byte) header {
	return header{
		kind:    kind(b[4]),
		length:  binary.LittleEndian.Uint32(b[5:]),
		value:   binary.LittleEndian.Uint32(b[9:]),
		bodyCRC: binary.LittleEndian.Uint32(b[13:]),
		hash:    Hash(b[17:headerSize]),
	}
}

// eachRecord visits records that are known to be whole, such as the tail's.
func eachRecord(b []byte, visit func(record)) {
	for len(b) > 0 {
		h := headerFields(b)
		visit(record{h, b[headerSize:h.total()]})
		b = b[h.total():]
	}
}
