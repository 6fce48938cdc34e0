// Package dirwatch remembers which names in trees of real directories may have
// changed, so that a reader need look only at those.
//
// The reader leads. It calls [Tree.Enter] for each directory that it is about to
// read, which is watched from then on. Wherever there is doubt, Enter says to list
// the directory: one that is new at its path, one that could not be watched, and
// all of them once events have been lost.
//
// The kernel tells a directory's watch only of what is done through a name in that
// directory. It says nothing of a write through another hard link, and nothing of
// a store through a mapping until that is closed.
package dirwatch

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// gatherTime is how long events collect before they are taken in the background.
// Without it, a busy program would wake this process for each of its writes.
const gatherTime = 10 * time.Millisecond

// Why a directory has no watch.
var (
	errFilesystem = errors.New("the filesystem does not report every change")
	errClosed     = errors.New("watching has ended")
	// ErrTooFew says that a higher limit of the system would help.
	ErrTooFew = errors.New("too few inotify watches")
)

// Overflowed is the reason for a walk after the kernel has dropped events.
const Overflowed = "changes came faster than the kernel could report them"

// eventKind says what an event is about.
type eventKind int

const (
	// changed is about a name in the directory, or without one the directory itself.
	changed eventKind = iota
	// unwatched says that the directory was deleted or unmounted.
	unwatched
	// overflowed says that events were dropped. It has no watch.
	overflowed
)

type event struct {
	kind  eventKind
	watch int32
	name  string
}

// Watcher holds the watches of any number of trees. It is safe for concurrent use.
type Watcher struct {
	// mu guards all below, and every tree. Events are taken from the kernel and
	// noted under it, so none is ever on its way while someone else holds it.
	mu sync.Mutex
	// queue is nil until the first watch is added.
	queue  *queue
	closed bool
	// limit is the most watches to hold, and allowed what it was at first.
	limit, allowed int
	// dirs has the directories of each watch. Trees that overlap share watches.
	dirs  map[int32][]*dir
	trees map[*Tree]bool
}

// New returns a watcher that holds at most limit watches. With zero, that is half
// of what the system allows the user.
func New(limit int) *Watcher {
	if limit == 0 {
		limit = allowance() / 2
	}
	return &Watcher{limit: limit, allowed: limit, dirs: map[int32][]*dir{}, trees: map[*Tree]bool{}}
}

// Usage says how many watches are held, and how many may be.
func (w *Watcher) Usage() (held, limit int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.dirs), w.limit
}

// Close ends all watches. The trees can still be used, and say to list everything.
func (w *Watcher) Close() {
	w.mu.Lock()
	q := w.queue
	w.queue, w.closed = nil, true
	for id := range w.dirs {
		w.note(event{kind: unwatched, watch: id})
	}
	w.mu.Unlock()
	if q != nil {
		q.close()
	}
}

// listen keeps the kernel's queue short, until that is closed.
func (w *Watcher) listen(q *queue) {
	for q.wait() {
		time.Sleep(gatherTime)
		w.mu.Lock()
		w.drain()
		w.mu.Unlock()
	}
}

// drain notes every event that is queued. The kernel queues an event before the
// call that caused it returns, so this is a fence for all calls that have returned.
func (w *Watcher) drain() {
	if w.queue == nil {
		return
	}
	if err := w.queue.take(w.note); err != nil {
		w.lose("the kernel's reports could not be read: " + err.Error())
	}
}

func (w *Watcher) note(e event) {
	switch e.kind {
	case overflowed:
		w.lose(Overflowed)
	case unwatched:
		for _, d := range w.dirs[e.watch] {
			d.watch = noWatch
			d.tree.watched--
			d.markWhole()
		}
		delete(w.dirs, e.watch)
	case changed:
		for _, d := range w.dirs[e.watch] {
			d.noteChange(e.name)
		}
	}
}

// lose is for when events are missing. One may have said that a watch is gone, and
// another directory may have the same inode number by now.
func (w *Watcher) lose(why string) {
	for t := range w.trees {
		t.distrust(why)
		for _, d := range t.dirs {
			d.id = identity{}
		}
	}
}

// add watches the open directory fd for d, in place of any that d had.
func (w *Watcher) add(d *dir, fd dirfd.FD) error {
	if w.closed {
		return errClosed
	}
	if d.watch == noWatch && len(w.dirs) >= w.limit {
		return w.errAtLimit()
	}
	id, err := w.addToQueue(fd)
	if errors.Is(err, unix.ENOSPC) {
		// Other programs have the rest of the allowance, and none is left for them either.
		w.limit = len(w.dirs) / 2
		err = w.errAtLimit()
	}
	if id != d.watch {
		w.remove(d)
		if err == nil {
			d.watch = id
			d.tree.watched++
			w.dirs[id] = append(w.dirs[id], d)
		}
	}
	return err
}

func (w *Watcher) addToQueue(fd dirfd.FD) (int32, error) {
	if err := checkFilesystem(fd); err != nil {
		return noWatch, err
	}
	if w.queue == nil {
		q, err := openQueue()
		if err != nil {
			return noWatch, err
		}
		w.queue = q
		go w.listen(q)
	}
	return w.queue.add(fd)
}

func (w *Watcher) errAtLimit() error {
	if w.limit < w.allowed {
		return fmt.Errorf("%w: other programs hold most of them", ErrTooFew)
	}
	return fmt.Errorf("%w: snapfs takes at most %d", ErrTooFew, w.limit)
}

// remove takes d's watch away, if it has one.
func (w *Watcher) remove(d *dir) {
	id := d.watch
	if id == noWatch {
		return
	}
	d.watch = noWatch
	d.tree.watched--
	w.dirs[id] = slices.DeleteFunc(w.dirs[id], func(other *dir) bool { return other == d })
	if len(w.dirs[id]) > 0 {
		return
	}
	delete(w.dirs, id)
	w.queue.remove(id)
}

// removeOfMany is remove for a loop. Each removal queues an event, and those of a
// large tree would overflow the queue.
func (w *Watcher) removeOfMany(d *dir) {
	const often = 1024
	w.remove(d)
	if len(w.dirs)%often == 0 {
		w.drain()
	}
}

// shed gives watches up until no more than the limit are held.
func (w *Watcher) shed() {
	for id := range w.dirs {
		if len(w.dirs) <= w.limit {
			return
		}
		for _, d := range slices.Clone(w.dirs[id]) {
			w.removeOfMany(d)
			d.markWhole()
		}
	}
}
