package cas

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A reader reads objects, through their bases if they are deltas. It belongs to
// one goroutine.
type reader struct {
	store *Store
	codec codec
	// patcher decodes deltas. It is apart from the codec's decoder, because it
	// keeps its last dictionary.
	patcher *zstd.Decoder
	// bases hold the plain bytes of the links of a chain in turn.
	bases [2][]byte
	// tried lists the copies that failed or are being read. Leftover copies may
	// form a circle, so none is tried twice.
	tried []place
	// sequence, unless nil, may have a base at hand.
	sequence *Sequence
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (s *Store) newReader() *reader {
	r, _ := readers.Get().(*reader)
	r.store = s
	return r
}

func (r *reader) release() {
	clear(r.tried[:cap(r.tried)])
	r.store, r.sequence, r.tried = nil, nil, r.tried[:0]
	readers.Put(r)
}

// A baseError says that a delta is sound, but cannot be read without its base.
type baseError struct {
	base Hash
	err  error
}

func (e *baseError) Error() string {
	return fmt.Sprintf("it is stored as a change to the object %v: %v", e.base, e.err)
}

func (e *baseError) Unwrap() error { return e.err }

func isInherited(err error) bool {
	_, ok := errors.AsType[*baseError](err)
	return ok
}

// The reasons why a read fails. Of several copies' failures the last in this list
// is reported, so that an object which may be readable tomorrow is not given up.
const (
	failedAbsent = iota
	failedDamaged
	failedIO
)

func gravity(err error) int {
	switch {
	case err == nil || errors.Is(err, ErrNotFound):
		return failedAbsent
	case errors.Is(err, ErrDamaged):
		return failedDamaged
	}
	return failedIO
}

// object appends the content of h to dst, from the newest copy that can be read.
// depth counts the deltas that wait for it.
func (r *reader) object(dst []byte, h Hash, depth int) ([]byte, error) {
	// No lock is held while reading, so the collector may move the object away.
	// Its new copy is in place by then, and is found on the next round.
	var failure error
	for {
		at, wasBad, err := r.store.untried(h, r.tried)
		if err != nil {
			return nil, cmp.Or(failure, err)
		}
		mine := len(r.tried)
		r.tried = append(r.tried, at)
		// The hash of the object that was asked for vouches for its bases.
		out, err := r.copyAt(dst, h, at, depth, depth == 0 || wasBad)
		if err == nil {
			r.tried = slices.Delete(r.tried, mine, mine+1)
			if wasBad {
				r.store.judge(h, at, true)
			}
			return out, nil
		}
		counts := isInherited(err) || r.store.judge(h, at, false)
		if counts && gravity(err) >= gravity(failure) {
			failure = err
		}
	}
}

// oneCopy appends the verified content of one copy of h to dst.
func (r *reader) oneCopy(dst []byte, h Hash, at place) ([]byte, error) {
	r.tried = append(r.tried[:0], at)
	return r.copyAt(dst, h, at, 0, true)
}

func (r *reader) copyAt(dst []byte, h Hash, at place, depth int, verify bool) ([]byte, error) {
	rec, err := r.store.readRecord(&r.codec, h, at)
	if err != nil {
		return nil, err
	}
	var out []byte
	var ok bool
	if base, isDelta := rec.base(); isDelta {
		rec.body = bytes.Clone(rec.body) // Reading the base overwrites the codec's buffer.
		plain, err := r.base(base, depth+1)
		if err != nil {
			return nil, err
		}
		out, ok = r.patch(dst, rec, plain)
	} else {
		out, ok = r.codec.expand(dst, rec)
	}
	if !ok || verify && Sum(out[len(dst):]) != h {
		return nil, damaged("the record at %d in pack %v does not match its hash", at.off, at.pack.id)
	}
	return out, nil
}

// base returns the content of a delta's base. An error names the object in the
// chain that is at fault.
func (r *reader) base(h Hash, depth int) ([]byte, error) {
	if plain := r.sequence.recent(h); plain != nil {
		return plain, nil
	}
	plain, err := r.object(r.bases[depth%2][:0], h, depth)
	if isInherited(err) {
		return nil, err
	}
	if err != nil {
		return nil, &baseError{h, err}
	}
	r.bases[depth%2] = plain
	return plain, nil
}

// patch appends the plain bytes of a delta to dst, given those of its base.
func (r *reader) patch(dst []byte, delta record, base []byte) ([]byte, bool) {
	if r.patcher == nil {
		r.patcher = newDecoder()
	}
	if r.patcher.ResetWithOptions(nil, zstd.WithDecoderDictRaw(0, base)) != nil {
		return nil, false
	}
	return appendFrame(r.patcher, dst, delta.body[len(Hash{}):], delta.value)
}
