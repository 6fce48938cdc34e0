package snapshot

import (
	"encoding/binary"
	"unsafe"

	"github.com/snapfs-go/snapfs/cas"
)

// A directory is a tree of nodes. A leaf holds entries and an index holds
// nodes of the level below, both in order of name:
//
//	leaf:  'D' 0     entry...
//	index: 'D' level (first:text last:text hash:32 subdirs haslinks)...
const (
	dirMagic    = 'D'
	maxDirLevel = 16
)

type dirNode struct {
	level    int
	entries  []Entry
	children []dirRef
	// sum lacks the hash. It is set when the node is decoded or written.
	sum dirRef
}

// dirRef points to a node and sums it up, so that an edit need not load the
// nodes that it leaves alone.
type dirRef struct {
	first, last string
	hash        cas.Hash
	subdirs     uint32
	hasLinks    bool
}

func (n *dirNode) encode(buf []byte) []byte {
	buf = append(buf, dirMagic, byte(n.level))
	for i := range n.entries {
		buf = appendEntry(buf, &n.entries[i])
	}
	for _, c := range n.children {
		buf = append(appendText(appendText(buf, c.first), c.last), c.hash[:]...)
		buf = binary.AppendUvarint(binary.AppendUvarint(buf, uint64(c.subdirs)), flagIf(c.hasLinks, 1))
	}
	return buf
}

func decodeDirNode(data []byte) (*dirNode, int, bool) {
	if len(data) < 3 || data[0] != dirMagic || data[1] > maxDirLevel {
		return nil, 0, false
	}
	n, d, last := &dirNode{level: int(data[1])}, decoder{data: string(data[2:])}, ""
	if n.level == 0 {
		const smallFile = 70
		n.entries = make([]Entry, 0, min(len(data)/smallFile+1, 2*nodeMin+nodeSpread))
	}
	for d.more() {
		var c dirRef
		if n.level == 0 {
			e := d.entry()
			n.entries, c.first, c.last = append(n.entries, e), e.Name, e.Name
		} else {
			c = d.dirRef()
			n.children = append(n.children, c)
		}
		if c.first <= last || c.last < c.first || !ValidName(c.first) || !ValidName(c.last) {
			return nil, 0, false
		}
		last = c.last
	}
	if d.bad {
		return nil, 0, false
	}
	n.sumUp()
	return n, n.cost(len(data)), true
}

func (d *decoder) dirRef() dirRef {
	return dirRef{d.text(), d.text(), d.hash(), d.uint32(), d.upTo(1) == 1}
}

func (n *dirNode) cost(encoded int) int {
	return encoded + cap(n.entries)*int(unsafe.Sizeof(Entry{})) + cap(n.children)*int(unsafe.Sizeof(dirRef{}))
}

func (n *dirNode) summary(h cas.Hash) dirRef {
	ref := n.sum
	ref.hash = h
	return ref
}

func (n *dirNode) sumUp() {
	var ref dirRef
	if n.level == 0 {
		ref.first, ref.last = n.entries[0].Name, n.entries[len(n.entries)-1].Name
	} else {
		ref.first, ref.last = n.children[0].first, n.children[len(n.children)-1].last
	}
	for i := range n.entries {
		e := &n.entries[i]
		ref.hasLinks = ref.hasLinks || e.HasLinks || e.Link != 0
		if e.Type == TypeDir {
			ref.subdirs++
		}
	}
	for _, c := range n.children {
		ref.hasLinks = ref.hasLinks || c.hasLinks
		ref.subdirs += c.subdirs
	}
	n.sum = ref
}

func (s *Store) dirNode(h cas.Hash) (*dirNode, error) {
	return load(s, "directory", h, decodeDirNode)
}

// child loads the node that an index of the given level points to.
func (s *Store) child(level int, ref dirRef) (*dirNode, error) {
	n, err := s.dirNode(ref.hash)
	if err != nil {
		return nil, err
	}
	return n, n.checkAgainst(level, ref)
}

// checkAgainst checks that n matches what the index above it says. That keeps names
// sorted and unique across a whole directory, wherever the objects came from.
func (n *dirNode) checkAgainst(level int, ref dirRef) error {
	if n.level != level-1 || n.summary(ref.hash) != ref {
		return malformed("directory", ref.hash)
	}
	return nil
}
