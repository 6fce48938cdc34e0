package engine

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// maxSymlinks is Linux's limit on the links in one path.
const maxSymlinks = 40

// inside returns the path in the tree of a place in the sandbox or its source.
func (s *sandbox) inside(abs string) (string, bool) {
	if rel, ok := abspath.Below(s.path(), abs); ok {
		return rel, true
	}
	return abspath.Below(s.source(), abs)
}

// treePath turns a user's path into a path in the tree.
func (s *sandbox) treePath(cwd, arg api.Text) (string, error) {
	path := string(arg)
	if path == "" || strings.IndexByte(path, 0) >= 0 {
		return "", api.Errorf(api.ErrInvalid, "%s is not a path", phrase.Quote(path))
	}
	var rel string
	var ok bool
	if filepath.IsAbs(path) {
		rel, ok = s.inside(filepath.Clean(path))
	} else {
		dir, _ := s.inside(string(cwd))
		rel = filepath.Join(dir, path)
		ok = filepath.IsLocal(rel)
	}
	if !ok {
		rel, ok = s.reachedBy(cwd, arg)
	}
	if !ok {
		return "", api.Errorf(api.ErrInvalid, "%s lies outside the sandbox %s", phrase.Quote(path), s.name)
	}
	if rel == "." {
		rel = ""
	}
	return rel, checkLimits(rel)
}

// checkLimits refuses a path that no mount would make, before it is walked.
func checkLimits(path string) error {
	if strings.Count(path, "/") > snapshot.MaxDepth {
		return api.Errorf(api.ErrInvalid, "the path is more than %d directories deep", snapshot.MaxDepth)
	}
	for name := range strings.SplitSeq(path, "/") {
		if len(name) > snapshot.MaxName {
			return api.Errorf(api.ErrInvalid, "a name in the path is longer than %d bytes", snapshot.MaxName)
		}
	}
	return nil
}

// reachedBy is inside for a path that comes from outside, perhaps through
// symlinks. Those in the source are not followed: the sandbox has its own.
func (s *sandbox) reachedBy(cwd, arg api.Text) (string, bool) {
	path := string(arg)
	if !filepath.IsAbs(path) {
		if _, in := s.inside(string(cwd)); !in {
			return "", false
		}
		path = string(cwd) + "/" + path
	}
	shut := map[string]bool{s.source(): true}
	for _, other := range s.e.all() {
		shut[other.path()] = true
	}
	path, err := resolve(path, func(dir string) bool { return shut[dir] })
	if err != nil {
		return "", false
	}
	return s.inside(path)
}

func (s *sandbox) treePaths(cwd api.Text, args []api.Text) (paths []string, err error) {
	for _, arg := range args {
		path, err := s.treePath(cwd, arg)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// withinAny reports whether path lies at or below one of dirs.
func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return snapshot.Within(path, dir) })
}

// inGitDir reports whether a path of a tree is, or lies in, a .git at any depth.
func inGitDir(path string) bool { return strings.Contains("/"+path+"/", "/.git/") }

// follow resolves the symlinks of a path within tree, and never leaves it.
func (s *sandbox) follow(tree snapshot.Entry, path string) (string, error) {
	done, links := "", 0
	for rest := path; rest != ""; {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" || name == "." {
			continue
		}
		leaves := name == ".." && done == ""
		if name == ".." {
			done, _ = snapshot.Split(done)
		} else if e, err := s.trees.Find(tree, snapshot.Join(done, name)); err != nil {
			return "", err
		} else if e.Type == snapshot.TypeOpaque {
			return "", api.Errorf(api.ErrNotFound, "%s was left out of the sandbox", phrase.Quote(snapshot.Join(done, name)))
		} else if e.Type != snapshot.TypeSymlink {
			done = snapshot.Join(done, name)
		} else if links++; links > maxSymlinks {
			return "", api.Errorf(api.ErrFailed, "its symlinks form a loop")
		} else if !filepath.IsAbs(e.Target) {
			rest = e.Target + "/" + rest
		} else {
			rel, ok := s.inside(filepath.Clean(e.Target))
			done, rest, leaves = "", rel+"/"+rest, !ok
		}
		if leaves {
			return "", api.Errorf(api.ErrInvalid, "a symlink on the way leads out of the sandbox")
		}
	}
	return done, nil
}

// Among a sandbox's changes and paths, those inside a container are absolute.
func inContainer(path string) bool { return strings.HasPrefix(path, "/") }

// anyPaths is treePaths that takes an absolute path outside the sandbox for one
// inside its containers, if it has any.
func (s *sandbox) anyPaths(cwd api.Text, args []api.Text) (paths []string, err error) {
	for _, arg := range args {
		at, err := s.treePath(cwd, arg)
		if err != nil && inContainer(string(arg)) && len(s.head().Containers) > 0 {
			at, err = path.Clean(string(arg)), nil
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, at)
	}
	return paths, nil
}

// splitPaths parts the result of anyPaths into paths of the two kinds of tree.
func splitPaths(paths []string) (workspace, containers []string) {
	for _, at := range paths {
		if inContainer(at) {
			containers = append(containers, at[1:])
		} else {
			workspace = append(workspace, at)
		}
	}
	return workspace, containers
}
