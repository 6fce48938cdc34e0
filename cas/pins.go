package cas

import (
	"context"
	"sync"
)

// Pin marks a running operation, which may hold hashes that no root names yet.
// A collection waits for the pins that are older than it, and never delays a
// new one, so pins may nest. Do not call Collect under a pin.
func (s *Store) Pin() (release func()) {
	p := &s.pins
	p.mu.Lock()
	defer p.mu.Unlock()
	epoch, released := p.epoch, false
	p.running[epoch]++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !released {
			released = true
			p.remove(epoch)
		}
	}
}

// pins counts the running operations by the epoch in which they began.
type pins struct {
	mu      sync.Mutex
	epoch   uint64
	running map[uint64]int
	drained chan struct{} // closed when a past epoch empties; nil if nobody waits
}

func (p *pins) remove(epoch uint64) {
	if p.running[epoch]--; p.running[epoch] > 0 {
		return
	}
	delete(p.running, epoch)
	if epoch < p.epoch && p.drained != nil {
		close(p.drained)
		p.drained = nil
	}
}

// wait returns when every pin older than the call is released. Only one
// goroutine may wait at a time.
func (p *pins) wait(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.epoch++
	for ctx.Err() == nil && len(p.running) > min(p.running[p.epoch], 1) {
		drained := make(chan struct{})
		p.drained = drained
		p.mu.Unlock()
		select {
		case <-drained:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return ctx.Err()
}
