package changeset

import (
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/ignore"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Globs chooses changes by patterns for their paths, in the syntax of a .gitignore
// at the root. The zero value chooses all.
type Globs struct {
	rules ignore.Rules
	given bool
}

// ParseGlobs reads patterns. The last one that matches a path decides, and one
// that starts with "!" leaves the path out. If the first does, all others are in.
func ParseGlobs(patterns []string) (Globs, error) {
	var lines []string
	for i, pattern := range patterns {
		if strings.HasPrefix(pattern, "#") {
			pattern = `\` + pattern
		}
		if strings.ContainsAny(pattern, "\r\n") || ignore.Parse([]byte(pattern)).Empty() {
			return Globs{}, fmt.Errorf("%s is not a pattern", notePath(patterns[i]))
		}
		if rest, ok := strings.CutPrefix(pattern, "./"); ok {
			pattern = "/" + rest
		}
		if i == 0 && pattern[0] == '!' {
			lines = append(lines, "/*")
		}
		lines = append(lines, pattern)
	}
	return Globs{ignore.Parse([]byte(strings.Join(lines, "\n"))), len(patterns) > 0}, nil
}

// Match reports whether c is chosen. A renamed file is by either of its names.
func (g Globs) Match(c Change) bool {
	return !g.given || g.matchPath(c.Path, c.Old.IsDir() || c.New.IsDir()) || g.matchPath(c.OldPath, false)
}

// matchPath lets the nearest of a path and its directories decide that any pattern matches.
func (g Globs) matchPath(path string, isDir bool) bool {
	for path = strings.TrimPrefix(path, "/"); path != ""; path, _ = snapshot.Split(path) {
		if chosen, decided := g.rules.Match(path, isDir); decided {
			return chosen
		}
		isDir = true
	}
	return false
}
