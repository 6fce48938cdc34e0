package snapshot

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
)

// Whether a file's other names lie inside the source is known only when the
// walk ends. So the walk guesses that all is as in the previous import, and
// wrong guesses are mended afterwards.
type linkTable struct {
	content sync.Map // entries of large files that have been read, by inode number

	mu    sync.Mutex // guards names
	names []linkName

	// unexplained says that some file has only new names, and more links than those.
	unexplained bool
}

// linkName is one name of a file that has several. It is small, since a
// package manager may link every file of a tree to a store outside it.
type linkName struct {
	dir     *sourceDir
	name    string
	ino     uint64
	digest  uint64 // of all that the names of one file must agree in
	links   uint32
	guessed bool
	// isNew says that the name did not stand for this file in the previous import.
	isNew bool
}

func (a linkName) comparePath(b linkName) int {
	return cmp.Or(strings.Compare(a.dir.path, b.dir.path), strings.Compare(a.name, b.name))
}

func (t *linkTable) note(d *sourceDir, e, old *Entry, links uint64) {
	file := *e
	file.Name = ""
	if old.Link == e.Ino {
		e.Link = e.Ino
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.names = append(t.names, linkName{
		dir: d, name: e.Name, ino: e.Ino, digest: maphash.Comparable(digestSeed, file),
		links: uint32(links), guessed: e.Link != 0, isNew: old.Ino != e.Ino,
	})
}

func (im *importer) settleLinks(root Entry) (Entry, error) {
	names := im.links.names
	slices.SortFunc(names, func(a, b linkName) int { return cmp.Or(cmp.Compare(a.ino, b.ino), a.comparePath(b)) })
	// A directory that was read twice has noted its names twice.
	names = slices.CompactFunc(names, func(a, b linkName) bool { return a.dir.path == b.dir.path && a.name == b.name })
	var wrong []linkName
	for len(names) > 0 {
		n, agree := 1, true
		for ; n < len(names) && names[n].ino == names[0].ino; n++ {
			agree = agree && names[n].digest == names[0].digest
		}
		if n < int(names[0].links) && !slices.ContainsFunc(names[:n], func(name linkName) bool { return !name.isNew }) {
			im.links.unexplained = true
		}
		for _, name := range names[:n] {
			if !agree {
				im.warn(Join(name.dir.path, name.name), reasonChanging+", so its names are kept as separate files")
			}
			if name.guessed != (n > 1 && agree) {
				wrong = append(wrong, name)
			}
		}
		names = names[n:]
	}
	slices.SortFunc(wrong, linkName.comparePath)
	for batch := range slices.Chunk(wrong, importBatch) {
		var err error
		if root, err = im.store.flipLinks(root, batch); err != nil {
			return Entry{}, err
		}
	}
	return root, nil
}

func (s *Store) flipLinks(root Entry, names []linkName) (Entry, error) {
	edits := make(map[string]Entry, len(names))
	for _, name := range names {
		path := Join(name.dir.path, name.name)
		e, err := s.Find(root, path)
		if err != nil {
			return Entry{}, err
		}
		if e.Ino == name.ino {
			e.Link = flagIf(!name.guessed, e.Ino)
			edits[path] = e
		}
	}
	return s.Edit(root, edits)
}
