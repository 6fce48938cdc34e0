package snapshot

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// Lookup returns the entry called name in dir. It is absent if there is none,
// or if dir is no directory.
func (s *Store) Lookup(dir Entry, name string) (Entry, error) {
	if !dir.IsDir() || dir.Content.IsZero() {
		return Entry{}, nil
	}
	n, err := s.dirNode(dir.Content)
	for err == nil && n.level > 0 {
		i := sort.Search(len(n.children), func(i int) bool { return n.children[i].last >= name })
		if i == len(n.children) {
			return Entry{}, nil
		}
		n, err = s.child(n.level, n.children[i])
	}
	if err != nil {
		return Entry{}, err
	}
	i := sort.Search(len(n.entries), func(i int) bool { return n.entries[i].Name >= name })
	if i < len(n.entries) && n.entries[i].Name == name {
		return n.entries[i], nil
	}
	return Entry{}, nil
}

// Find returns the entry at path, or an absent one. It follows no symlink.
func (s *Store) Find(root Entry, path string) (e Entry, err error) {
	if path == "" {
		return root, nil
	}
	e = root
	for name := range strings.SplitSeq(path, "/") {
		if e, err = s.Lookup(e, name); err != nil || !e.Exists() {
			break
		}
	}
	return e, err
}

// List returns the entries of dir sorted by name, opaque ones too. The result
// may be shared, and must not be changed. Anything but a directory has none.
func (s *Store) List(dir Entry) ([]Entry, error) {
	leaves, err := s.leaves(dir)
	if err != nil {
		return nil, err
	}
	parts := make([][]Entry, len(leaves))
	for i, leaf := range leaves {
		if parts[i], err = s.leafEntries(leaf); err != nil {
			return nil, err
		}
	}
	if len(parts) == 1 {
		return slices.Clip(parts[0]), nil
	}
	return slices.Concat(parts...), nil
}

// leaves lists the leaves of dir in order, reading only its indexes.
func (s *Store) leaves(dir Entry) ([]dirRef, error) {
	if !dir.IsDir() || dir.Content.IsZero() {
		return nil, nil
	}
	n, err := s.dirNode(dir.Content)
	if err != nil {
		return nil, err
	}
	if n.level == 0 {
		return []dirRef{n.summary(dir.Content)}, nil
	}
	refs := n.children
	for level := n.level; level > 1; level-- {
		var below []dirRef
		for _, ref := range refs {
			if n, err = s.child(level, ref); err != nil {
				return nil, err
			}
			below = append(below, n.children...)
		}
		refs = below
	}
	return refs, nil
}

func (s *Store) leafEntries(ref dirRef) ([]Entry, error) {
	n, err := s.child(1, ref)
	if err != nil {
		return nil, err
	}
	return n.entries, nil
}

// DiffDir calls fn, in order of name, for each name whose entry in a is not ==
// its entry in b. A missing side is absent but carries the name. It does not
// descend, and does not read the parts that the two directories share. Anything
// but a directory counts as an empty one.
func (s *Store) DiffDir(a, b Entry, fn func(a, b Entry) error) error {
	if a.IsDir() && b.IsDir() && a.Content == b.Content {
		return nil
	}
	x, y := dirCursor{store: s}, dirCursor{store: s}
	x.leaves, x.err = s.leaves(a)
	y.leaves, y.err = s.leaves(b)
	for {
		for x.atLeaf() && y.atLeaf() && x.leaves[0].hash == y.leaves[0].hash {
			x.leaves, y.leaves = x.leaves[1:], y.leaves[1:]
		}
		ex, ey := x.peek(), y.peek()
		var err error
		switch {
		case x.err != nil || y.err != nil:
			return cmp.Or(x.err, y.err)
		case ex == nil && ey == nil:
			return nil
		case ey == nil || ex != nil && ex.Name < ey.Name:
			err = fn(*ex, Entry{Name: ex.Name})
			x.entries = x.entries[1:]
		case ex == nil || ey.Name < ex.Name:
			err = fn(Entry{Name: ey.Name}, *ey)
			y.entries = y.entries[1:]
		default:
			if *ex != *ey {
				err = fn(*ex, *ey)
			}
			x.entries, y.entries = x.entries[1:], y.entries[1:]
		}
		if err != nil {
			return err
		}
	}
}

// dirCursor walks a directory leaf by leaf.
type dirCursor struct {
	store   *Store
	entries []Entry  // what is left of the present leaf
	leaves  []dirRef // those after it
	err     error
}

func (c *dirCursor) atLeaf() bool { return len(c.entries) == 0 && len(c.leaves) > 0 }

func (c *dirCursor) peek() *Entry {
	if c.err == nil && c.atLeaf() {
		c.entries, c.err = c.store.leafEntries(c.leaves[0])
		c.leaves = c.leaves[1:]
	}
	if len(c.entries) == 0 {
		return nil
	}
	return &c.entries[0]
}
