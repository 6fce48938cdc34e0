// Package abspath compares clean, absolute paths by their text. It touches no
// file. A dir that is not absolute, such as an empty one, holds nothing.
package abspath

import "strings"

// Below returns path relative to dir, if it is dir ("") or lies in it.
func Below(dir, path string) (string, bool) {
	if !strings.HasPrefix(dir, "/") {
		return "", false
	}
	if path == dir {
		return "", true
	}
	if rel, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/"); ok {
		return rel, true
	}
	return "", false
}

// Within reports whether path is dir or lies in it.
func Within(path, dir string) bool {
	_, ok := Below(dir, path)
	return ok
}
