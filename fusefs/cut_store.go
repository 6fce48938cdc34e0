package fusefs

import (
	"runtime"
	"sync"

	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/snapshot"
)

// bytesPerHelper is how much data is worth another goroutine.
const bytesPerHelper = 128 << 10

// storeCut stores every item. Most cuts are a few small files and the directories
// above them, which two goroutines share by starting from opposite ends.
func (v *View) storeCut(c *cut) error {
	const worthSharing = 8 // items
	if v.unsaved.Load() > 4*bytesPerHelper {
		if err := v.storeBlocks(c.blocks); err != nil {
			return err
		}
	}
	root := c.items[len(c.items)-1]
	if len(c.items) >= worthSharing {
		var helper sync.WaitGroup
		defer helper.Wait()
		// An item keeps its error, so the walk below meets it too.
		helper.Go(func() { _ = v.storeBelow(root, true) })
	}
	return v.storeTree(root, false)
}

func (v *View) storeTree(it *item, backwards bool) error {
	if err := v.storeBelow(it, backwards); err != nil {
		return err
	}
	it.storing.Do(func() { it.err = v.storeItem(it) })
	return it.err
}

func (v *View) storeBelow(it *item, backwards bool) error {
	for i := range it.names {
		if backwards {
			i = len(it.names) - 1 - i
		}
		if child := it.names[i].item; child != nil {
			if err := v.storeTree(child, backwards); err != nil {
				return err
			}
		}
	}
	return nil
}

// storeBlocks stores those of the blocks that are dirty, in parallel if they
// are worth it.
func (v *View) storeBlocks(blocks []*block) error {
	workers := min(runtime.GOMAXPROCS(0), int(v.unsaved.Load()/bytesPerHelper))
	return fanout.New(workers).Each(len(blocks), func(i int) error {
		v.mu.Lock()
		defer v.mu.Unlock()
		return v.store(blocks[i], true)
	})
}

func (v *View) storeItem(it *item) (err error) {
	if len(it.names) > 0 {
		edits := make([]snapshot.Entry, len(it.names))
		for i, named := range it.names {
			if named.item != nil {
				edits[i] = named.item.e
			}
			edits[i].Name = named.name
		}
		it.e, err = v.trees.EditDir(it.e, edits)
	}
	if !it.edited {
		return err
	}
	if err := v.storeBlocks(it.blocks); err != nil {
		return err
	}
	base := it.e
	if base.Size = it.baseSize; it.keep < blocksIn(base.Size) {
		if base, err = v.trees.EditFile(base, it.keep*blockSize, nil); err != nil {
			return err
		}
	}
	blocks := make([]snapshot.Block, len(it.blocks))
	for i, b := range it.blocks {
		blocks[i] = snapshot.Block{Index: b.index, Hash: b.hash}
	}
	it.e, err = v.trees.EditFile(base, it.e.Size, blocks)
	return err
}
