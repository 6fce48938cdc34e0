package fusefs

import (
	"cmp"
	"fmt"
	"syscall"

	"github.com/snapfs-go/snapfs/cas"
)

// Workers start when startFlush bytes of fresh blocks wait, and leave the last
// stopFlush, which are likely still being written. Hot blocks wait for a cut
// unless memory is short, since each Put of a block that changes again is garbage.
const (
	startFlush = 1 << 20
	stopFlush  = 256 << 10
)

// outrun is how many bytes of fresh blocks wait when a writer is too fast for the
// workers to compress them all.
const outrun = 4 << 20

// kick starts a worker if there is enough for one more to do.
func (v *View) kick() {
	budget := v.opts.Budget
	if v.workers < cap(budget.turns) && !v.failing.Load() &&
		(v.fresh.bytes > int64(v.workers+1)*startFlush || budget.halfSpent()) {
		v.workers++
		go v.work()
	}
}

func (v *View) work() {
	for more := true; more; {
		v.opts.Budget.turns <- struct{}{}
		more, _ = v.flushOne(false)
		<-v.opts.Budget.turns
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.workers--
}

// flushOne stores the block that is most worth it and reports whether it did.
// If urgent, any will do.
func (v *View) flushOne(urgent bool) (bool, error) {
	// The pin comes first: a cut waits for a block that is being stored, and
	// must not thereby wait for the collector.
	if v.opts.Pin != nil {
		defer v.opts.Pin()()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	short := urgent || v.opts.Budget.halfSpent()
	b := v.nextToFlush(short)
	if b == nil {
		return false, nil
	}
	err := v.store(b, short || v.fresh.bytes > outrun)
	return err == nil, err
}

func (v *View) nextToFlush(short bool) *block {
	for v.fresh.bytes > stopFlush {
		b := v.fresh.oldest()
		if !v.gone(b.owner) {
			return b
		}
		// No cut will want a block of a file without a name.
		b.dequeue()
		v.hot.push(b)
	}
	if !short {
		return nil
	}
	return cmp.Or(v.hot.oldest(), v.fresh.oldest())
}

// store sees to it that b is stored. It lets go of mu meanwhile. Hurry says that
// someone waits for it, or soon will.
func (v *View) store(b *block, hurry bool) error {
	for b.putting {
		v.wake.Wait()
	}
	if !b.dirty {
		return nil
	}
	b.dequeue()
	b.putting = true
	b.refs++
	v.putting++
	v.mu.Unlock()
	hash, err := v.putBlock(b.data, hurry)
	v.mu.Lock()
	v.putting--
	b.putting = false
	v.failing.Store(err != nil)
	if err == nil {
		b.hash = hash
		v.clean(b)
	} else {
		v.hot.push(b)
	}
	v.unref(b)
	v.wake.Broadcast()
	return err
}

// putBlock turns a panic into an error, since it runs on goroutines of our own.
func (v *View) putBlock(data []byte, hurry bool) (hash cas.Hash, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("store a block: %v", r)
		}
	}()
	if later := v.opts.CompressedLater; hurry && later != nil && later() {
		return v.trees.PutBlockRaw(data)
	}
	return v.trees.PutBlock(data)
}

// pressed reports whether a writer has to store blocks before it adds any.
func (v *View) pressed() bool { return v.opts.Budget.spent() || v.failing.Load() }

// makeRoom comes before size bytes are written, with no lock held. A writer
// only ever stores its own view's blocks, so it never waits for another view.
func (v *View) makeRoom(size int) syscall.Errno {
	for more := true; more && v.pressed(); {
		var err error
		if more, err = v.flushOne(true); err != nil {
			return spaceErrno(err, syscall.ENOSPC)
		}
	}
	return v.admit(size)
}

func (v *View) admit(size int) syscall.Errno {
	if v.opts.Admit != nil {
		if err := v.opts.Admit(v.unsaved.Load() + int64(size)); err != nil {
			return spaceErrno(err, syscall.EIO)
		}
	}
	return 0
}
