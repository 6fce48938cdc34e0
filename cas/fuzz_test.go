package cas

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
)

func FuzzScan(f *testing.F) {
	l := log{pack: &pack{}, objects: map[Hash]span{}}
	l.append(new(codec).encode(Sum(nil), nil, false))
	l.appendRef(kindSet, "name", Sum(nil))
	l.append(newRecord(kindDelta, 0, Hash{1}, make([]byte, 40)))
	l.mark(l.end())
	f.Add(l.tail)
	f.Add(l.tail[:100])
	f.Fuzz(func(t *testing.T, b []byte) {
		found, err := scan(bytes.NewReader(b), 0, int64(len(b)))
		var end int64
		for _, st := range found.stretches {
			if int64(st.off) != end {
				t.Fatalf("a stretch at %d follows one that ends at %d", st.off, end)
			}
			end = st.end()
		}
		if length := found.trim(); err != nil || end != int64(len(b)) || length > end {
			t.Fatalf("covered %d and kept %d of %d bytes: %v", end, length, len(b), err)
		}
	})
}

func FuzzIndex(f *testing.F) {
	for _, length := range []int64{0, 200} {
		b := newIndex(length, map[Hash]span{{1}: {0, 60}, {2}: {60, 70}}, []link{{60, Hash{1}}}).encode(0)
		f.Add(b[:len(b)-4])
	}
	f.Add(make([]byte, 4+entrySize))
	f.Fuzz(func(t *testing.T, b []byte) {
		b = binary.LittleEndian.AppendUint32(bytes.Clone(b), checksum(0, b)) // or no input gets far
		x, err := decodeIndex(b, 0)
		if err != nil {
			return
		}
		for _, e := range x.entries {
			if at, ok := x.find(&e.hash); !ok || at != e.span {
				t.Fatalf("entry %v is not found", e)
			}
		}
		if !bytes.Equal(x.encode(0), b) {
			t.Fatal("the index encodes to other bytes")
		}
	})
}

func FuzzObject(f *testing.F) {
	plain := bytes.Repeat([]byte("snapfs "), 40)
	body := new(codec).encode(Sum(plain), plain, true).body
	f.Add(byte(kindZstd), uint32(len(plain)), body)
	f.Add(byte(kindZstd), uint32(3), body)
	f.Add(byte(kindZstd), uint32(len(plain)), plain)
	f.Add(byte(kindRaw), uint32(len(plain)), plain)
	f.Add(byte(kindDense), uint32(len(plain)), body)
	f.Add(byte(kindSet), uint32(0), plain)
	c := new(codec)
	f.Fuzz(func(t *testing.T, k byte, size uint32, body []byte) {
		if got, ok := c.decode(nil, newRecord(kind(k), size, Sum(plain), body)); ok && !bytes.Equal(got, plain) {
			t.Fatalf("accepted %q", got)
		}
	})
}

// FuzzDelta checks that any two objects make a delta that decodes, and that no
// bytes in a delta's place are taken for another object.
func FuzzDelta(f *testing.F) {
	base := bytes.Repeat([]byte("snapfs keeps history. "), 20)
	plain := append([]byte("a line\n"), base...)
	e := denseEncoder{reader: new(reader)}
	sound, _ := e.delta(Sum(plain), plain, Sum(base), base)
	f.Add(base, plain, bytes.Clone(sound.body))
	f.Add(plain, base, sound.body[:10:10])
	f.Fuzz(func(t *testing.T, base, plain, body []byte) {
		fits := min(len(base), len(plain)) >= minCompress && max(len(base), len(plain)) <= maxDeltaObject
		if _, ok := e.delta(Sum(plain), plain, Sum(base), base); ok != fits {
			t.Fatalf("made a delta: %t, want %t", ok, fits)
		}
		s, err := Open("/store", Options{FS: memfs.New()})
		if err != nil {
			t.Fatal(err)
		}
		s.log.append(newRecord(kindRaw, uint32(len(base)), Sum(base), base))
		s.log.append(newRecord(kindDelta, uint32(len(plain)), Sum(plain), body))
		if got, err := s.Get(Sum(plain)); err == nil && (!bytes.Equal(got, plain) || !s.Keep(Sum(plain))) {
			t.Fatalf("accepted %q", got)
		}
	})
}

func FuzzNames(f *testing.F) {
	f.Add(Sum(nil).String())
	f.Add(packID{1, 2}.String() + packExt)
	f.Fuzz(func(t *testing.T, text string) {
		if h, err := ParseHash(text); err == nil && !bytes.EqualFold([]byte(h.String()), []byte(text)) {
			t.Fatalf("parsed as %v", h)
		}
		if id, ext, ok := parsePackName(text); ok && id.String()+ext != text {
			t.Fatalf("parsed as %v%s", id, ext)
		}
	})
}
