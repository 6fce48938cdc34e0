package wire

import (
	"bytes"
	"testing"
)

func FuzzFrame(f *testing.F) {
	for _, seed := range []string{"", "o\x00\x00\x00\x02hi!", "r\x00\x00\x00\x00", "n\xff\xff\xff\xffshort"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		kind, payload, err := ReadFrame(bytes.NewReader(data), nil)
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := WriteFrame(&again, kind, payload); err != nil || !bytes.HasPrefix(data, again.Bytes()) {
			t.Fatalf("it was read as %q: %v", again.Bytes(), err)
		}
	})
}

func TestLargeFrameArrivesWhole(t *testing.T) {
	var stream bytes.Buffer
	sent := bytes.Repeat([]byte("abcdefg"), 1<<20)
	if err := WriteFrame(&stream, Result, sent); err != nil {
		t.Fatal(err)
	}
	if _, got, err := ReadFrame(&stream, make([]byte, 3)); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("got %d of %d bytes: %v", len(got), len(sent), err)
	}
}
