package hooks

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tailscale/hujson"
)

// hujson's tree keeps every byte of a file. The functions here add and remove
// items in it so that their neighbours keep their comments, spaces and commas.

const whitespace = " \t\r\n"

// layout is how a file indents and ends its lines.
type layout struct{ indent, newline string }

func layoutOf(text []byte) layout {
	l := layout{indent: "  ", newline: "\n"}
	if bytes.Contains(text, []byte("\r\n")) {
		l.newline = "\r\n"
	}
	for line := range bytes.Lines(text) {
		if rest := bytes.TrimLeft(line, " \t"); len(rest) < len(line) && bytes.HasPrefix(rest, []byte(`"`)) {
			l.indent = string(line[:len(line)-len(rest)])
			break
		}
	}
	return l
}

// lineBreak starts a line for an item that is nested depth levels deep.
func (l layout) lineBreak(depth int) []byte {
	return append([]byte(l.newline), bytes.Repeat([]byte(l.indent), depth)...)
}

// format lays out valid JSON for a place that is depth levels deep.
func (l layout) format(value []byte, depth int) hujson.ValueTrimmed {
	// Both calls fail only for invalid JSON.
	var out bytes.Buffer
	_ = json.Indent(&out, value, "", l.indent)
	v, _ := hujson.Parse(bytes.ReplaceAll(out.Bytes(), []byte("\n"), l.lineBreak(depth)))
	return v.Value
}

// plainJSON returns a value without comments or spaces.
func plainJSON(v hujson.Value) []byte {
	v = v.Clone()
	v.Minimize()
	return v.Pack()
}

// findMember returns the index of the last member of that name, which is the
// one that parsers use, or -1.
func findMember(o *hujson.Object, name string) int {
	for i, m := range slices.Backward(o.Members) {
		if m.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

// addMember appends a member, unless the object has one of that name.
func (l layout) addMember(o *hujson.Object, name string, value hujson.ValueTrimmed, depth int) {
	if findMember(o, name) < 0 {
		m := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{BeforeExtra: []byte(" "), Value: value}}
		o.Members = appendItem(l, o.Members, &o.AfterExtra, m, depth)
	}
}

// margins returns the comments and spaces before and after an array's element
// or an object's member. A last item has a trailing comma if after is not nil.
func margins(item any) (before, after *hujson.Extra) {
	if m, ok := item.(*hujson.ObjectMember); ok {
		return &m.Name.BeforeExtra, &m.Value.AfterExtra
	}
	v := item.(*hujson.Value)
	return &v.BeforeExtra, &v.AfterExtra
}

// appendItem adds an item on a line of its own. end is what stands before the
// closing bracket. Comments there are about earlier items, and stay with them.
func appendItem[T any](l layout, items []T, end *hujson.Extra, item T, depth int) []T {
	before, after := margins(&item)
	comments := bytes.TrimRight(*end, whitespace)
	*before = slices.Concat(comments, l.lineBreak(depth))
	*end = (*end)[len(comments):]
	if len(items) == 0 {
		*end = l.lineBreak(depth - 1)
	} else if _, last := margins(&items[len(items)-1]); *last != nil {
		*after = hujson.Extra{}
	}
	return append(items, item)
}

// removeItem is the reverse of appendItem. The comments around the item stay.
func removeItem[T any](l layout, items []T, end *hujson.Extra, i int) []T {
	before, after := margins(&items[i])
	comments := bytes.TrimRight(slices.Concat(*before, *after), whitespace)
	trailingComma := *after != nil
	items = slices.Delete(items, i, i+1)

	next := end
	if i < len(items) {
		next, _ = margins(&items[i])
	}
	if bytes.Contains(comments, []byte("//")) && !bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
		comments = append(comments, l.newline...) // a // comment must end its line
	}
	*next = slices.Concat(comments, *next)

	if len(items) == 0 && !hasComment(*end) {
		*end = nil
	}
	if i > 0 && i == len(items) {
		_, last := margins(&items[i-1])
		if trailingComma {
			*last = append(hujson.Extra{}, *last...)
		} else {
			*end, *last = slices.Concat(*last, *end), nil
		}
	}
	return items
}

func hasComment(extra hujson.Extra) bool { return len(bytes.Trim(extra, whitespace)) > 0 }
