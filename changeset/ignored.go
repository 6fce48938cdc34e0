package changeset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/ignore"
	"github.com/snapfs-go/snapfs/snapshot"
)

// maxIgnoreFile is the size above which git, too, passes over a file of rules.
const maxIgnoreFile = 100 << 20

// ReadsToList reports whether [Diff] may have to read a file of that name, to
// tell which changes are ignored. It can do without the content of all others.
func ReadsToList(name string) bool {
	switch name {
	case ".gitignore", ".git", "commondir", "exclude", "index":
		return true
	}
	return strings.HasPrefix(name, "sharedindex.")
}

// gitDirOf returns the git directory that is path or holds it. The git
// directories of submodules lie inside that of their superproject.
func gitDirOf(path string) (dir string, ok bool) {
	end := 0
	for name := range strings.SplitSeq(path, "/") {
		if end += len(name); name == ".git" {
			return path[:end], true
		}
		end++
	}
	return "", false
}

// ignorer tells which paths git ignores in one tree. It reads a directory's
// rules when first asked about a path in it, and an index only once a rule has
// matched. It is not safe for concurrent use.
//
// As with git, a nested repository answers to its own rules and index alone.
// The user's global rules are not part of a tree, and count only if they are given.
type ignorer struct {
	trees *snapshot.Store
	root  snapshot.Entry
	dirs  map[string]*ignoreScope
	// onDisk, if set, is a real directory that is read in place of the tree.
	onDisk string
	// user, if set, holds the user's global rules, which any other overrules.
	user *ignore.Rules
}

// ignoreScope is what holds for the names in one directory.
type ignoreScope struct {
	entry snapshot.Entry
	repo  *ignoreRepo
	files []ignoreFile // the last has the first say
	match ignoreMatch  // of the directory itself or one above it
}

type ignoreFile struct {
	path  string
	dir   string // that its patterns are relative to
	rules ignore.Rules
}

// ignoreMatch says why a path is ignored. It is zero if the path is not.
type ignoreMatch struct {
	file *ignoreFile
	dir  string // the topmost directory that matched, if any did
}

func newIgnorer(trees *snapshot.Store, root snapshot.Entry) *ignorer {
	return &ignorer{trees: trees, root: root, dirs: map[string]*ignoreScope{}}
}

// ignored reports whether a rule matches path, or a directory above it, and git
// tracks nothing at or below it. The path need not exist. Nothing in a git
// directory is ignored.
func (ig *ignorer) ignored(path string, isDir bool) (bool, error) {
	match, err := ig.explain(path, isDir)
	return match.file != nil, err
}

func (ig *ignorer) explain(path string, isDir bool) (ignoreMatch, error) {
	if _, inGit := gitDirOf(path); inGit || path == "" {
		return ignoreMatch{}, nil
	}
	dir, _ := snapshot.Split(path)
	scope, err := ig.scope(dir)
	if err != nil {
		return ignoreMatch{}, err
	}
	match := scope.matchName(path, isDir)
	if match.file == nil {
		return match, nil
	}
	if tracked, err := ig.tracked(scope.repo, path); tracked || err != nil {
		return ignoreMatch{}, err
	}
	return match, nil
}

func (s *ignoreScope) matchName(path string, isDir bool) ignoreMatch {
	if s.match.file != nil {
		return s.match
	}
	for i := len(s.files) - 1; i >= 0; i-- {
		file := &s.files[i]
		switch ignored, decided := file.rules.Match(ignoreRelative(path, file.dir), isDir); {
		case !decided:
		case !ignored:
			return ignoreMatch{}
		case isDir:
			return ignoreMatch{file, path}
		default:
			return ignoreMatch{file: file}
		}
	}
	return ignoreMatch{}
}

func ignoreRelative(path, dir string) string { return strings.TrimPrefix(path[len(dir):], "/") }

func (ig *ignorer) scope(dir string) (*ignoreScope, error) {
	if s, ok := ig.dirs[dir]; ok {
		return s, nil
	}
	s := &ignoreScope{entry: ig.root, repo: &ignoreRepo{}}
	if dir != "" {
		above, name := snapshot.Split(dir)
		parent, err := ig.scope(above)
		if err != nil {
			return nil, err
		}
		s.repo, s.files, s.match = parent.repo, slices.Clip(parent.files), parent.matchName(dir, true)
		if s.entry, err = ig.lookup(above, parent.entry, name); err != nil {
			return nil, err
		}
	}
	if err := ig.loadRules(s, dir); err != nil {
		return nil, fmt.Errorf("read the ignore rules of %q: %w", dir, err)
	}
	ig.dirs[dir] = s
	return s, nil
}

func (ig *ignorer) loadRules(s *ignoreScope, dir string) error {
	repo, err := ig.repoAt(dir, s.entry)
	if err != nil {
		return err
	}
	var paths []string
	if repo != nil {
		s.repo, s.files, s.match = repo, nil, ignoreMatch{}
		if ig.user != nil {
			s.files = []ignoreFile{{dir: dir, rules: *ig.user}}
		}
		paths = append(paths, snapshot.Join(repo.commonDir, "info/exclude"))
	}
	if s.match.file != nil {
		return nil // no rule brings back what is in an ignored directory
	}
	for _, path := range append(paths, snapshot.Join(dir, ".gitignore")) {
		data, err := ig.read(path, maxIgnoreFile)
		if err != nil {
			return err
		}
		if len(data) > 0 {
			s.files = append(s.files, ignoreFile{path, dir, ignore.Parse(data)})
		}
	}
	return nil
}
