package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A node ends after a name whose hash says so, once it has nodeMin items. The
// boundaries therefore depend on the names alone, not on the order of edits,
// and an edit moves only the boundaries next to it.
const (
	nodeMin      = 16
	nodeSpread   = 32
	nodeMaxItems = 1024
	nodeMaxBytes = 1 << 20 // of xattrs and targets, which no other bound limits
)

func endsNode(name string, level, items int) bool {
	if items < nodeMin || items >= nodeMaxItems {
		return items >= nodeMin
	}
	const offset, prime = 2166136261, 16777619 // 32-bit FNV-1a
	h := (offset ^ uint32(level)) * prime
	for i := range len(name) {
		h = (h ^ uint32(name[i])) * prime
	}
	return (h^h>>16)%nodeSpread == 0
}

// EditDir returns dir with the given entries put in, each in place of any of
// the same name; an absent entry removes its name. It sorts edits, whose names
// must differ. Of dir's own fields only Content, Subdirs and HasLinks change.
func (s *Store) EditDir(dir Entry, edits []Entry) (Entry, error) {
	return (&dirBuilder{store: s, hot: true}).edit(dir, edits)
}

type dirBuilder struct {
	store *Store
	// hot says that the nodes are few and wanted again soon: they are cached,
	// and not worth the time to compress.
	hot     bool
	pending []Entry
	bulk    int // bytes of xattrs and targets in pending
	leaves  []dirRef
	err     error
}

func (b *dirBuilder) edit(dir Entry, edits []Entry) (Entry, error) {
	if !dir.IsDir() {
		return Entry{}, fmt.Errorf("%q: %w", dir.Name, ErrNotDir)
	}
	if err := sortEdits(edits); err != nil || len(edits) == 0 {
		return dir, err
	}
	old, err := b.store.leaves(dir)
	if err != nil {
		return Entry{}, err
	}
	for i, leaf := range old {
		n := 0
		for n < len(edits) && (edits[n].Name <= leaf.last || i == len(old)-1) {
			n++
		}
		if n == 0 && len(b.pending) == 0 {
			b.leaves = append(b.leaves, leaf)
			continue
		}
		entries, err := b.store.leafEntries(leaf)
		if err != nil {
			return Entry{}, err
		}
		b.merge(entries, edits[:n])
		edits = edits[n:]
	}
	b.merge(nil, edits)
	root := b.finish()
	dir.Content, dir.Subdirs, dir.HasLinks = root.hash, root.subdirs, root.hasLinks
	return dir, b.err
}

func sortEdits(edits []Entry) error {
	slices.SortFunc(edits, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	for i := range edits {
		e := &edits[i]
		if !ValidName(e.Name) || e.Exists() && !e.wellFormed() || i > 0 && edits[i-1].Name == e.Name {
			return fmt.Errorf("entry %q: %w", e.Name, ErrInvalid)
		}
		e.normalize()
	}
	return nil
}

func (b *dirBuilder) merge(entries, edits []Entry) {
	for len(entries)+len(edits) > 0 {
		if b.pending == nil {
			// An edit seldom moves the end of a leaf.
			b.pending = make([]Entry, 0, len(entries)+min(len(edits), nodeMin+2*nodeSpread))
		}
		if len(edits) == 0 || len(entries) > 0 && entries[0].Name < edits[0].Name {
			b.add(&entries[0])
			entries = entries[1:]
			continue
		}
		if len(entries) > 0 && entries[0].Name == edits[0].Name {
			entries = entries[1:]
		}
		if edits[0].Exists() {
			b.add(&edits[0])
		}
		edits = edits[1:]
	}
}

func (b *dirBuilder) add(e *Entry) {
	b.pending = append(b.pending, *e)
	b.bulk += e.Xattrs.Size() + len(e.Target)
	if b.bulk >= nodeMaxBytes || endsNode(e.Name, 0, len(b.pending)) {
		b.endLeaf()
	}
}

func (b *dirBuilder) endLeaf() {
	if len(b.pending) > 0 {
		b.leaves = append(b.leaves, b.write(&dirNode{entries: b.pending}))
	}
	b.pending, b.bulk = nil, 0
}

// finish writes the indexes over the leaves. Those that did not change are
// encoded again but not stored again.
func (b *dirBuilder) finish() dirRef {
	b.endLeaf()
	refs := b.leaves
	for level := 1; len(refs) > 1; level++ {
		var above []dirRef
		for start, i := 0, 0; i < len(refs); i++ {
			if i == len(refs)-1 || endsNode(refs[i].last, level, i+1-start) {
				above = append(above, b.write(&dirNode{level: level, children: slices.Clone(refs[start : i+1])}))
				start = i + 1
			}
		}
		refs = above
	}
	if len(refs) == 0 {
		return dirRef{}
	}
	return refs[0]
}

var nodeBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (b *dirBuilder) write(n *dirNode) dirRef {
	if b.err != nil {
		return dirRef{}
	}
	n.sumUp()
	buf, _ := nodeBuffers.Get().(*[]byte)
	defer nodeBuffers.Put(buf)
	*buf = n.encode((*buf)[:0])
	put := b.store.objects.Put
	if b.hot {
		put = b.store.objects.PutRaw
	}
	h, err := put(*buf)
	if b.err = err; err == nil && b.hot {
		b.store.cache.put(h, n, n.cost(len(*buf)))
	}
	return n.summary(h)
}
