package fusefs

import (
	"slices"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/snapshot"
)

// node is a loaded file of any type. Its id is never used again, and has
// nothing to do with its inode number, which need not be unique.
type node struct {
	id uint64
	// e holds the present attributes. Content, Blocks and HasLinks are those of
	// the last cut, on which dir and edit lie. Only the root's has a Name.
	e snapshot.Entry
	// names lists every name of the node, so a change reaches them all.
	names []place
	// lookups counts the kernel's references.
	lookups uint64
	// marked is the epoch of the last change at or below the node.
	marked uint64
	// replaced says that a swap took the node out of the tree.
	replaced bool
	// paged says that the kernel may hold pages of the file.
	paged bool

	dir  *directory
	edit *edit // nil for a file whose bytes are as in the last cut
}

// place is a name in a directory.
type place struct {
	parent *node
	name   string
}

func (v *View) newNode(e snapshot.Entry) *node {
	v.lastID++
	n := &node{id: v.lastID, e: e}
	if e.IsDir() {
		n.dir = &directory{}
	}
	v.nodes[n.id] = n
	return n
}

// load makes a node of an entry that is stored in d.
func (v *View) load(d *node, e snapshot.Entry) *node {
	if s := d.dir.stub(e.Name); s != nil {
		return v.replaceStub(d, s, e)
	}
	n := v.newNode(nameless(e))
	// The name is a part of the whole stored directory, which it would keep in memory.
	attach(d, strings.Clone(e.Name), n)
	return n
}

func nameless(e snapshot.Entry) snapshot.Entry {
	e.Name = ""
	return e
}

func attach(d *node, name string, n *node) {
	if d.dir.kids == nil {
		d.dir.kids = map[string]*node{}
	}
	d.dir.kids[name] = n
	n.names = append(n.names, place{d, name})
}

func detach(d *node, name string, n *node) {
	delete(d.dir.kids, name)
	i := slices.Index(n.names, place{d, name})
	n.names = slices.Delete(n.names, i, i+1)
}

// gone reports whether n has no name left.
func (v *View) gone(n *node) bool { return len(n.names) == 0 && n != v.root }

// mark records that n changed, in every directory above it.
func (v *View) mark(n *node) {
	if n.marked == v.epoch {
		return
	}
	n.marked = v.epoch
	for _, p := range n.names {
		v.markName(p.parent, p.name)
	}
	if n == v.root && v.opts.Dirtied != nil {
		v.opts.Dirtied()
	}
}

func (v *View) markName(d *node, name string) {
	if d.dir.changed == nil {
		d.dir.changed = map[string]uint64{}
	}
	d.dir.changed[name] = v.epoch
	v.mark(d)
}

// touch records a change of n's attributes.
func (v *View) touch(n *node, t snapshot.Time) {
	n.e.Ctime = t
	v.mark(n)
}

// modify records a change of what n holds.
func (v *View) modify(n *node, t snapshot.Time) {
	n.e.Mtime = t
	v.touch(n, t)
}

// prune drops n, and then its parents, if nothing needs them: the kernel has
// forgotten them, and they are either gone or can be loaded again.
func (v *View) prune(n *node) {
	for n != nil && n != v.root && n.lookups == 0 {
		if v.gone(n) {
			v.free(n)
			return
		}
		if n.marked > v.saved || n.e.Link != 0 || n.dir != nil && (len(n.dir.kids) > 0 || n.dir.hasStubs()) {
			return
		}
		p := n.names[0]
		detach(p.parent, p.name, n)
		v.free(n)
		n = p.parent
	}
}

func (v *View) free(n *node) {
	delete(v.nodes, n.id)
	if n.dir != nil {
		v.dropListing(n)
	}
	if n.edit != nil {
		for _, b := range n.edit.blocks {
			v.unref(b)
		}
		n.edit = nil
	}
}

// forget gives up count of the kernel's references to a node.
func (v *View) forget(id, count uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if n := v.nodes[id]; n != nil {
		n.lookups -= min(count, n.lookups)
		v.prune(n)
	} else if d, s := v.findStub(id); s != nil {
		d.dir.list.releaseStub(s, count)
		v.prune(d)
	}
}

// node returns the node that the kernel knows by an id.
func (v *View) node(id uint64) (*node, syscall.Errno) {
	if n := v.nodes[id]; n != nil {
		return n, 0
	}
	if d, s := v.findStub(id); s != nil {
		return v.loadStub(d, s)
	}
	return nil, syscall.ESTALE
}

// typed returns a node that must be of the given type.
func (v *View) typed(id uint64, want snapshot.Type) (*node, syscall.Errno) {
	switch n, errno := v.node(id); {
	case errno != 0:
		return nil, errno
	case n.e.Type == want:
		return n, 0
	case want == snapshot.TypeDir:
		return nil, syscall.ENOTDIR
	default:
		return nil, syscall.EINVAL
	}
}
