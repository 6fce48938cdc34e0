// Package ignore matches paths against patterns in the syntax of gitignore.
package ignore

import (
	"slices"
	"strings"
)

// Rules are the patterns of one file. The zero value decides nothing. They are
// safe for concurrent use.
type Rules struct {
	rules []rule
	// index is nil if the rules are few enough to try them all.
	index index
	all   bool
}

type rule struct {
	negated  bool
	dirOnly  bool
	anchored bool // it is matched against the whole path, not the last name
	segments []segment
}

// Parse reads one pattern a line. As in git, a malformed one matches nothing.
func Parse(data []byte) Rules {
	var r Rules
	for line := range strings.SplitSeq(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		line = trimSpaces(strings.TrimSuffix(line, "\r"))
		if rule, ok := parseRule(line); ok {
			r.rules = append(r.rules, rule)
			r.all = r.all && !rule.negated || slices.Contains([]string{"*", "**", "/*", "/**", "**/*"}, line)
		}
	}
	if len(r.rules) > fewRules {
		r.index = newIndex(r.rules)
	}
	return r
}

// Empty reports whether there is no well-formed pattern.
func (r Rules) Empty() bool { return len(r.rules) == 0 }

// IgnoreAll reports whether a pattern ignores every name, and no later one brings any back.
func (r Rules) IgnoreAll() bool { return r.all }

func parseRule(line string) (r rule, ok bool) {
	if strings.HasPrefix(line, "#") {
		return r, false
	}
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	r.segments, ok = compile(strings.TrimPrefix(line, "/"), r.anchored)
	return r, ok && line != ""
}

// trimSpaces drops trailing spaces, except one behind a backslash.
func trimSpaces(line string) string {
	end := 0
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case ' ':
			continue
		case '\\':
			i++
		}
		end = min(i+1, len(line))
	}
	return line[:end]
}

// Match reports whether any pattern matches relPath (decided), and if so
// whether the last of them ignores it. The path is slash-separated and relative
// to the directory of the rules. Its parents are not looked at: the caller
// stops at the first one that is ignored.
func (r Rules) Match(relPath string, isDir bool) (ignored, decided bool) {
	name := relPath[strings.LastIndexByte(relPath, '/')+1:]
	if name == "" {
		return false, false
	}
	last := r.lastMatch(relPath, name, isDir)
	if last < 0 {
		return false, false
	}
	return !r.rules[last].negated, true
}

// lastMatch returns the number of the last rule that matches, or -1.
func (r Rules) lastMatch(path, name string, isDir bool) int {
	last := -1
	if r.index == nil {
		for i := range slices.Backward(r.rules) {
			if r.rules[i].matches(path, name, isDir) {
				return i
			}
		}
		return last
	}
	for candidates := range r.index.candidates(path) {
		for _, i := range slices.Backward(candidates) {
			if i <= last {
				break
			}
			if r.rules[i].matches(path, name, isDir) {
				last = i
			}
		}
	}
	return last
}

func (r *rule) matches(path, name string, isDir bool) bool {
	switch {
	case r.dirOnly && !isDir:
		return false
	case r.anchored:
		return matchPath(r.segments, path)
	}
	return r.segments[0].match(name)
}
