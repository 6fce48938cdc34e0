package devcontainer

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

func FuzzPlainJSON(f *testing.F) {
	f.Add([]byte(`{"a":["//", "\"/*", ",]"]}`))
	f.Add([]byte("\ufeff{/* , */\"a\":1, // b\n}\"\\"))
	f.Fuzz(func(t *testing.T, data []byte) {
		plain := plainJSON(data)
		if !json.Valid(data) {
			return
		}
		if !bytes.Equal(plain, data) {
			t.Fatalf("plain JSON became %q", plain)
		}
		commented := plainJSON(slices.Concat([]byte("[/*\"*/"), data, []byte(",// ]\n]")))
		if want := "[" + string(data) + "]"; !bytes.Equal(bytes.Join(bytes.Fields(commented), nil), bytes.Join(bytes.Fields([]byte(want)), nil)) {
			t.Fatalf("between comments it became %q", commented)
		}
	})
}
