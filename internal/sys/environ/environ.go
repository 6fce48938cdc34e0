// Package environ reads an environment other than this process's, given as a
// list of NAME=VALUE. As for a program that is started with it, the last value
// of a name counts.
package environ

import (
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
