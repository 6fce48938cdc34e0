// Package fanout spreads nested loops over a bounded number of goroutines.
package fanout

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Pool bounds the goroutines that work at once for one job, however deeply its
// loops nest. Nothing is ever queued, so a walk takes memory by its depth.
type Pool struct {
	spare atomic.Int32
}

// New returns a pool of the given number of workers, the caller among them.
func New(workers int) *Pool {
	p := new(Pool)
	p.spare.Store(int32(workers - 1))
	return p
}

// DiskWorkers is a number of workers that keeps all cores busy while some of
// them wait for a disk.
func DiskWorkers() int { return min(2*runtime.GOMAXPROCS(0), 32) }

// Each calls fn for 0 to n-1, on this goroutine and on as many more as are
// spare, and waits for them. The first error ends it. fn may call Each.
func (p *Pool) Each(n int, fn func(i int) error) error {
	l := &loop{pool: p, n: int64(n), fn: fn}
	l.run()
	if l.helped.Load() {
		p.spare.Add(1) // a worker that only waits lends its place
		l.helpers.Wait()
		p.spare.Add(-1)
	}
	if err := l.err.Load(); err != nil {
		return *err
	}
	return nil
}

type loop struct {
	pool    *Pool
	n       int64
	fn      func(int) error
	next    atomic.Int64
	err     atomic.Pointer[error]
	helped  atomic.Bool
	helpers sync.WaitGroup
}

func (l *loop) run() {
	for i := l.next.Add(1) - 1; i < l.n && l.err.Load() == nil; i = l.next.Add(1) - 1 {
		if spare := l.pool.spare.Load(); i+1 < l.n && spare > 0 && l.pool.spare.CompareAndSwap(spare, spare-1) {
			l.helped.Store(true)
			l.helpers.Go(func() {
				defer l.pool.spare.Add(1)
				l.run()
			})
		}
		if err := l.fn(int(i)); err != nil {
			l.err.CompareAndSwap(nil, new(err))
		}
	}
}
