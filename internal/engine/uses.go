package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// uses lists the running calls, for the collector.
type uses struct {
	mu  sync.Mutex // guards all, and the fields of its members
	all map[*use]struct{}
}

// A use is one call's claim on the store. At first it is a pin, which holds up
// collections; needOnly narrows it to some trees.
type use struct {
	of      *uses
	verb    string
	started time.Time
	unpin   func()
	narrow  bool
	trees   []snapshot.Entry
}

type useKey struct{}

// enterCall is enter for a call that a user may be told about.
func (e *Engine) enterCall(ctx context.Context, verb string) (_ context.Context, leave func(), err error) {
	if err := e.admit(); err != nil {
		return nil, nil, err
	}
	u := &use{of: &e.uses, verb: verb, started: time.Now(), unpin: e.store.Pin()}
	e.uses.mu.Lock()
	defer e.uses.mu.Unlock()
	if e.uses.all == nil {
		e.uses.all = map[*use]struct{}{}
	}
	e.uses.all[u] = struct{}{}
	return context.WithValue(ctx, useKey{}, u), func() {
		e.uses.mu.Lock()
		delete(e.uses.all, u)
		e.uses.mu.Unlock()
		u.unpin()
		e.calls.Done()
	}, nil
}

// needOnly says that the rest of a call reads nothing but these trees and
// files, and stores nothing. Collections then go on however slowly its output
// is taken.
func needOnly(ctx context.Context, trees ...snapshot.Entry) {
	if u, ok := ctx.Value(useKey{}).(*use); ok {
		u.of.mu.Lock()
		u.narrow, u.trees = true, trees
		u.of.mu.Unlock()
		u.unpin()
	}
}

// sidesOf lists the files that a patch of changes reads.
func sidesOf(changes []changeset.Change) (files []snapshot.Entry) {
	for i := range changes {
		for _, e := range [...]*snapshot.Entry{&changes[i].Old, &changes[i].New} {
			if e.Type == snapshot.TypeFile {
				files = append(files, *e)
			}
		}
	}
	return files
}

// trees lists what the narrowed calls need.
func (us *uses) trees() (trees []snapshot.Entry) {
	us.mu.Lock()
	defer us.mu.Unlock()
	for u := range us.all {
		trees = append(trees, u.trees...)
	}
	return trees
}

// patience is how long a collection waits for a call before it says so.
const patience = 2 * time.Second

// announceWaits names the calls that hold up a collection, until ctx ends.
func (us *uses) announceWaits(ctx context.Context) {
	tick := time.NewTicker(patience)
	defer tick.Stop()
	var said []string
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-tick.C:
			if verbs := us.pinnedSince(now.Add(-patience)); len(verbs) > 0 && !slices.Equal(verbs, said) {
				said = verbs
				notify.Notef(ctx, "waiting for commands that are still at work:%s", bullets(verbs))
			}
		}
	}
}

func (us *uses) pinnedSince(then time.Time) (verbs []string) {
	us.mu.Lock()
	defer us.mu.Unlock()
	for u := range us.all {
		if !u.narrow && u.started.Before(then) {
			verbs = append(verbs, u.verb)
		}
	}
	slices.Sort(verbs)
	return verbs
}
