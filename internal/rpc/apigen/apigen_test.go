package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	checkout := os.DirFS("../../..")
	files, err := generate(checkout)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, err := fs.ReadFile(checkout, path); err != nil || string(got) != want {
			t.Errorf(`%s is stale; run "make api"`, path)
		}
	}
}

// tiny returns a checkout with one call, whose result has these fields, and these routes.
func tiny(fields, routes string) fs.FS {
	definitions := `package api
		const CallGet Call[Query, Answer] = "get"
		type Kind string
		const ErrBusy Kind = "busy"
		type Error struct { Kind Kind }
		// Query asks for an answer.
		type Query struct {}
		type Extra struct { Depth int 'json:"depth"' }
		type Answer struct {
		` + fields + "\n}"
	return fstest.MapFS{
		"internal/rpc/api/api.go":       {Data: []byte(strings.ReplaceAll(definitions, "'", "`"))},
		"internal/rpc/server/routes.go": {Data: []byte("package server\nvar routes = []route{" + routes + "}")},
	}
}

const oneRoute = "plain(api.CallGet, e.Get)"

func TestFieldsFollowTheRulesOfJSON(t *testing.T) {
	files, err := generate(tiny(`*Extra
		// OldName and From fail with [ErrBusy].
		OldName string 'json:"old_name"'
		From *int 'json:"from,omitempty"'
		Tags []Text 'json:"tags"'
		Secret string 'json:"-"'
		hidden int`, oneRoute))
	if err != nil {
		t.Fatal(err)
	}
	var doc document
	if err := json.Unmarshal([]byte(files["docs/openapi.json"]), &doc); err != nil {
		t.Fatal(err)
	}
	if got := doc.Paths["/v1/get"].Post.Description; got != "Query asks for an answer." {
		t.Errorf("the call is described as %q", got)
	}
	const comment = "`old_name` and `from` fail with `busy`."
	for path, want := range map[string]string{
		"typescript/src/wire.ts": "export interface Answer {\n  depth?: number;\n  /** " + comment + " */\n  from?: number;\n" +
			"  /** " + comment + " */\n  old_name: string;\n  tags: Array<Text> | null;\n}\n",
		"python/snapfs/wire.py": "class _Answer(TypedDict):\n    # " + comment + "\n    old_name: str\n    tags: list[Text] | None\n\n\n" +
			"class Answer(_Answer_from, _Answer, total=False):\n",
	} {
		if !strings.Contains(files[path], want) {
			t.Errorf("%s lacks\n%s\nIt has\n%s", path, want, files[path])
		}
	}
}

func TestWhatCannotBeDescribedIsRefused(t *testing.T) {
	for want, checkout := range map[string]fs.FS{
		"no route for CallGet":        tiny("", ""),
		"the server has 2 routes":     tiny("", oneRoute+", plain(api.CallPut, e.Put)"),
		"unknown kind streaming":      tiny("", "streaming(api.CallGet, e.Get)"),
		"time.Duration is not known":  tiny("Wait time.Duration", oneRoute),
		"io.Reader is no struct":      tiny("io.Reader", oneRoute),
		`Answer have the key "depth"`: tiny("Extra\nDeep int 'json:\"depth\"'", oneRoute),
	} {
		if _, err := generate(checkout); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
