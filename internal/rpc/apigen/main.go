// Command apigen writes the OpenAPI document of the HTTP API, and from that the types of
// the TypeScript and Python clients. "make api" runs it at the root of the checkout.
//
// It reads the source of package api rather than its types, since only the source has the comments.
package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// generatedNotice heads each file that is written.
const generatedNotice = `Code generated from internal/rpc/api by "make api". DO NOT EDIT.`

func main() {
	if err := write(); err != nil {
		fmt.Fprintln(os.Stderr, "apigen:", err)
		os.Exit(1)
	}
}

func write() error {
	files, err := generate(os.DirFS("."))
	if err != nil {
		return err
	}
	for path, content := range files {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// generate returns the content of each generated file, by its path in the checkout.
func generate(checkout fs.FS) (map[string]string, error) {
	src, err := readSource(checkout)
	if err != nil {
		return nil, err
	}
	doc, err := describe(src)
	if err != nil {
		return nil, err
	}
	encoded, err := json.MarshalIndent(doc, "", "  ")
	if err != nil {
		return nil, err
	}
	return map[string]string{
		"docs/openapi.json":      string(encoded) + "\n",
		"typescript/src/wire.ts": typeScript(doc),
		"python/snapfs/wire.py":  python(doc),
	}, nil
}

// wrap breaks text into lines that start with prefix and are at most width long.
func wrap(text, prefix string, width int) string {
	var out strings.Builder
	line := prefix
	for word := range strings.FieldsSeq(text) {
		if line != prefix && len(line)+len(word) > width {
			out.WriteString(strings.TrimRight(line, " ") + "\n")
			line = prefix
		}
		line += word + " "
	}
	if line != prefix {
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}
