package changeset

import (
	"bytes"
	"slices"

	"github.com/snapfs-go/snapfs/internal/git/gitattr"
	"github.com/snapfs-go/snapfs/snapshot"
)

// textRules say how a text file that both sides changed is merged.
type textRules struct {
	// whole says that it is not merged by line.
	whole bool
	// union keeps the lines of both sides where they conflict.
	union bool
	// anyEnding says that git stores its lines with LF, whatever they end with.
	anyEnding bool
}

// textRulesOf reads git's attributes for a path. As in git, those of the side that
// is merged into count.
func (g *treeMerge) textRulesOf(path string) (textRules, error) {
	if g.purpose == forBase {
		return textRules{}, nil
	}
	var rules textRules
	if _, inGit := gitDirOf(path); inGit {
		rules.union = isPatternList(path)
	} else {
		values, err := g.ignoredBy[0].attributes(path)
		if err != nil {
			return rules, err
		}
		rules.union = values["merge"] == "union"
		// Any other value names a merge driver. Those are not run, and the file may be
		// one that a merge by line would damage.
		rules.whole = !slices.Contains([]string{"", gitattr.Set, "text", "union"}, values["merge"])
		rules.anyEnding = values["text"] != gitattr.Unset && values["text"]+values["eol"] != ""
	}
	// To keep both sides would leave in the lines that an undo is to take out.
	rules.union = rules.union && g.purpose != forUndo
	return rules, nil
}

// attributes returns what git's attribute files in the tree say of the file at path.
func (ig *ignorer) attributes(path string) (map[string]string, error) {
	dir, _ := snapshot.Split(path)
	scope, err := ig.scope(dir)
	if err != nil {
		return nil, err
	}
	repo := scope.repo
	var files []gitattr.File
	if repo.commonDir != "" {
		data, err := ig.read(snapshot.Join(repo.commonDir, "info/attributes"), maxIgnoreFile)
		if err != nil {
			return nil, err
		}
		files = append(files, gitattr.Parse("", data))
	}
	for ; ; dir, _ = snapshot.Split(dir) {
		data, err := ig.read(snapshot.Join(dir, ".gitattributes"), maxIgnoreFile)
		if err != nil {
			return nil, err
		}
		files = append(files, gitattr.Parse(ignoreRelative(dir, repo.workDir), data))
		if dir == repo.workDir {
			break
		}
	}
	slices.Reverse(files)
	return gitattr.Of(ignoreRelative(path, repo.workDir), files), nil
}

// withOneEnding returns the texts of base, ours and theirs with the same line
// ending: that of the side which changed it. Texts that agree are left as they are.
func withOneEnding(sides [3][]byte) [3][]byte {
	lf, crlf := []byte("\n"), []byte("\r\n")
	base, ours, theirs := bytes.Contains(sides[0], crlf), bytes.Contains(sides[1], crlf), bytes.Contains(sides[2], crlf)
	if base == ours && ours == theirs {
		return sides
	}
	for i, text := range sides {
		sides[i] = bytes.ReplaceAll(text, crlf, lf)
		if !base {
			sides[i] = bytes.ReplaceAll(sides[i], lf, crlf)
		}
	}
	return sides
}
