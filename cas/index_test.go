package cas

import (
	"math/rand/v2"
	"testing"
)

func TestIndexFindsItsEntriesAndNoOthers(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	// With a shared start, all hashes fall into one bucket and pass its filter.
	for _, shared := range [][]byte{nil, make([]byte, 8), {255, 255, 255, 255, 255, 255, 255, 255}} {
		next := func() (h Hash) {
			_, _ = random.Read(h[:])
			copy(h[:], shared)
			return h
		}
		for _, count := range []uint32{0, 1, 3, 4, 5, 1000} {
			objects := map[Hash]span{}
			for i := range count {
				objects[next()] = span{i, 1}
			}
			x := newIndex(int64(count), objects, nil)
			for h, want := range objects {
				if got, ok := x.find(&h); !ok || got != want {
					t.Fatalf("among %d, %v is at %v, %v; want %v", count, h, got, ok, want)
				}
			}
			for range 1000 {
				h := next()
				if _, ok := x.find(&h); ok {
					t.Fatalf("among %d, the stranger %v was found", count, h)
				}
			}
		}
	}
}
