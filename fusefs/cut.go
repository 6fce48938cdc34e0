package fusefs

import (
	"fmt"
	"sync"

	"github.com/snapfs-go/snapfs/snapshot"
)

// cut is all that changed since the last good one, as of one moment. Taking it
// changes nothing that a later cut needs, so a failed one is simply dropped.
type cut struct {
	epoch uint64
	// items has each changed node after its children, and so the root last.
	items  []*item
	linked map[*node]*item
	blocks []*block
}

// item is one node in a cut.
type item struct {
	n *node
	// e is the node's entry. Storing the item fills in its content.
	e     snapshot.Entry
	names []itemName

	edited         bool
	baseSize, keep int64
	blocks         []*block

	storing sync.Once
	err     error
}

type itemName struct {
	name string
	item *item // nil if the name was removed
}

// Cut returns the view's present state as a tree, whose objects are Put but not
// synced. It costs what changed since the last cut, and holds up other work only
// while it lists that. If it fails, nothing is lost and it can be tried again.
func (v *View) Cut() (snapshot.Entry, error) {
	v.cutMu.Lock()
	defer v.cutMu.Unlock()
	return v.cut()
}

func (v *View) cut() (snapshot.Entry, error) {
	c, last, err := v.take()
	if c == nil {
		return last, err
	}
	stored := false
	defer func() { v.finish(c, stored) }()
	if err := v.storeCut(c); err != nil {
		return snapshot.Entry{}, fmt.Errorf("save changed files: %w", err)
	}
	stored = true
	return c.root(), nil
}

func (c *cut) root() snapshot.Entry { return c.items[len(c.items)-1].e }

// take returns the last cut's tree if nothing has changed since.
func (v *View) take() (*cut, snapshot.Entry, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return nil, snapshot.Entry{}, ErrClosed
	}
	if v.root.marked <= v.saved {
		return nil, v.last, nil
	}
	v.cutting = &cut{epoch: v.epoch, linked: map[*node]*item{}}
	v.cutting.add(v.root)
	v.epoch++
	return v.cutting, snapshot.Entry{}, nil
}

func (c *cut) add(n *node) *item {
	if n == nil {
		return nil
	}
	if it := c.linked[n]; it != nil {
		return it
	}
	it := &item{n: n, e: n.e}
	if len(n.names) > 1 {
		c.linked[n] = it
	}
	if n.dir != nil {
		it.names = make([]itemName, 0, len(n.dir.changed))
		for name := range n.dir.changed {
			it.names = append(it.names, itemName{name, c.add(n.dir.kids[name])})
		}
	}
	if ed := n.edit; ed != nil {
		it.edited, it.baseSize, it.keep, ed.keepNext = true, ed.baseSize, ed.keep, keepAll
		for _, b := range ed.blocks {
			b.refs++
			it.blocks = append(it.blocks, b)
			c.blocks = append(c.blocks, b)
		}
	}
	c.items = append(c.items, it)
	return it
}

// finish ends a cut. If it was stored, it becomes the view's base.
func (v *View) finish(c *cut, stored bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cutting = nil
	for _, b := range c.blocks {
		v.unref(b)
	}
	v.failing.Store(!stored)
	if !stored {
		v.backlog = max(v.backlog, 1)
		return
	}
	v.saved, v.last, v.backlog = c.epoch, c.root(), 0
	for _, it := range c.items {
		v.rebase(it)
	}
	for _, it := range c.items {
		v.prune(it.n)
	}
}

// rebase drops from a node the changes that the cut has saved.
func (v *View) rebase(it *item) {
	n := it.n
	n.e.Content, n.e.Blocks, n.e.HasLinks = it.e.Content, it.e.Blocks, it.e.HasLinks
	for _, named := range it.names {
		if n.dir.changed[named.name] <= v.saved {
			delete(n.dir.changed, named.name)
		}
	}
	if n.dir != nil && len(n.dir.changed) == 0 {
		n.dir.changed = nil
	}
	if ed := n.edit; ed != nil && it.edited {
		ed.baseSize, ed.keep = it.e.Size, ed.keepNext
		for _, b := range it.blocks {
			if ed.blocks[b.index] == b {
				delete(ed.blocks, b.index)
			}
		}
		if n.marked <= v.saved {
			n.edit = nil
		}
	}
}
