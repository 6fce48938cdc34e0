package devcontainer

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"
)

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"a":["//", "\"/*", ",]"]}`))
	f.Add([]byte("\ufeff{/* , */\"a\":1, // b\n}\"\\"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, got any
		_ = decode(data, new(any)) // whatever it holds, it must not panic
		if len(data) >= maxBrackets || !utf8.Valid(data) || json.Unmarshal(data, &want) != nil {
			return
		}
		err := decode(slices.Concat([]byte("\ufeff[/*\"\xe9*/"), data, []byte(",// ]\n]// end")), &got)
		if err != nil || !reflect.DeepEqual(got, []any{want}) {
			t.Fatalf("between comments it became %v (%v)", got, err)
		}
	})
}

func TestDeepNestingIsRefused(t *testing.T) {
	if err := decode(bytes.Repeat([]byte("["), maxConfig), new(any)); err == nil {
		t.Error("it was accepted")
	}
}
