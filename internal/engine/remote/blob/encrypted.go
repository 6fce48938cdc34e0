package blob

import (
	"context"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"path"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"
)

// An encrypted blob is its segments, one after another, so that a range can be read
// alone. Each holds 64 KiB of the blob, and the last one the rest, which is empty only
// in an empty blob. The cipher is XChaCha20-Poly1305.
//
//	segment:         nonce:24 ciphertext tag:16    the nonce is random
//	associated data: position:8 last:1 key         big-endian, counting from 0
//
// So a segment cannot be moved within its blob or to another, nor a blob be cut short.
const (
	segmentSize = 64 << 10
	nonceSize   = chacha20poly1305.NonceSizeX
	overhead    = nonceSize + chacha20poly1305.Overhead
	storedSize  = segmentSize + overhead
)

// encrypted is a Store whose blobs another holds in encrypted form. Keys stay as they are.
type encrypted struct {
	Store
	aead cipher.AEAD
	// sizes has, by key, the stored size of each blob that was listed or written. A
	// ranged read needs it to know which segment is the last.
	sizes sync.Map
}

// Encrypted returns a Store that encrypts, with a key of 32 bytes, all that it keeps
// in another. A blob that has been changed there reads as [ErrDamaged].
func Encrypted(in Store, key []byte) (Store, error) {
	aead, err := chacha20poly1305.NewX(key)
	return &encrypted{Store: in, aead: aead}, err
}

// segmentsIn returns how many pieces of a size it takes to hold n bytes: at least one.
func segmentsIn(n, size int64) int64 { return max(1, (n+size-1)/size) }

func associatedData(key string, position int64, last bool) []byte {
	data := append(binary.BigEndian.AppendUint64(nil, uint64(position)), 0)
	if last {
		data[len(data)-1] = 1
	}
	return append(data, key...)
}

func (e *encrypted) seal(key string, data []byte) []byte {
	count := segmentsIn(int64(len(data)), segmentSize)
	out := make([]byte, 0, int64(len(data))+count*overhead)
	for position := range count {
		segment := data[:min(segmentSize, len(data))]
		data = data[len(segment):]
		var nonce [nonceSize]byte
		_, _ = rand.Read(nonce[:]) // It never fails.
		out = e.aead.Seal(append(out, nonce[:]...), nonce[:], segment, associatedData(key, position, position == count-1))
	}
	return out
}

// open decrypts whole segments, of which the first has the given position, in a blob
// that has count of them.
func (e *encrypted) open(key string, data []byte, position, count int64) (out []byte, err error) {
	out = make([]byte, 0, len(data))
	for range segmentsIn(int64(len(data)), storedSize) {
		segment := data[:min(storedSize, len(data))]
		data = data[len(segment):]
		if len(segment) < overhead {
			return nil, fmt.Errorf("%s is %w", key, ErrDamaged)
		}
		if out, err = e.aead.Open(out, segment[:nonceSize], segment[nonceSize:], associatedData(key, position, position == count-1)); err != nil {
			return nil, fmt.Errorf("%s is %w", key, ErrDamaged)
		}
		position++
	}
	return out, nil
}

// Get gives the version of a damaged blob too, so that it can be replaced.
func (e *encrypted) Get(ctx context.Context, key string, limit int64) ([]byte, Version, error) {
	data, version, err := e.Store.Get(ctx, key, limit+segmentsIn(limit, segmentSize)*overhead)
	if err != nil {
		return nil, version, err
	}
	data, err = e.open(key, data, 0, segmentsIn(int64(len(data)), storedSize))
	return data, version, err
}

func (e *encrypted) GetRange(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	size, err := e.sizeOf(ctx, key)
	if err != nil {
		return nil, err
	}
	if offset+length > plainSize(size) {
		return nil, fmt.Errorf("%s is %w", key, ErrSize)
	}
	first, end := offset/segmentSize, min(size, segmentsIn(offset+length, segmentSize)*storedSize)
	data, err := e.Store.GetRange(ctx, key, first*storedSize, end-first*storedSize)
	if err != nil {
		return nil, err
	}
	if data, err = e.open(key, data, first, segmentsIn(size, storedSize)); err != nil {
		return nil, err
	}
	return data[offset-first*segmentSize:][:length], nil
}

func (e *encrypted) sizeOf(ctx context.Context, key string) (int64, error) {
	size, known := e.sizes.Load(key)
	if !known {
		if _, err := e.List(ctx, path.Dir(key)); err != nil {
			return 0, err
		}
		size, known = e.sizes.Load(key)
	}
	if !known {
		return 0, fmt.Errorf("%s is %w", key, ErrAbsent)
	}
	return size.(int64), nil
}

func plainSize(stored int64) int64 { return max(0, stored-segmentsIn(stored, storedSize)*overhead) }

func (e *encrypted) Put(ctx context.Context, key string, data []byte) error {
	sealed := e.seal(key, data)
	e.sizes.Store(key, int64(len(sealed)))
	return e.Store.Put(ctx, key, sealed)
}

func (e *encrypted) Swap(ctx context.Context, key string, old Version, data []byte) error {
	return e.Store.Swap(ctx, key, old, e.seal(key, data))
}

func (e *encrypted) List(ctx context.Context, folder string) ([]Info, error) {
	list, err := e.Store.List(ctx, folder)
	for i, info := range list {
		e.sizes.Store(folder+"/"+info.Name, info.Size)
		list[i].Size = plainSize(info.Size)
	}
	return list, err
}
