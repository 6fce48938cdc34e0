package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"sandbox":"s","rev":"1","paths":["a"]}`))
	f.Add([]byte(`{"force":true} {}`))
	f.Add([]byte("path=%ff&cwd=/&sandbox=s"))
	f.Fuzz(func(t *testing.T, data []byte) {
		err := decode(data, new(api.RestoreRequest))
		if err == nil && len(bytes.TrimSpace(data)) > 0 && !json.Valid(bytes.TrimSpace(data)) {
			t.Fatal("took a body that is not JSON")
		}
		_, queryErr := fileInQuery(string(data))
		for _, err := range []error{err, queryErr} {
			if err != nil && !errors.Is(err, api.ErrInvalid) {
				t.Fatalf("%v does not blame the request", err)
			}
		}
		if req, err := fileInQuery("path=" + url.QueryEscape(string(data))); err != nil || string(req.Path) != string(data) {
			t.Fatalf("the path became %q: %v", req.Path, err)
		}
	})
}
