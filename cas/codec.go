package cas

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// minCompress is the size below which a zstd frame hardly ever pays for itself.
const minCompress = 64

// A codec is one goroutine's scratch space. Its parts are made on first use.
type codec struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder
	buf     []byte
}

// codecs is a pool, so that an idle store gives their memory back.
var codecs = sync.Pool{New: func() any { return new(codec) }}

// scratch returns n bytes that are valid until the codec's next use.
func (c *codec) scratch(n int) []byte {
	c.buf = slices.Grow(c.buf[:0], n)
	return c.buf[:n]
}

// encode returns the smaller record for data, valid until the codec's next use.
func (c *codec) encode(h Hash, data []byte, compress bool) record {
	if compress && len(data) >= minCompress && !looksRandom(data) {
		if c.encoder == nil {
			// Only a bad option is an error, and these are constant.
			c.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
				zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
				zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true))
		}
		c.buf = c.encoder.EncodeAll(data, c.buf[:0])
		if len(c.buf) < len(data) {
			return newRecord(kindZstd, uint32(len(data)), h, c.buf)
		}
	}
	return newRecord(kindRaw, uint32(len(data)), h, data)
}

// decode appends an object's plain bytes to dst, if they match its name.
func (c *codec) decode(dst []byte, r record) ([]byte, bool) {
	out, ok := c.expand(dst, r)
	return out, ok && Sum(out[len(dst):]) == r.hash
}

// expand appends the plain bytes of an object that is no delta to dst.
func (c *codec) expand(dst []byte, r record) ([]byte, bool) {
	switch r.kind {
	case kindRaw:
		return append(dst, r.body...), len(r.body) == int(r.value)
	case kindZstd, kindDense:
		if c.decoder == nil {
			c.decoder = newDecoder()
		}
		return appendFrame(c.decoder, dst, r.body, r.value)
	}
	return nil, false
}

func newDecoder() *zstd.Decoder {
	// Only a bad option is an error, and these are constant.
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxMemory(MaxObject))
	return d
}

// appendFrame appends the content of a zstd frame to dst, if it has that size.
func appendFrame(d *zstd.Decoder, dst, frame []byte, size uint32) ([]byte, bool) {
	if size > MaxObject {
		return nil, false
	}
	// The decoder takes a quicker path if it may write a little past the end.
	const slack = 16
	dst = slices.Grow(dst, int(size)+slack)
	plain, err := d.DecodeAll(frame, dst[len(dst):])
	if err != nil || len(plain) != int(size) {
		return nil, false
	}
	return append(dst, plain...), true
}
