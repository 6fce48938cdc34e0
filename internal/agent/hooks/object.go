package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// object is a JSON object that keeps its members' order and spelling.
type object []member

type member struct {
	key   string
	value json.RawMessage
	// end is where the value ends in the text that it was read from.
	end int
}

func (o *object) UnmarshalJSON(data []byte) error {
	in := json.NewDecoder(bytes.NewReader(data))
	if open, err := in.Token(); err != nil || open != json.Delim('{') {
		return errors.New("it is not a JSON object")
	}
	for in.More() {
		token, err := in.Token()
		if err != nil {
			return err
		}
		m := member{}
		m.key, _ = token.(string)
		if err := in.Decode(&m.value); err != nil {
			return err
		}
		m.end = int(in.InputOffset())
		*o = append(*o, m)
	}
	return nil
}

func (o object) encode() json.RawMessage {
	members := make([]json.RawMessage, len(o))
	for i, m := range o {
		members[i] = slices.Concat(encodeString(m.key), []byte(":"), m.value)
	}
	return enclose("{", members, "}")
}

func encodeList(items []json.RawMessage) json.RawMessage { return enclose("[", items, "]") }

func enclose(open string, items []json.RawMessage, end string) json.RawMessage {
	out := []byte(open)
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, end...)
}

func encodeString(text string) json.RawMessage {
	var buf bytes.Buffer
	out := json.NewEncoder(&buf)
	out.SetEscapeHTML(false)
	_ = out.Encode(text) // every string has an encoding
	return bytes.TrimSpace(buf.Bytes())
}

// index finds the last member of that key, which is the one that parsers use.
func (o object) index(key string) int {
	for i, m := range slices.Backward(o) {
		if m.key == key {
			return i
		}
	}
	return -1
}

// get decodes a member, and leaves v alone if there is none.
func (o object) get(key string, v any) error {
	if i := o.index(key); i >= 0 {
		return json.Unmarshal(o[i].value, v)
	}
	return nil
}

// set replaces or appends a member, or removes it if value is an empty list or object.
func (o *object) set(key string, value json.RawMessage) {
	i := o.index(key)
	switch empty := string(value) == "[]" || string(value) == "{}"; {
	case i >= 0 && empty:
		*o = slices.Delete(*o, i, i+1)
	case i >= 0:
		(*o)[i].value = value
	case !empty:
		*o = append(*o, member{key: key, value: value})
	}
}
