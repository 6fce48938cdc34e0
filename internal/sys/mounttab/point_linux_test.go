package mounttab

import (
	"path/filepath"
	"testing"
)

func TestMayBePoint(t *testing.T) {
	for path, want := range map[string]bool{"/": true, "/proc": true, filepath.Join(t.TempDir(), "missing"): false} {
		if got := MayBePoint(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
