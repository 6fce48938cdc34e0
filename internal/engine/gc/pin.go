package gc

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// patience is how long a collection waits for a call before it says so.
const patience = 2 * time.Second

// pins is the set of the running calls' pins.
type pins struct {
	// mu guards all, and the fields narrow and trees of its members.
	mu  sync.Mutex
	all map[*Pin]struct{}
}

// Pin protects the objects that one call uses, which no record may name yet.
// Collections wait for it until it is released or narrowed.
type Pin struct {
	set     *pins
	verb    string
	started time.Time
	unpin   func()
	narrow  bool
	trees   []snapshot.Entry
}

// Pin begins a call. A user whose collection waits for it is told the verb.
func (c *Collector) Pin(verb string) *Pin {
	p := &Pin{set: &c.pins, verb: verb, started: time.Now(), unpin: c.cfg.Store.Pin()}
	c.pins.mu.Lock()
	defer c.pins.mu.Unlock()
	c.pins.all[p] = struct{}{}
	return p
}

// Release ends the call.
func (p *Pin) Release() {
	p.set.mu.Lock()
	delete(p.set.all, p)
	p.set.mu.Unlock()
	p.unpin()
}

// Narrow says that the rest of the call stores nothing, and reads only these
// trees and files. Collections then go on, however slowly its output is taken.
func (p *Pin) Narrow(trees ...snapshot.Entry) {
	p.set.mu.Lock()
	p.narrow, p.trees = true, trees
	p.set.mu.Unlock()
	p.unpin()
}

// NarrowToChanges narrows the pin to the files that a patch of the changes reads.
func (p *Pin) NarrowToChanges(changes []changeset.Change) {
	var files []snapshot.Entry
	for i := range changes {
		for _, side := range [...]*snapshot.Entry{&changes[i].Old, &changes[i].New} {
			if side.Type == snapshot.TypeFile {
				files = append(files, *side)
			}
		}
	}
	p.Narrow(files...)
}

// trees lists what the narrowed pins protect.
func (ps *pins) trees() (trees []snapshot.Entry) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for p := range ps.all {
		trees = append(trees, p.trees...)
	}
	return trees
}

// announceWaits names the calls that hold up a collection, until ctx ends.
func (ps *pins) announceWaits(ctx context.Context) {
	var said []string
	every(ctx, patience, func() {
		if verbs := ps.slowCalls(); len(verbs) > 0 && !slices.Equal(verbs, said) {
			said = verbs
			notify.Notef(ctx, "waiting for commands that are still at work:%s", phrase.List(verbs))
		}
	})
}

func (ps *pins) slowCalls() (verbs []string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for p := range ps.all {
		if !p.narrow && time.Since(p.started) > patience {
			verbs = append(verbs, p.verb)
		}
	}
	slices.Sort(verbs)
	return verbs
}
