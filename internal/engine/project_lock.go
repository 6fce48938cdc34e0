package engine

import (
	"context"
	"sync"
)

// projectLocks lets one of several first calls in a project make its sandbox,
// without holding up those in other projects. The zero value is ready to use.
type projectLocks struct {
	mu sync.Mutex
	// held has, for each locked project, a channel that its unlocking closes.
	held map[string]chan struct{}
}

// lock waits until no other call holds the project at root.
func (p *projectLocks) lock(ctx context.Context, root string) (unlock func(), err error) {
	for {
		released, taken := p.take(root)
		if taken {
			return func() { p.release(root) }, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *projectLocks) take(root string) (released <-chan struct{}, taken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if other := p.held[root]; other != nil {
		return other, false
	}
	if p.held == nil {
		p.held = map[string]chan struct{}{}
	}
	p.held[root] = make(chan struct{})
	return nil, true
}

func (p *projectLocks) release(root string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.held[root])
	delete(p.held, root)
}
