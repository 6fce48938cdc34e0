package events

import (
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Source adds the events of one sandbox to a feed. It is safe for concurrent use.
type Source struct {
	feed *Feed
	rec  *record.Handle
	id   string
	// started is false while the sandbox is being made, when clients cannot use it.
	started atomic.Bool
}

// NewSource returns the source of a sandbox's events. Those about its files and its
// history come by themselves, as its record changes. All are dropped until it is started.
func (f *Feed) NewSource(rec *record.Handle) *Source {
	s := &Source{feed: f, rec: rec, id: rec.ID()}
	rec.Watch(s.changed)
	return s
}

// Start announces a sandbox that is complete, and lets its further events through.
// A throw-away fork stays silent.
func (s *Source) Start() {
	if !s.rec.State().Trial && !s.started.Swap(true) {
		s.Announce(api.EventCreated)
	}
}

// Announce adds an event about the sandbox as it is now.
func (s *Source) Announce(kind string) {
	newest := 0
	if head := s.rec.Head(); head != nil {
		newest = head.Number
	}
	s.AnnounceAt(kind, newest)
}

// AnnounceAt adds an event about one checkpoint.
func (s *Source) AnnounceAt(kind string, checkpoint int) {
	if s.started.Load() {
		s.feed.add(event{kind, s.rec.Name, s.id, checkpoint, time.Now()})
	}
}

func (s *Source) changed(before, after *record.State) {
	if after.Work != before.Work {
		s.Announce(api.EventFiles)
	}
	if before.Head == nil || after.Head.ID == before.Head.ID {
		return
	}
	// A pull may replace the newest checkpoint by another of the same number.
	newest := after.Head.Number
	for number := min(before.Head.Number+1, newest); number <= newest; number++ {
		s.AnnounceAt(api.EventCheckpoint, number)
	}
}
