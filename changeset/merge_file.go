package changeset

import (
	"bytes"
	"errors"
	"io"

	"github.com/snapfs-go/snapfs/changeset/internal/textdiff"
	"github.com/snapfs-go/snapfs/snapshot"
)

// maxMergeSize bounds the files that are read whole, to be merged by line.
const maxMergeSize = 16 << 20

// The labels of conflict markers. The sandbox's is followed by its name.
const sandboxLabel, sourceLabel = "sandbox ", "source"

// file merges sides of which none is a directory.
func (g *treeMerge) file(path string, s trio) (snapshot.Entry, error) {
	switch {
	case s.base.Same(s.theirs) || s.ours.Same(s.theirs):
		return s.ours, nil
	case s.base.Same(s.ours):
		if s.theirs.Exists() && s.base.UID == s.theirs.UID && s.base.GID == s.theirs.GID && s.ours.Exists() {
			s.theirs.UID, s.theirs.GID = s.ours.UID, s.ours.GID
		}
		return s.theirs, nil
	}
	merged, clash, err := g.bothChanged(path, s)
	switch {
	case err != nil || clash == "":
		return merged, err
	case g.purpose == forBase:
		return snapshot.Entry{}, nil
	}
	g.conflict(path, clash)
	return merged, nil
}

// bothChanged merges content, mode and attributes apart. Where they clash it
// says why, and gives the side that wins, or the text with markers.
func (g *treeMerge) bothChanged(path string, s trio) (merged snapshot.Entry, clash string, err error) {
	winner := s.ours
	if g.opts.Force {
		winner = s.theirs
	}
	if s.ours.Type != s.theirs.Type {
		changer, deleter := g.sideNames()
		if s.ours.Exists() && s.theirs.Exists() {
			return winner, "of another type on each side", nil
		} else if s.theirs.Exists() {
			changer, deleter = deleter, changer
		}
		return winner, "changed in the " + changer + ", deleted in the " + deleter, nil
	}
	if s.base.Type != s.ours.Type {
		s.base = snapshot.Entry{}
	}
	merged, clash = mergeAttributes(s, g.opts.Force)
	switch {
	case s.base.SameData(s.theirs) || s.ours.SameData(s.theirs):
		return merged, clash, nil
	case s.base.SameData(s.ours):
		return withData(merged, s.theirs), clash, nil
	}
	rules, err := g.textRulesOf(path)
	if err != nil {
		return merged, "", err
	}
	text, clean, isText, err := g.mergeText(s, rules)
	if err != nil {
		return merged, "", err
	}
	addedTwice := !s.base.Exists() && (!rules.union || !clean)
	switch {
	case addedTwice:
		clash = "added on both sides"
	case rules.whole:
		clash = "changed on both sides, and its attributes rule out a merge by line"
	case !clean:
		clash = "changed on both sides"
	}
	// Git cannot read its own files once they hold conflict markers.
	if _, inGit := gitDirOf(path); inGit && !clean && !g.opts.Force {
		return withData(merged, winner), clash, nil
	}
	if !isText || g.purpose != forUpdate && (!clean && !g.opts.Force || addedTwice) {
		return withData(merged, winner), clash, nil
	}
	merged, err = g.Trees.WriteFile(withData(merged, s.theirs), bytes.NewReader(text))
	return merged, clash, err
}

// withData returns e holding what from holds.
func withData(e, from snapshot.Entry) snapshot.Entry {
	e.Size, e.Content, e.Blocks, e.Target, e.Rdev = from.Size, from.Content, from.Blocks, from.Target, from.Rdev
	e.Mtime = from.Mtime
	return e
}

func (g *treeMerge) mergeText(s trio, rules textRules) (text []byte, clean, isText bool, err error) {
	if rules.whole || s.ours.Type != snapshot.TypeFile || max(s.base.Size, s.ours.Size, s.theirs.Size) > maxMergeSize {
		return nil, false, false, nil
	}
	var sides [3][]byte
	for i, e := range []snapshot.Entry{s.base, s.ours, s.theirs} {
		if sides[i], isText, err = readText(g.Trees, e); err != nil || !isText {
			return nil, false, false, err
		}
	}
	if rules.anyEnding {
		sides = withOneEnding(sides)
	}
	var conflicts int
	switch {
	case rules.union:
		text, err = textdiff.MergeUnion(g.ctx, sides[0], sides[1], sides[2])
	case g.opts.Force:
		// Theirs wins the lines in dispute, and no others.
		text, conflicts, err = textdiff.MergeOverruling(g.ctx, sides[0], sides[1], sides[2])
	default:
		text, conflicts, err = textdiff.Merge(g.ctx, sides[0], sides[1], sides[2], sandboxLabel+notePath(g.Name), sourceLabel)
	}
	if errors.Is(err, textdiff.ErrTooManyChanges) {
		return nil, false, false, nil // a conflict of the whole file, as for a binary one
	}
	return text, conflicts == 0, true, err
}

// startsBinary reports whether e is a file that does not begin like text.
func startsBinary(trees *snapshot.Store, e snapshot.Entry) (bool, error) {
	if e.Type != snapshot.TypeFile {
		return false, nil
	}
	head, err := io.ReadAll(io.LimitReader(trees.Open(e), textdiff.HeadSize))
	return textdiff.IsBinary(head), err
}

// mergeAttributes returns ours with the mode and the extended attributes of the
// two sides merged, and what clashed, if anything.
func mergeAttributes(s trio, theirsWins bool) (merged snapshot.Entry, clash string) {
	merged = s.ours
	if s.theirs.Perm != s.ours.Perm && (!s.base.Exists() || s.theirs.Perm != s.base.Perm) {
		oursChanged := !s.base.Exists() || s.ours.Perm != s.base.Perm
		if oursChanged {
			clash = "given another mode on each side"
		}
		if !oursChanged || theirsWins {
			merged.Perm = s.theirs.Perm
		}
	}
	type attribute struct {
		value string
		set   bool
	}
	get := func(e snapshot.Entry, name string) attribute {
		value, set := e.Xattrs.Get(name)
		return attribute{value, set}
	}
	for _, side := range []snapshot.Entry{s.base, s.theirs} {
		for name := range side.Xattrs.All() {
			base, ours, theirs := get(s.base, name), get(s.ours, name), get(s.theirs, name)
			if theirs == base || theirs == ours {
				continue
			}
			if ours != base {
				if clash = "given other extended attributes on each side"; !theirsWins {
					continue
				}
			}
			if merged.Xattrs = merged.Xattrs.Without(name); theirs.set {
				merged.Xattrs = merged.Xattrs.With(name, theirs.value)
			}
		}
	}
	return merged, clash
}
