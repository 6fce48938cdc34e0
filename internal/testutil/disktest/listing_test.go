package disktest

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestEachDetailSeesItsChange(t *testing.T) {
	for i, c := range []struct {
		detail Detail
		change func(path string) error
	}{
		{0, func(path string) error { return os.Chmod(path, 0o600) }},
		{0, func(path string) error { return os.WriteFile(path, []byte("new"), 0) }},
		{LinkCounts, func(path string) error { return os.Link(path, filepath.Join(t.TempDir(), "l")) }},
		{Links, func(path string) error {
			Must(t, os.Remove(path))
			return os.Link(path+"2", path)
		}},
		{Times, func(path string) error { return os.Chtimes(path, time.Time{}, time.Unix(1, 0)) }},
	} {
		dir := t.TempDir()
		Write(t, dir, "f=old", "f:700", "f2=old", "f2:700")
		before := List(t, dir, c.detail)
		Must(t, c.change(dir+"/f"))
		if List(t, dir, c.detail).Check(before) == nil {
			t.Errorf("case %d missed its change", i)
		}
	}
}
