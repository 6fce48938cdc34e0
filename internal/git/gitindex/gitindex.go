// Package gitindex reads what git's index says is staged. It leaves out the
// stat data and the caches, so an index that was only refreshed reads the same.
//
// It knows versions 2 to 4, SHA-1 and SHA-256, and split and sparse indexes.
// The format is in git's gitformat-index(5).
package gitindex

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrUnreadable reports an index that is damaged, or that needs a feature that
// this package does not know.
var ErrUnreadable = errors.New("unreadable git index")

// modeGitlink marks a submodule. Its id is a commit's.
const modeGitlink = 0o160000

// Flags are what a user has set on an entry.
type Flags uint8

// The flags of an entry.
const (
	AssumeUnchanged Flags = 1 << iota
	SkipWorktree
	IntentToAdd
)

// Entry is one staged path. Entries can be compared with ==.
type Entry struct {
	Path  string // with a final slash for a whole tree outside a sparse checkout
	Mode  uint32
	ID    string // of the object, in hexadecimal
	Stage uint8  // 0, or in a conflict 1 (base), 2 (ours) or 3 (theirs)
	Flags Flags
}

// Index is the entries of an index, sorted by path and then by stage.
type Index []Entry

// Parse decodes the file "index" of a git directory. A split index keeps most
// of its entries in a second file there, which Parse gets by name from
// readShared. If that is nil, a split index is unreadable.
func Parse(data []byte, readShared func(name string) ([]byte, error)) (Index, error) {
	f, err := decode(data)
	if err != nil {
		return nil, err
	}
	if f.link != nil {
		if f.entries, err = f.join(readShared); err != nil {
			return nil, err
		}
	}
	for i, e := range f.entries {
		if e.Path == "" || i > 0 && compare(f.entries[i-1], e) >= 0 {
			return nil, unreadable("entries are out of order")
		}
	}
	return f.entries, nil
}

func compare(a, b Entry) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Stage, b.Stage))
}

func unreadable(why string) error { return fmt.Errorf("%w: %s", ErrUnreadable, why) }

// Tracks reports whether path, or anything below it, is in the index. What lies
// in a sparse directory or in a submodule is not listed, and counts as tracked.
func (ix Index) Tracks(path string) bool {
	if ix.from(path).Path == path || strings.HasPrefix(ix.from(path+"/").Path, path+"/") {
		return true
	}
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		if e := ix.from(path[:i]); e.Path == path[:i] && e.Mode == modeGitlink || ix.from(path[:i+1]).Path == path[:i+1] {
			return true
		}
	}
	return false
}

// HasRoomFor reports whether a file can be added at path with no entry replaced.
func (ix Index) HasRoomFor(path string) bool {
	for i := range len(path) {
		if path[i] == '/' && ix.from(path[:i]).Path == path[:i] {
			return false
		}
	}
	return !ix.Tracks(path)
}

// HasMarks reports whether any entry has a flag.
func (ix Index) HasMarks() bool {
	return slices.ContainsFunc(ix, func(e Entry) bool { return e.Flags != 0 })
}

// Marks returns the flags of the file at path, or of the sparse directory that it
// lies in, and whether there is either.
func (ix Index) Marks(path string) (Flags, bool) {
	if e := ix.from(path); e.Path == path {
		return e.Flags, true
	}
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		if e := ix.from(path[:i+1]); e.Path == path[:i+1] {
			return e.Flags, true
		}
	}
	return 0, false
}

// from returns the first entry at or after path, if there is one.
func (ix Index) from(path string) Entry {
	if i, _ := slices.BinarySearchFunc(ix, Entry{Path: path}, compare); i < len(ix) {
		return ix[i]
	}
	return Entry{}
}
