package cas

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxDeltaObject bounds a delta's plain bytes and its base, so that both fit in
// the encoder's window.
const maxDeltaObject = 256 << 10

// A denseEncoder makes the collector's records, which take more time and less room
// than those of Put. They replace good copies, so it decodes each again, and gives
// up one that comes out differently. A record is valid until the next of its kind.
type denseEncoder struct {
	reader        *reader
	whole, differ *zstd.Encoder
	wholeBody     []byte
	deltaBody     bytes.Buffer
	decoded       []byte
}

// denseEncoders is a pool, since their tables take megabytes.
var denseEncoders = sync.Pool{New: func() any { return &denseEncoder{reader: new(reader)} }}

func newEncoder(level zstd.EncoderLevel) *zstd.Encoder {
	// Only a bad option is an error, and these are constant.
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(2*maxDeltaObject), zstd.WithLowerEncoderMem(true))
	return e
}

// dense returns the smallest record that holds all of data.
func (e *denseEncoder) dense(h Hash, data []byte) record {
	if len(data) >= minCompress && !looksRandom(data) {
		if e.whole == nil {
			e.whole = newEncoder(zstd.SpeedBetterCompression)
		}
		e.wholeBody = e.whole.EncodeAll(data, e.wholeBody[:0])
		r := newRecord(kindDense, uint32(len(data)), h, e.wholeBody)
		var ok bool
		e.decoded, ok = e.reader.codec.expand(e.decoded[:0], r)
		if ok && len(r.body) < len(data) && bytes.Equal(e.decoded, data) {
			return r
		}
	}
	return newRecord(kindRaw, uint32(len(data)), h, data)
}

// delta returns a record that holds how data differs from a base.
func (e *denseEncoder) delta(h Hash, data []byte, base Hash, baseData []byte) (r record, ok bool) {
	if min(len(data), len(baseData)) < minCompress || max(len(data), len(baseData)) > maxDeltaObject {
		return record{}, false
	}
	if e.differ == nil {
		// A higher level saves a hundredth more, and takes far longer to learn each base.
		e.differ = newEncoder(zstd.SpeedDefault)
	}
	e.deltaBody.Reset()
	e.deltaBody.Write(base[:])
	if e.differ.ResetWithOptions(&e.deltaBody, zstd.WithEncoderDictRaw(0, baseData)) != nil {
		return record{}, false
	}
	if _, err := e.differ.Write(data); err != nil || e.differ.Close() != nil {
		return record{}, false
	}
	r = newRecord(kindDelta, uint32(len(data)), h, e.deltaBody.Bytes())
	e.decoded, ok = e.reader.patch(e.decoded[:0], r, baseData)
	return r, ok && bytes.Equal(e.decoded, data)
}
