package snapshot

import (
	"bytes"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
)

// Sighting is what one checkpoint has at a path.
type Sighting struct {
	Checkpoint cas.Hash
	Entry      Entry
}

// Trace fills sightings with what newest and the checkpoints before it have at a
// path other than the root, newest first. It gives what [Store.Find] gives for each
// of [Store.History], several times as fast: it decodes only what leads to the path,
// and keeps out of the cache, which a long history would empty.
func (s *Store) Trace(newest *Checkpoint, path string, sightings []Sighting) error {
	if len(sightings) > newest.Number+1 {
		return ErrInvalid
	}
	t := tracer{store: s, read: s.objects.AppendTo, names: strings.Split(path, "/")}
	if objects, ok := s.objects.(interface{ NewSequence() *cas.Sequence }); ok {
		t.read = objects.NewSequence().AppendTo
	}
	id := newest.ID
	for i := range sightings {
		tree, parent, err := t.outline(id)
		if err != nil {
			return err
		}
		if err := t.find(tree); err != nil {
			return err
		}
		sightings[i] = Sighting{id, t.found}
		id = parent
	}
	return nil
}

// tracer looks one path up in one tree after another.
type tracer struct {
	store *Store
	read  func([]byte, cas.Hash) ([]byte, error)
	names []string
	buf   []byte
	// found is the last result, and trail lists the nodes that led to it. A lookup
	// that comes upon one of them would end in the same way.
	found Entry
	trail []trailMark
}

// trailMark is a directory's node, in which the name at that depth of the path is sought.
type trailMark struct {
	node  cas.Hash
	depth int
}

// outline returns a checkpoint's tree and parent. [Store.Append] writes them before
// any nested object, so the first key of each name is the checkpoint's own.
func (t *tracer) outline(id cas.Hash) (tree Entry, parent cas.Hash, err error) {
	if t.buf, err = t.read(t.buf[:0], id); err != nil {
		return tree, parent, err
	}
	treeErr := tree.UnmarshalText(textAfter(t.buf, `,"tree":"`))
	parentErr := parent.UnmarshalText(textAfter(t.buf, `,"parent":"`))
	if treeErr == nil && parentErr == nil && tree.IsDir() {
		return tree, parent, nil
	}
	// It is the first checkpoint, or is damaged.
	c, err := t.store.Checkpoint(id)
	if err != nil {
		return tree, parent, err
	}
	return c.Tree, c.Parent, nil
}

// textAfter returns what stands between the first key in data and the next quote.
// No JSON string can hold a key, since its quotes would be escaped.
func textAfter(data []byte, key string) []byte {
	_, rest, _ := bytes.Cut(data, []byte(key))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return text
}

// find sets found to what the tree has at the path.
func (t *tracer) find(tree Entry) error {
	at, step := trailMark{node: tree.Content}, 0
	var result Entry
	for ; !at.node.IsZero(); step++ {
		if step == len(t.trail) {
			t.trail = append(t.trail, trailMark{})
		}
		if t.trail[step] == at {
			return nil
		}
		t.trail[step] = at
		e, below, err := t.search(at.node, t.names[at.depth])
		if err != nil {
			return err
		}
		at.node = below
		if at.depth == len(t.names)-1 {
			result = e
		} else if e.IsDir() {
			at = trailMark{e.Content, at.depth + 1}
		}
	}
	t.found, t.trail = result, t.trail[:step]
	return nil
}

// search looks for a name in one node. A leaf gives the entry, and an index the node
// below that may have it.
func (t *tracer) search(node cas.Hash, name string) (e Entry, below cas.Hash, err error) {
	if t.buf, err = t.read(t.buf[:0], node); err != nil {
		return e, below, err
	}
	if len(t.buf) < 3 || t.buf[0] != dirMagic {
		return e, below, malformed("directory", node)
	}
	d, isLeaf := decoder{data: string(t.buf[2:])}, t.buf[1] == 0
	for d.more() {
		if isLeaf {
			if next := d.entry(); next.Name == name && !d.bad {
				return next, below, nil
			}
		} else if ref := d.dirRef(); ref.last >= name && !d.bad {
			return e, ref.hash, nil
		}
	}
	if d.bad {
		return e, below, malformed("directory", node)
	}
	return e, below, nil
}
