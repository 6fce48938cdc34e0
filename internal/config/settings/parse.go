package settings

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// entry is a table or a value, however TOML spelled it.
type entry struct {
	place
	key  []string
	kind unstable.Kind // Table for every form of table
	text string
}

func (e entry) name() string { return phrase.Quote(strings.Join(e.key, ".")) }

// parse lists a file's tables and values in order. A decoder would lose the
// lines, which the errors need.
func parse(file string, data []byte) ([]entry, error) {
	data, err := plainText(data)
	if err != nil {
		return nil, place{file: file}.errorf("cannot be decoded: %v\nSave the file as UTF-8.", err)
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, place{file, i + 1}.errorf("this is not UTF-8 text\nSave the file as UTF-8.")
		}
	}
	if err := toml.Unmarshal(data, new(map[string]any)); err != nil {
		return nil, syntaxError(file, data, err)
	}
	w := walker{file: file}
	w.parser.Reset(data)
	var table []string
	for w.parser.NextExpression() {
		if node := w.parser.Expression(); node.Kind == unstable.KeyValue {
			w.add(table, node)
		} else {
			table = w.add(nil, node)
		}
	}
	return w.entries, nil
}

func syntaxError(file string, data []byte, err error) error {
	at := place{file: file}
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		at.line, _ = decode.Position()
	}
	hint := `Write tables as [name] and values as key = "text", each once.`
	if lines := strings.Split(string(data), "\n"); at.line > 0 && at.line <= len(lines) {
		switch line := lines[at.line-1]; {
		case strings.ContainsAny(line, "“”‘’"):
			hint = `Use straight quotes ("), not curly ones.`
		case strings.ContainsAny(line, "\u00a0\u200b\u202f\u3000\ufeff"):
			hint = "The line holds an invisible character or a special space. Type it again."
		}
	}
	return at.errorf("this is not valid TOML: %s\n%s", phrase.Quote(strings.TrimPrefix(err.Error(), "toml: ")), hint)
}

type walker struct {
	file    string
	parser  unstable.Parser
	entries []entry
}

// add notes a table's header or a key with its value, and returns the key.
func (w *walker) add(table []string, node *unstable.Node) []string {
	e := entry{key: slices.Clone(table), kind: node.Kind}
	if len(table) > maxDepth {
		return table // an entry above it is refused already
	}
	for keys := node.Key(); keys.Next(); {
		if e.line == 0 {
			e.place = place{w.file, w.parser.Shape(keys.Node().Raw).Start.Line}
		}
		e.key = append(e.key, string(keys.Node().Data))
	}
	if node.Kind == unstable.KeyValue {
		e.kind, e.text = node.Value().Kind, strings.TrimSpace(string(node.Value().Data))
	}
	inline := e.kind == unstable.InlineTable
	if inline {
		e.kind = unstable.Table
	}
	w.entries = append(w.entries, e)
	if inline {
		for children := node.Value().Children(); children.Next(); {
			w.add(e.key, children.Node())
		}
	}
	return e.key
}
