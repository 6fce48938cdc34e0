package abspath

import "testing"

func TestBelow(t *testing.T) {
	for _, c := range []struct {
		dir, path, rel string
		ok             bool
	}{
		{"/a", "/a", "", true},
		{"/a", "/a/b/c", "b/c", true},
		{"/", "/a", "a", true},
		{"/a", "/ab", "", false},
		{"/a/b", "/a", "", false},
		{"", "/a", "", false},
		{"", "", "", false},
	} {
		if rel, ok := Below(c.dir, c.path); rel != c.rel || ok != c.ok || Within(c.path, c.dir) != c.ok {
			t.Errorf("%q in %q: got %q, %v", c.path, c.dir, rel, ok)
		}
	}
}
