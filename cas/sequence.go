package cas

import (
	"fmt"
	"slices"
)

// recentObjects is how many objects a [Sequence] remembers.
const recentObjects = 256

// A Sequence reads the versions of a few small objects, newest first. A version is
// often a delta of the one just read, so it remembers those, and does not follow each
// chain from its start. It belongs to one goroutine.
type Sequence struct {
	store  *Store
	hashes [recentObjects]Hash
	plain  [recentObjects][]byte
	// next is the place of the oldest of them.
	next int
}

// NewSequence returns a sequence that has read nothing yet.
func (s *Store) NewSequence() *Sequence { return &Sequence{store: s} }

// AppendTo is [Store.AppendTo].
func (q *Sequence) AppendTo(buf []byte, h Hash) ([]byte, error) {
	r := q.store.newReader()
	defer r.release()
	r.sequence = q
	out, err := r.object(buf, h, 0)
	if err != nil {
		return buf, fmt.Errorf("object %v: %w", h, err)
	}
	q.hashes[q.next], q.plain[q.next] = h, append(q.plain[q.next][:0], out[len(buf):]...)
	q.next = (q.next + 1) % recentObjects
	return out, nil
}

// recent returns the content of h if that was read lately, and otherwise nil. q may be nil.
func (q *Sequence) recent(h Hash) []byte {
	if q == nil {
		return nil
	}
	if i := slices.Index(q.hashes[:], h); i >= 0 {
		return q.plain[i]
	}
	return nil
}
