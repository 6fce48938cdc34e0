package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// ValidName reports whether name can stand in a directory.
func ValidName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= MaxName &&
		strings.IndexByte(name, '/') < 0 && strings.IndexByte(name, 0) < 0
}

// Join appends name to the path of a directory.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// Split parts a path into its directory and its last name.
func Split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool {
	return dir == "" || strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/')
}

// Edit returns root with each entry of edits put at its path; an absent entry
// removes the path with all below it. An edit of a directory comes before
// those below it, whose parents must then exist. Directories keep their times.
func (s *Store) Edit(root Entry, edits map[string]Entry) (Entry, error) {
	var top editNode
	for path, e := range edits {
		n := &top
		if path != "" {
			for name := range strings.SplitSeq(path, "/") {
				n = n.child(name)
			}
		}
		n.entry = &e
	}
	return s.applyEdits(root, "", &top)
}

type editNode struct {
	entry    *Entry
	children map[string]*editNode
}

func (n *editNode) child(name string) *editNode {
	if n.children == nil {
		n.children = map[string]*editNode{}
	}
	if n.children[name] == nil {
		n.children[name] = &editNode{}
	}
	return n.children[name]
}

func (s *Store) applyEdits(e Entry, path string, n *editNode) (Entry, error) {
	if n.entry != nil {
		e = *n.entry
	}
	_, e.Name = Split(path)
	edits := make([]Entry, 0, len(n.children))
	for name, below := range n.children {
		old, err := s.Lookup(e, name)
		if err != nil {
			return Entry{}, err
		}
		edited, err := s.applyEdits(old, Join(path, name), below)
		if err != nil {
			return Entry{}, err
		}
		if edited != old && (edited.Exists() || old.Exists()) {
			edits = append(edits, edited)
		}
	}
	if len(edits) == 0 {
		return e, nil
	}
	if !e.IsDir() {
		return Entry{}, fmt.Errorf("%q: %w", path, ErrNotDir)
	}
	return s.EditDir(e, edits)
}

// Walk calls fn for e, which stands at path, and for all below it, parents
// first and in order of name. Opaque entries are included. If fn returns
// [fs.SkipDir], Walk does not descend into that entry.
func (s *Store) Walk(e Entry, path string, fn func(path string, e Entry) error) error {
	if err := fn(path, e); err != nil {
		if errors.Is(err, fs.SkipDir) {
			return nil
		}
		return err
	}
	entries, err := s.List(e)
	if err != nil {
		return fmt.Errorf("list %q: %w", path, err)
	}
	for _, child := range entries {
		if err := s.Walk(child, Join(path, child.Name), fn); err != nil {
			return err
		}
	}
	return nil
}

// Links returns the paths of the hard-linked files below root, by link id. It
// reads only the directories that hold any.
func (s *Store) Links(root Entry) (map[uint64][]string, error) {
	links := map[uint64][]string{}
	return links, s.Walk(root, "", func(path string, e Entry) error {
		if e.Link != 0 {
			links[e.Link] = append(links[e.Link], path)
		}
		if !e.HasLinks {
			return fs.SkipDir
		}
		return nil
	})
}
