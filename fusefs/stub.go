package fusefs

import (
	"syscall"

	"github.com/snapfs-go/snapfs/snapshot"
)

// A listing gives the kernel a reference to every file in a directory, and a walk
// such as find's does nothing more with them. A node for each would take ten times
// the memory of the listing. So an unchanged file is first handed out as a stub: a
// count of references in its slot, under an id that leads back to that slot.
//
//	bit 62 | the listing's id (38 bits) | the slot's offset (24 bits)
//
// A stub stands for the entry of its name in the last cut. It becomes a node of the
// same id when anything is asked of it, and before its name changes.
const (
	stubMark       = 1 << 62
	stubOffsetBits = 24
	maxStubOffset  = 1<<stubOffsetBits - 1
	maxStubListing = stubMark>>stubOffsetBits - 1
)

// stubID returns the id of a slot's stub, or zero if it can have none.
func (l *listing) stubID(s *slot) uint64 {
	if s.spent || s.offset > maxStubOffset || l.id > maxStubListing {
		return 0
	}
	return stubMark | l.id<<stubOffsetBits | s.offset
}

// findStub returns the directory and the slot of a stub that the kernel holds, or nil.
func (v *View) findStub(id uint64) (*node, *slot) {
	if id&stubMark == 0 {
		return nil, nil
	}
	d := v.listed[(id&^stubMark)>>stubOffsetBits]
	if d == nil {
		return nil, nil
	}
	s := d.dir.list.at(id & maxStubOffset)
	if s == nil || s.lookups == 0 {
		return nil, nil
	}
	return d, s
}

// hasStubs reports whether the kernel holds any stub in the directory.
func (d *directory) hasStubs() bool { return d.list != nil && d.list.stubLookups > 0 }

// stub returns the slot of a name if the kernel holds its stub, or else nil.
func (d *directory) stub(name string) *slot {
	if !d.hasStubs() {
		return nil
	}
	if s := d.list.named(name); s != nil && s.lookups > 0 {
		return s
	}
	return nil
}

// stubStat returns what the kernel is told of a slot's stub. Its id is zero if the
// name needs a node.
func (v *View) stubStat(d *node, s *slot) stat {
	id := d.dir.list.stubID(s)
	if id == 0 {
		return stat{}
	}
	e, _ := v.stored(d, s.name) // Loading the node meets the error again.
	if !e.Exists() || e.IsDir() || e.Link != 0 {
		return stat{}
	}
	st := v.statOf(&node{id: id, e: e})
	st.nlink = 1
	return st
}

// releaseStub takes up to count references from a stub, and returns how many that was.
func (l *listing) releaseStub(s *slot, count uint64) uint64 {
	count = min(count, s.lookups)
	s.lookups -= count
	l.stubLookups -= count
	return count
}

// loadStub makes a node of the stub in a slot of d.
func (v *View) loadStub(d *node, s *slot) (*node, syscall.Errno) {
	e, err := v.trees.Lookup(d.e, s.name)
	if err != nil || !e.Exists() {
		return nil, syscall.EIO
	}
	return v.replaceStub(d, s, e), 0
}

// replaceStub moves a stub's id and references to a new node, whose entry is e.
func (v *View) replaceStub(d *node, s *slot, e snapshot.Entry) *node {
	list := d.dir.list
	n := &node{id: list.stubID(s), e: nameless(e)}
	n.lookups = list.releaseStub(s, s.lookups)
	s.spent = true
	v.nodes[n.id] = n
	attach(d, s.name, n)
	return n
}
