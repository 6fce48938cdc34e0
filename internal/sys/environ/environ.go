// Package environ reads an environment other than this process's, given as a
// list of NAME=VALUE. As for a program that is started with it, the last value
// of a name counts.
package environ

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// List holds variables as NAME=VALUE.
type List []string

// Lookup returns a variable's value, and whether it is set.
func (l List) Lookup(name string) (string, bool) {
	for _, variable := range slices.Backward(l) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable's value, or "" if it is not set.
func (l List) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

// LookPath returns the program of that name in the absolute directories of PATH, or "".
func (l List) LookPath(name string) string {
	for _, dir := range filepath.SplitList(l.Get("PATH")) {
		program := filepath.Join(dir, name)
		if info, err := os.Stat(program); err == nil && filepath.IsAbs(dir) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return program
		}
	}
	return ""
}
