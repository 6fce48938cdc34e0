package remote

import (
	"context"
	"errors"

	"github.com/klauspost/compress/zstd"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
)

// builder fills one pack.
type builder struct {
	objects []object
	data    []byte
}

// add appends an object as it is stored.
func (b *builder) add(o object, stored []byte) {
	o.offset, o.stored = uint32(len(b.data)), uint32(len(stored))
	b.objects, b.data = append(b.objects, o), append(b.data, stored...)
}

// upload writes a pack and then its index.
func (r *Remote) upload(ctx context.Context, b builder) (*index, error) {
	p := &pack{newID(), b.objects}
	if err := r.blobs.Put(ctx, packKey(p.id), b.data); err != nil {
		return nil, err
	}
	return r.writeIndex(ctx, []*pack{p})
}

// packer compresses objects.
type packer struct {
	encoder *zstd.Encoder
	buf     []byte
}

// pack returns the stored form of an object, valid until the next call.
func (p *packer) pack(plain []byte) []byte {
	if p.encoder == nil {
		// Only a bad option is an error, and these are constant.
		p.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(128<<10))
	}
	if p.buf = p.encoder.EncodeAll(plain, p.buf[:0]); len(p.buf) >= len(plain) {
		return plain
	}
	return p.buf
}

// unpacker verifies objects.
type unpacker struct {
	decoder *zstd.Decoder
	buf     []byte
}

// unpack returns an object's plain bytes, valid until the next call, if they
// match its hash. It never decompresses more than the index promised.
func (u *unpacker) unpack(o object, stored []byte) ([]byte, bool) {
	plain := stored
	if o.stored != o.plain {
		if u.decoder == nil {
			u.decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
				zstd.WithDecoderMaxMemory(cas.MaxObject), zstd.WithDecodeAllCapLimit(true))
		}
		if cap(u.buf) < int(o.plain) {
			u.buf = make([]byte, o.plain)
		}
		var err error
		if plain, err = u.decoder.DecodeAll(stored, u.buf[:0:o.plain]); err != nil {
			return nil, false
		}
	}
	return plain, len(plain) == int(o.plain) && cas.Sum(plain) == o.hash
}

// packError says that a pack cannot be used. Another may hold its objects.
type packError struct {
	pack id
	// gone is set if it has been deleted, and otherwise it is damaged.
	gone bool
}

func (e *packError) Error() string {
	if e.gone {
		return packKey(e.pack) + " has gone from the remote"
	}
	return packKey(e.pack) + " on the remote is damaged"
}

// download reads some objects of a pack, given in order, in one request. It
// calls fn for each that verifies, and only then reports one that does not.
func (r *Remote) download(ctx context.Context, p id, objects []object, fn func(o object, stored, plain []byte) error) error {
	start := int64(objects[0].offset)
	data, err := r.blobs.GetRange(ctx, packKey(p), start, objects[len(objects)-1].end()-start)
	if gone := errors.Is(err, blob.ErrAbsent); gone || errors.Is(err, blob.ErrSize) || errors.Is(err, blob.ErrDamaged) {
		return &packError{p, gone}
	} else if err != nil {
		return err
	}
	var u unpacker
	var damage error
	for _, o := range objects {
		stored := data[int64(o.offset)-start : o.end()-start]
		if plain, ok := u.unpack(o, stored); !ok {
			damage = &packError{pack: p}
		} else if err := fn(o, stored, plain); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return damage
}
