// Package rawtext carries strings of any bytes, such as file names and command
// arguments, through JSON, which would otherwise replace what is not UTF-8.
package rawtext

import (
	"encoding/json"
	"unicode/utf8"
)

// Text is a JSON string if it is valid UTF-8, and {"base64": "..."} if not.
type Text string

type encoded struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(encoded{[]byte(t)})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	if len(data) == 0 || data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var e encoded
	err := json.Unmarshal(data, &e)
	*t = Text(e.Base64)
	return err
}

// List converts strings.
func List(in []string) []Text { return convert[Text](in) }

// Strings reverses [List].
func Strings(in []Text) []string { return convert[string](in) }

func convert[To, From ~string](in []From) []To {
	if in == nil {
		return nil
	}
	out := make([]To, len(in))
	for i, s := range in {
		out[i] = To(s)
	}
	return out
}
