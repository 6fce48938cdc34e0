package blob

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func encryptedIn(t *testing.T, dir Dir) Store {
	store, err := Encrypted(dir, bytes.Repeat([]byte{7}, 32))
	disktest.Must(t, err)
	return store
}

func TestEveryRangeOfAnEncryptedBlobReadsBack(t *testing.T) {
	ctx, dir, random := t.Context(), Dir(t.TempDir()), rand.New(rand.NewPCG(1, 1))
	for _, size := range []int64{0, 1, segmentSize - 1, segmentSize, segmentSize + 1, 3 * segmentSize, 3*segmentSize + overhead} {
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		disktest.Must(t, encryptedIn(t, dir).Put(ctx, "f/a", data))

		store := encryptedIn(t, dir)
		for i := 0; size > 0 && i < 30; i++ {
			ends := []int64{0, size, min(size, segmentSize), random.Int64N(size), random.Int64N(size)}
			a, b := ends[random.IntN(len(ends))], ends[random.IntN(len(ends))]
			if a == b {
				continue
			}
			if got, err := store.GetRange(ctx, "f/a", min(a, b), max(a, b)-min(a, b)); err != nil || !bytes.Equal(got, data[min(a, b):max(a, b)]) {
				t.Fatalf("%d to %d of %d: %v", a, b, size, err)
			}
		}
		if got, _, err := store.Get(ctx, "f/a", size); err != nil || !bytes.Equal(got, data) {
			t.Errorf("all %d: %v", size, err)
		}
		if list, err := store.List(ctx, "f"); err != nil || list[0].Size != size {
			t.Errorf("%d is listed as %v, %v", size, list, err)
		}
		if _, err := store.GetRange(ctx, "f/a", 0, size+1); !errors.Is(err, ErrSize) {
			t.Errorf("past the end of %d: %v", size, err)
		}
		if _, err := store.GetRange(ctx, "f/none", 0, 1); !errors.Is(err, ErrAbsent) {
			t.Errorf("a missing blob: %v", err)
		}
	}
}

func TestAChangedEncryptedBlobIsDamaged(t *testing.T) {
	ctx, dir := t.Context(), Dir(t.TempDir())
	stored := map[string][]byte{}
	for _, key := range []string{"f/a", "f/b"} {
		disktest.Must(t, encryptedIn(t, dir).Put(ctx, key, make([]byte, 3*segmentSize)))
		stored[key], _ = os.ReadFile(dir.path(key))
	}
	a, b := stored["f/a"], stored["f/b"]
	flipped := func(at int) []byte { return slices.Concat(a[:at], []byte{a[at] ^ 1}, a[at+1:]) }
	for name, data := range map[string][]byte{
		"a nonce flipped": flipped(0), "a byte flipped": flipped(storedSize + 100), "a tag flipped": flipped(len(a) - 1),
		"another blob":           b,
		"another blob's segment": slices.Concat(b[:storedSize], a[storedSize:]),
		"segments swapped":       slices.Concat(a[storedSize:2*storedSize], a[:storedSize], a[2*storedSize:]),
		"a segment short":        a[:2*storedSize], "a byte short": a[:len(a)-1], "empty": nil,
		"a byte long": append(slices.Clone(a), 0),
	} {
		disktest.Must(t, os.WriteFile(dir.path("f/a"), data, 0o600))
		if _, _, err := encryptedIn(t, dir).Get(ctx, "f/a", 1<<20); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := encryptedIn(t, dir).GetRange(ctx, "f/a", 0, max(1, plainSize(int64(len(data))))); !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrSize) {
			t.Errorf("%s, as a range: %v", name, err)
		}
	}
}
