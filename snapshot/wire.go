package snapshot

import (
	"encoding/binary"
	"math"

	"github.com/snapfs-go/snapfs/cas"
)

const hashSize = len(cas.Hash{})

func appendText(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

func appendTime(buf []byte, t Time) []byte {
	return binary.AppendUvarint(binary.AppendVarint(buf, t.Sec), uint64(t.Nsec))
}

// decoder reads fields off the front of data. After the first fault it is bad
// and yields zeros, so callers check once, at the end. It works on a string so
// that all names of a directory share one allocation.
type decoder struct {
	data string
	bad  bool
}

func (d *decoder) more() bool { return d.data != "" }

func (d *decoder) fail() { d.data, d.bad = "", true }

func (d *decoder) take(n uint64) string {
	if n > uint64(len(d.data)) {
		d.fail()
		return ""
	}
	s := d.data[:n]
	d.data = d.data[n:]
	return s
}

// upTo reads an unsigned varint that may not exceed limit.
func (d *decoder) upTo(limit uint64) uint64 {
	// Uvarint only reads the bytes, so the compiler does not copy them.
	v, n := binary.Uvarint([]byte(d.data[:min(len(d.data), binary.MaxVarintLen64)]))
	if n <= 0 || v > limit {
		d.fail()
		return 0
	}
	d.data = d.data[n:]
	return v
}

func (d *decoder) uint64() uint64 { return d.upTo(math.MaxUint64) }

func (d *decoder) uint32() uint32 { return uint32(d.upTo(math.MaxUint32)) }

func (d *decoder) text() string { return d.take(d.uint64()) }

func (d *decoder) time() Time {
	zigzag := d.uint64()
	return Time{int64(zigzag>>1) ^ -int64(zigzag&1), uint32(d.upTo(999_999_999))}
}

func (d *decoder) hash() (h cas.Hash) {
	copy(h[:], d.take(uint64(hashSize)))
	return h
}
