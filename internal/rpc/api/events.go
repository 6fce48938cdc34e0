package api

import "time"

// CallEvents reads the next events of the store's stream, and waits for one if there is none.
const CallEvents Call[EventsRequest, Events] = "events"

// The kinds of event. A client passes over kinds that it does not know.
const (
	EventCreated    = "created"    // a sandbox was made
	EventRemoved    = "removed"    // a sandbox was removed
	EventCheckpoint = "checkpoint" // a checkpoint was added
	EventFiles      = "files"      // the sandbox's present files changed
	EventComments   = "comments"   // a comment was left, withdrawn or delivered
	EventTag        = "tag"        // an existing checkpoint was tagged
	EventMarks      = "marks"      // the marks of a review changed
)

// EventReset is the kind that [Events.All] gives a reset.
const EventReset = "reset"

// EventsRequest asks for the events after a place in the stream.
type EventsRequest struct {
	// After is the cursor of an earlier result or event. Without it the result is a reset.
	After string `json:"after,omitempty"`
	// Sandbox, a name or an id, keeps only that sandbox's events. It need not exist.
	Sandbox string `json:"sandbox,omitempty"`
	// WaitMS is how long to wait for an event. With zero the call returns at once.
	WaitMS int64 `json:"wait_ms,omitempty"`
}

// Events is a stretch of the stream.
type Events struct {
	// Events has the oldest first. It is empty after a wait in which nothing happened.
	Events []Event `json:"events"`
	// Cursor is the After of the next request.
	Cursor string `json:"cursor"`
	// Reset says that the events since After are not known: it is missing, too old, or
	// from an earlier owner of the store. The client must read all that it shows again.
	Reset bool `json:"reset"`
}

// All returns the events, or for a reset one event of the kind [EventReset].
func (e Events) All() []Event {
	if e.Reset {
		return []Event{{Cursor: e.Cursor, Kind: EventReset, Time: time.Now()}}
	}
	return e.Events
}

// Event says that something has changed. Other calls say what it is now.
type Event struct {
	// Cursor is the place just after this event.
	Cursor    string    `json:"cursor"`
	Kind      string    `json:"kind"`
	Time      time.Time `json:"time"`
	Sandbox   string    `json:"sandbox"`
	SandboxID string    `json:"sandbox_id"`
	// Checkpoint is the one that was added or tagged, and otherwise the sandbox's newest.
	Checkpoint int `json:"checkpoint"`
}
