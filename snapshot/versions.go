package snapshot

import (
	"sort"

	"github.com/snapfs-go/snapfs/cas"
)

// A PairFunc is told of an object and of the one that took its place. If it
// returns true, it is told of the objects below the older one too.
type PairFunc func(older, newer cas.Hash) (descend bool, err error)

// Versions pairs the objects of an older tree with those that stand for the same
// part of the same path in a newer one: directory nodes for dirs, and blocks and
// block lists for files. It passes over what is equal, what has no counterpart, and
// what it cannot read.
func (s *Store) Versions(older, newer Entry, dirs, files PairFunc) error {
	v := versions{s, dirs, files}
	return v.entry(older, newer)
}

type versions struct {
	store       *Store
	dirs, files PairFunc
}

func (v versions) entry(older, newer Entry) error {
	switch {
	case older.Type != newer.Type || older.Content.IsZero() || newer.Content.IsZero():
		return nil
	case older.IsDir():
		return v.dir(older.Content, newer.Content, newer)
	}
	return v.file(older.Content, depthOf(older.Size), newer.Content, depthOf(newer.Size))
}

// dir pairs a node with a node of newDir.
func (v versions) dir(older, newer cas.Hash, newDir Entry) error {
	if older == newer {
		return nil
	}
	if descend, err := v.dirs(older, newer); !descend || err != nil {
		return err
	}
	n, err := v.store.dirNode(older)
	if err != nil {
		return nil //nolint:nilerr // What cannot be read has no versions.
	}
	for _, child := range n.children {
		if err := v.dir(child.hash, v.nodeAround(newDir, child.last, n.level-1), newDir); err != nil {
			return err
		}
	}
	for _, e := range n.entries {
		next, _ := v.store.Lookup(newDir, e.Name)
		if err := v.entry(e, next); err != nil {
			return err
		}
	}
	return nil
}

// nodeAround returns the node of dir in which name belongs, at that level or as
// near to it as there is one.
func (v versions) nodeAround(dir Entry, name string, level int) cas.Hash {
	h := dir.Content
	for range maxDirLevel {
		n, err := v.store.dirNode(h)
		if err != nil || n.level <= level {
			break
		}
		i := sort.Search(len(n.children)-1, func(i int) bool { return n.children[i].last >= name })
		h = n.children[i].hash
	}
	return h
}

// file pairs two parts of files that start at the same offset.
func (v versions) file(older cas.Hash, oldDepth int, newer cas.Hash, newDepth int) error {
	if older == newer || older.IsZero() || newer.IsZero() {
		return nil
	}
	if oldDepth > newDepth {
		return v.file(v.firstBelow(older), oldDepth-1, newer, newDepth)
	}
	if oldDepth < newDepth {
		return v.file(older, oldDepth, v.firstBelow(newer), newDepth-1)
	}
	if descend, err := v.files(older, newer); !descend || err != nil || oldDepth == 0 {
		return err
	}
	oldList, _ := v.store.blockList(older)
	newList, _ := v.store.blockList(newer)
	for i := range min(len(oldList), len(newList)) {
		if err := v.file(oldList[i], oldDepth-1, newList[i], oldDepth-1); err != nil {
			return err
		}
	}
	return nil
}

// firstBelow returns the first hash in a block list, or zero.
func (v versions) firstBelow(h cas.Hash) cas.Hash {
	list, _ := v.store.blockList(h)
	if len(list) == 0 {
		return cas.Hash{}
	}
	return list[0]
}
