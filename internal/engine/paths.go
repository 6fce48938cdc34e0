package engine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// treePaths turns the paths that users give into paths in one sandbox's tree,
// which are relative to its root, with "" for the root itself.
type treePaths struct {
	rec       *record.Handle
	sandboxes *registry
}

// inside returns the tree path of a place in the sandbox or its source.
func (p treePaths) inside(abs string) (string, bool) {
	if rel, ok := abspath.Below(p.rec.Path(), abs); ok {
		return rel, true
	}
	return abspath.Below(p.rec.Source(), abs)
}

func (p treePaths) one(cwd, arg api.Text) (string, error) {
	path := string(arg)
	if path == "" || strings.IndexByte(path, 0) >= 0 {
		return "", api.Errorf(api.ErrInvalid, "%s is not a path", phrase.Quote(path))
	}
	var rel string
	var ok bool
	if filepath.IsAbs(path) {
		rel, ok = p.inside(filepath.Clean(path))
	} else {
		dir, _ := p.inside(string(cwd))
		rel = filepath.Join(dir, path)
		ok = filepath.IsLocal(rel)
	}
	if !ok {
		rel, ok = p.fromOutside(cwd, arg)
	}
	if !ok {
		return "", api.Errorf(api.ErrInvalid, "%s lies outside the sandbox %s", phrase.Quote(path), p.rec.Name)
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

// fromOutside is inside for a path that starts outside, and may lead in through
// symlinks. Those in the source are not followed, since the sandbox has its own.
func (p treePaths) fromOutside(cwd, arg api.Text) (string, bool) {
	path := string(arg)
	if !filepath.IsAbs(path) {
		if _, in := p.inside(string(cwd)); !in {
			return "", false
		}
		path = string(cwd) + "/" + path
	}
	closed := map[string]bool{p.rec.Source(): true}
	for _, other := range p.sandboxes.withTrials() {
		closed[other.rec.Path()] = true
	}
	path, err := resolve(path, func(dir string) bool { return closed[dir] })
	if err != nil {
		return "", false
	}
	return p.inside(path)
}

func (p treePaths) all(cwd api.Text, args []api.Text) (paths []string, err error) {
	for _, arg := range args {
		path, err := p.one(cwd, arg)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// allOrInContainers is all, but takes an absolute path outside the sandbox for one
// inside its containers, if it has any. Such a path stays absolute.
func (p treePaths) allOrInContainers(cwd api.Text, args []api.Text) (paths []string, err error) {
	for _, arg := range args {
		path, err := p.one(cwd, arg)
		if err != nil && containers.IsInside(string(arg)) && len(p.rec.Head().Containers) > 0 {
			path, err = filepath.Clean(string(arg)), nil
		}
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

// follow resolves the symlinks of a path within tree, and never leaves it.
func (p treePaths) follow(tree snapshot.Entry, path string) (string, error) {
	errLeaves := api.Errorf(api.ErrInvalid, "a symlink on the way leads out of the sandbox")
	done, rest, links := "", path, 0
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		switch {
		case name == "" || name == ".":
			continue
		case name == ".." && done == "":
			return "", errLeaves
		case name == "..":
			done, _ = snapshot.Split(done)
			continue
		}
		next := snapshot.Join(done, name)
		e, err := p.rec.Trees.Find(tree, next)
		switch {
		case err != nil:
			return "", err
		case e.Type == snapshot.TypeOpaque:
			return "", api.Errorf(api.ErrNotFound, "%s was left out of the sandbox", phrase.Quote(next))
		case e.Type != snapshot.TypeSymlink:
			done = next
			continue
		case links == maxSymlinks:
			return "", api.Errorf(api.ErrFailed, "its symlinks form a loop")
		}
		links++
		target := e.Target
		if filepath.IsAbs(target) {
			var ok bool
			if target, ok = p.inside(filepath.Clean(target)); !ok {
				return "", errLeaves
			}
			done = ""
		}
		rest = target + "/" + rest
	}
	return done, nil
}

// file returns the path, with symlinks followed, and the entry of the regular file
// that req names. The entry is absent if there is none.
func (p treePaths) file(tree snapshot.Entry, req api.FileRequest) (path string, file snapshot.Entry, err error) {
	if path, err = p.one(req.Cwd, req.Path); err != nil {
		return "", file, err
	}
	if path, err = p.follow(tree, path); err != nil {
		return "", file, err
	}
	file, err = p.rec.Trees.Find(tree, path)
	if err == nil && file.Exists() && file.Type != snapshot.TypeFile {
		err = api.Errorf(api.ErrFailed, "it is not a regular file")
	}
	return path, file, err
}
