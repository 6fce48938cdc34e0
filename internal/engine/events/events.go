// Package events keeps the recent events of a store, for clients that follow them.
//
// The events lie in a ring in memory. A writer overwrites the oldest and never waits
// for a reader. A reader holds nothing but a cursor, and is told to start again if
// the ring no longer has what follows that.
package events

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

const (
	// kept is how many events the ring holds.
	kept = 4096
	// longestWait bounds the wait of one read.
	longestWait = time.Hour
)

// Feed is the stream of one store's events. It is safe for concurrent use.
type Feed struct {
	// prefix begins every cursor, and tells this owner's from those of earlier ones.
	prefix string

	// mu guards the fields below. No other lock is taken while it is held.
	mu sync.Mutex
	// ring has event number n at n % kept. It grows until it is full.
	ring []event
	// count is how many events there have been.
	count uint64
	// added is closed at the next event. It is nil until a reader waits.
	added chan struct{}
}

type event struct {
	kind, sandbox, id string
	checkpoint        int
	time              time.Time
}

// New returns a feed in which nothing has happened yet.
func New() *Feed { return &Feed{prefix: strings.ToLower(rand.Text()[:10]) + "-"} }

func (f *Feed) add(e event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.ring) < kept {
		f.ring = append(f.ring, e)
	} else {
		f.ring[f.count%kept] = e
	}
	f.count++
	if f.added != nil {
		close(f.added)
		f.added = nil
	}
}

// Read returns the events that a request asks for. If there are none it waits for one,
// until the request's time is up or ctx ends.
func (f *Feed) Read(ctx context.Context, req api.EventsRequest) api.Events {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(req.WaitMS, longestWait.Milliseconds()))*time.Millisecond)
	defer cancel()
	for {
		out, added := f.poll(req)
		if out.Reset || len(out.Events) > 0 {
			return out
		}
		select {
		case <-added:
			req.After = out.Cursor
		case <-ctx.Done():
			return out
		}
	}
}

// poll is Read without the wait. The channel is closed at the next event.
func (f *Feed) poll(req api.EventsRequest) (api.Events, <-chan struct{}) {
	first, events, known, added := f.since(req.After)
	out := api.Events{Events: []api.Event{}, Cursor: f.cursor(first + uint64(len(events))), Reset: !known}
	for i, e := range events {
		if req.Sandbox == "" || req.Sandbox == e.sandbox || req.Sandbox == e.id {
			out.Events = append(out.Events, api.Event{
				Cursor: f.cursor(first + uint64(i) + 1), Kind: e.kind, Time: e.time, Sandbox: e.sandbox, SandboxID: e.id, Checkpoint: e.checkpoint,
			})
		}
	}
	return out, added
}

// since copies the events after a cursor, of which the first has the number first. If
// they are not all known, it returns none, and the number of the next to come.
func (f *Feed) since(cursor string) (first uint64, events []event, known bool, added <-chan struct{}) {
	digits, ours := strings.CutPrefix(cursor, f.prefix)
	first, err := strconv.ParseUint(digits, 10, 64)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !ours || err != nil || first > f.count || f.count-first > kept {
		return f.count, nil, false, nil
	}
	events = make([]event, 0, f.count-first)
	for n := first; n < f.count; n++ {
		events = append(events, f.ring[n%kept])
	}
	if f.added == nil {
		f.added = make(chan struct{})
	}
	return first, events, true, f.added
}

// cursor names the place after the first count events.
func (f *Feed) cursor(count uint64) string { return f.prefix + strconv.FormatUint(count, 10) }
