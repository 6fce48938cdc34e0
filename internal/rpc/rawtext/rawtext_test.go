package rawtext

import (
	"encoding/json"
	"errors"
	"testing"
)

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "日本", "\xff", `{"base64":"/w=="}`, `"<\u2028>"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		var got Text
		_ = got.UnmarshalJSON([]byte(s)) // it may refuse, but not panic
		data, err := json.Marshal(Text(s))
		if err = errors.Join(err, json.Unmarshal(data, &got)); err != nil || got != Text(s) {
			t.Fatalf("%q came back as %q: %v", s, got, err)
		}
	})
}
