// Package gitattr reads files in the syntax of gitattributes.
package gitattr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/ignore"
)

// The values of an attribute that a line names as "text" and as "-text". No line can
// give these with "text=", since they hold a space.
const (
	Set   = "is set"
	Unset = "is unset"
)

// File is the rules of one file.
type File struct {
	// dir is what the patterns are relative to. It is empty or ends in a slash.
	dir    string
	lines  []line
	macros map[string][]string
}

type line struct {
	pattern ignore.Rules
	words   []string
}

// Parse reads the file of a directory, which is given from the top of the working
// tree. As in git, only a file for the top may define macros.
func Parse(dir string, data []byte) File {
	f := File{macros: map[string][]string{}}
	if dir != "" {
		f.dir = dir + "/"
	}
	for text := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		pattern, words := splitLine(strings.TrimSpace(text))
		switch macro, isMacro := strings.CutPrefix(pattern, "[attr]"); {
		case isMacro && dir == "":
			f.macros[macro] = words
		case !isMacro && !strings.HasPrefix(pattern, "!"):
			f.lines = append(f.lines, line{ignore.Parse([]byte(pattern)), words})
		}
	}
	return f
}

func splitLine(text string) (pattern string, words []string) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		pattern, _ = strconv.Unquote(quoted)
		return pattern, strings.Fields(text[len(quoted):])
	}
	if words = strings.Fields(text); len(words) == 0 {
		return "", nil
	}
	return words[0], words[1:]
}

// Of returns the attributes of the file at path, by name. One that is not specified
// is empty. files are those of the directories above path, and a later one
// overrules an earlier.
func Of(path string, files []File) map[string]string {
	macros := map[string][]string{"binary": {"-diff", "-merge", "-text"}}
	for _, f := range files {
		for name, words := range f.macros {
			macros[name] = words
		}
	}
	values := map[string]string{}
	for _, f := range slices.Backward(files) {
		for _, l := range slices.Backward(f.lines) {
			if matches, _ := l.pattern.Match(strings.TrimPrefix(path, f.dir), false); matches {
				fill(values, l.words, macros)
			}
		}
	}
	return values
}

// fill adds to values what words say of the attributes that it lacks.
func fill(values map[string]string, words []string, macros map[string][]string) {
	for _, word := range slices.Backward(words) {
		name, value, hasValue := strings.Cut(word, "=")
		switch {
		case word[0] == '-':
			name, value = name[1:], Unset
		case word[0] == '!':
			name, value = name[1:], ""
		case !hasValue:
			value = Set
		}
		if _, decided := values[name]; decided {
			continue
		}
		values[name] = value
		if value == Set {
			fill(values, macros[name], macros)
		}
	}
}
