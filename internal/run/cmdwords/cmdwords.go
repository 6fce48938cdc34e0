// Package cmdwords guesses what a command is about from its text, for hints. It
// does not parse a shell's language.
package cmdwords

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
)

// maxWords keeps a long script from making its caller slow.
const maxWords = 64

// Words returns the first distinct words of a command, those inside a script that it
// is given included.
func Words(command []string) (words []string) {
	separates := func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()=\"'`", r) }
	for _, arg := range command {
		for word := range strings.FieldsFuncSeq(arg, separates) {
			if len(words) == maxWords {
				return words
			}
			if !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return words
}

// Paths returns the words that could name something in root, relative to that. The
// command runs in dir, which is relative to root too.
func Paths(command []string, root, dir string) (paths []string) {
	for _, word := range Words(command) {
		if strings.HasPrefix(word, "-") {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(root, dir, word)
		}
		if path, _ := abspath.Below(root, filepath.Clean(word)); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}
