// Package stale looks for a sign that a sandbox's source has changed since the
// sandbox last saw it. That is only a hint, so unlike an import it takes no lock,
// stores nothing, stops at the first difference, and passes over what it cannot read.
package stale

import (
	"context"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/ignore"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Source is a real directory, and the tree that it was when last seen.
type Source struct {
	Dir   string
	Trees *snapshot.Store
	Base  snapshot.Entry
	// Skip, unless nil, tells the paths that an import would leave unread.
	Skip func(path string, isDir bool) bool
}

// A search's budget is counted in names that it looks at. Other work is converted.
const (
	// bytesPerName are read of a file for the cost of a name.
	bytesPerName = 16 << 10
	// namesPerFolder is the cost of listing a directory.
	namesPerFolder = 4
	// listingPerName is a generous guess of what a name adds to its directory's size.
	listingPerName = 128
)

// Find returns a path at which the source differs, or "". It looks at the paths in
// first, and then breadth first below those and the root, until it has spent budget.
// whole reports that it left nothing out for lack of budget.
func (src Source) Find(ctx context.Context, first []string, budget int) (path string, whole bool) {
	root, err := dirfd.OpenRoot(src.Dir)
	if err != nil {
		return "", true
	}
	defer root.Close()
	// A mount may be one that this very process serves.
	mounts, err := root.Mounts()
	if err != nil {
		return "", true
	}
	s := &search{Source: src, root: root, mounts: mounts, budget: budget, folders: map[string]*folder{}}
	top := &folder{base: src.Base}
	for _, path := range first {
		if s.differsAlong(top, path) {
			return s.found, true
		}
	}
	s.enqueue(top)
	for len(s.queue) > 0 && ctx.Err() == nil && s.spend(namesPerFolder) {
		if s.differsIn(s.queue[0]) {
			return s.found, true
		}
		s.queue = s.queue[1:]
	}
	return "", !s.leftOut && len(s.queue) == 0
}

// search is the state of one Find.
type search struct {
	Source
	root   dirfd.FD
	mounts map[string]string

	budget  int
	leftOut bool
	found   string
	// folders holds each directory that has been met, and queue those to be listed.
	folders map[string]*folder
	queue   []*folder
}

// folder is a directory of the source.
type folder struct {
	path   string
	parent *folder
	// base is absent if the directory is new.
	base snapshot.Entry
	// rules are those of its own ignore files, once they have been read.
	rules     []ignore.Rules
	rulesRead bool
	queued    bool
}

// differsAlong compares one path, and the directories that lead to it.
func (s *search) differsAlong(dir *folder, path string) bool {
	if path == "" || path == "." {
		s.enqueue(dir)
		return false
	}
	name, rest, _ := strings.Cut(path, "/")
	old, err := s.Trees.Lookup(dir.base, name)
	if err != nil {
		return false
	}
	child, differs := s.compare(dir, name, old)
	return differs || child != nil && s.differsAlong(child, rest)
}

func (s *search) enqueue(dir *folder) {
	if !dir.queued {
		dir.queued = true
		s.queue = append(s.queue, dir)
	}
}

// differsIn compares the names in one directory, and queues its subdirectories.
func (s *search) differsIn(dir *folder) bool {
	for _, old := range s.list(dir) {
		if !s.spend(1) {
			return false
		}
		child, differs := s.compare(dir, old.Name, old)
		if differs {
			return true
		}
		if child != nil {
			s.enqueue(child)
		}
	}
	return false
}

// list returns the base's entries of a directory, and absent ones for its new names.
func (s *search) list(dir *folder) []snapshot.Entry {
	fd, err := s.root.OpenDir("./" + dir.path)
	if err != nil {
		return nil
	}
	defer fd.Close()
	st, err := fd.Stat()
	if err != nil {
		return nil
	}
	if st.Size/listingPerName > int64(s.budget) {
		s.leftOut = true
		return nil
	}
	names, err := fd.Names()
	if err != nil {
		return nil
	}
	olds, err := s.Trees.List(dir.base)
	if err != nil {
		return nil
	}
	entries := slices.Clone(olds)
	for _, name := range names {
		_, known := slices.BinarySearchFunc(olds, name, func(e snapshot.Entry, name string) int { return strings.Compare(e.Name, name) })
		if !known {
			entries = append(entries, snapshot.Entry{Name: name})
		}
	}
	return entries
}

func (s *search) spend(cost int64) bool {
	if cost > int64(s.budget) {
		s.leftOut = true
		return false
	}
	s.budget -= int(cost)
	return true
}
