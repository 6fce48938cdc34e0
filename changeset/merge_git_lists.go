package changeset

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// This file merges the files of a git directory that list settings, patterns, commits
// or directories. By line, two sides that each added to one would conflict.

// isPatternList reports whether a path in a git directory is a list of patterns.
func isPatternList(path string) bool {
	dir, name := snapshot.Split(path)
	return strings.HasSuffix(dir, "/info") && (name == "exclude" || name == "attributes" || name == "sparse-checkout")
}

// bothRewrote reports whether both sides have a file, each with content of its own.
func bothRewrote(s trio) bool {
	return s.ours.Type == snapshot.TypeFile && s.theirs.Type == snapshot.TypeFile &&
		!s.base.SameData(s.ours) && !s.base.SameData(s.theirs) && !s.ours.SameData(s.theirs)
}

// mergeConfig merges a config file that both sides rewrote, key by key.
func (m *gitMerge) mergeConfig(path string, s trio) (snapshot.Entry, error) {
	base, ours, theirs, err := m.readEach(m.inside(path))
	if err != nil {
		return s.ours, err
	}
	change := gitstate.ConfigMerge{From: base, To: theirs, Into: ours, Overrule: m.opts.Force}
	if m.purpose == forUpdate {
		// The next commit lands this text, so it must be the one with the user's comments.
		change = gitstate.ConfigMerge{From: base, To: ours, Into: theirs, Overrule: true}
	}
	text, disputed, err := change.Merge(m.ctx, m.TempDir)
	unreadable := errors.Is(err, gitstate.ErrConfig)
	switch {
	case err != nil && !unreadable:
		return s.ours, err
	case m.purpose == forBase && (unreadable || len(disputed) > 0):
		return snapshot.Entry{}, nil
	case unreadable && m.conflict(path, "changed on both sides, and "+err.Error()):
		return s.theirs, nil
	case unreadable:
		return s.ours, nil
	case len(disputed) > 0:
		m.conflict(path, notePath(disputed[0])+" changed on both sides")
	}
	merged, _ := mergeAttributes(s, m.opts.Force)
	return m.Trees.WriteFile(withData(merged, s.theirs), bytes.NewReader(text))
}

// mergeLineSet merges a file whose lines stand alone, in any order. With onlyAdd, it
// keeps the lines that theirs dropped.
func (m *gitMerge) mergeLineSet(name string, s trio, onlyAdd bool) (snapshot.Entry, error) {
	baseText, oursText, theirsText, err := m.readEach(name)
	if err != nil {
		return s.ours, err
	}
	inBase, inOurs, inTheirs := lineSet(baseText), lineSet(oursText), lineSet(theirsText)
	var text strings.Builder
	written := map[string]bool{"": true}
	for line := range strings.SplitSeq(string(slices.Concat(oursText, []byte("\n"), theirsText)), "\n") {
		dropped := inBase[line] && (!inOurs[line] || !inTheirs[line] && !onlyAdd)
		if !dropped && !written[line] {
			text.WriteString(line + "\n")
			written[line] = true
		}
	}
	switch text.String() {
	case string(oursText):
		return s.ours, nil
	case string(theirsText):
		return s.theirs, nil
	case "":
		return snapshot.Entry{}, nil
	}
	if !s.ours.Exists() {
		s.ours = s.theirs
	}
	return m.Trees.WriteFile(s.ours, strings.NewReader(text.String()))
}

func lineSet(text []byte) map[string]bool {
	set := map[string]bool{}
	for line := range strings.SplitSeq(string(text), "\n") {
		set[line] = true
	}
	return set
}
