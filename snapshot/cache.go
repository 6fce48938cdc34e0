package snapshot

import (
	"sync"

	"github.com/snapfs-go/snapfs/cas"
)

// cacheBudget is the memory that decoded directories, block lists and
// checkpoints may take.
const cacheBudget = 16 << 20

type cached struct {
	value any
	cost  int
}

// cache keeps what was used lately in two generations: when the young one has
// taken half the budget, the old one is dropped. Values are immutable.
type cache struct {
	mu         sync.Mutex
	young, old map[cas.Hash]cached
	used, half int
}

func newCache(budget int) *cache {
	return &cache{young: map[cas.Hash]cached{}, half: budget / 2}
}

func (c *cache) get(h cas.Hash) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	item, ok := c.young[h]
	if !ok {
		if item, ok = c.old[h]; ok {
			c.insert(h, item)
		}
	}
	return item.value
}

func (c *cache) put(h cas.Hash, value any, cost int) {
	const overhead = 128 // the map's slot and the value's header
	c.mu.Lock()
	defer c.mu.Unlock()
	c.insert(h, cached{value, cost + overhead})
}

func (c *cache) drop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.old, c.young, c.used = nil, map[cas.Hash]cached{}, 0
}

func (c *cache) insert(h cas.Hash, item cached) {
	if c.used += item.cost; c.used > c.half {
		c.old, c.young, c.used = c.young, map[cas.Hash]cached{}, item.cost
	}
	c.young[h] = item
}
