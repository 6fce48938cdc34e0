package snapfs

import (
	"context"
	"iter"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// The kinds of [Event]. Later releases may add more.
const (
	// EventReset says that earlier events are not known. Read again all that you show.
	EventReset      = api.EventReset
	EventCreated    = api.EventCreated
	EventRemoved    = api.EventRemoved
	EventCheckpoint = api.EventCheckpoint
	EventFiles      = api.EventFiles
	EventComments   = api.EventComments
	EventTag        = api.EventTag
	EventMarks      = api.EventMarks
)

// Event says that something in the store has changed.
type Event struct {
	// Cursor is the place just after this event, from which [Store.Events] can resume.
	Cursor string
	Kind   string
	Time   time.Time
	// Sandbox and SandboxID are empty for a reset.
	Sandbox, SandboxID string
	// Checkpoint is the one that was added or tagged, and otherwise the sandbox's newest.
	Checkpoint int
}

// Events yields the store's events after a cursor, as they happen. With "", or a cursor
// that is too old or from an earlier owner, the first is an [EventReset]. A loop that is
// slow holds up nobody, and gets a reset if it falls too far behind.
//
// The sequence ends with an error, when ctx ends or the store is closed.
func (s *Store) Events(ctx context.Context, after string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		req := api.EventsRequest{After: after, WaitMS: time.Minute.Milliseconds()}
		for ctx.Err() == nil {
			got, err := s.engine.Events(ctx, req)
			if err != nil {
				yield(Event{}, err)
				return
			}
			for _, event := range got.All() {
				if !yield(Event(event), nil) {
					return
				}
			}
			req.After = got.Cursor
		}
		yield(Event{}, ctx.Err())
	}
}
