package api

import (
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Kind is a class of error, to be tested with [errors.Is].
type Kind string

func (k Kind) Error() string { return string(k) }

// The kinds of error.
const (
	ErrFailed      Kind = "failed"      // none of the others
	ErrInvalid     Kind = "invalid"     // the request makes no sense
	ErrNotFound    Kind = "not_found"   // no such sandbox, revision or path
	ErrExists      Kind = "exists"      // the name, tag or directory is taken
	ErrAmbiguous   Kind = "ambiguous"   // several sandboxes fit
	ErrConflict    Kind = "conflict"    // both sides changed something; nothing was changed
	ErrNeedsForce  Kind = "needs_force" // possible, but only when asked for with force
	ErrBusy        Kind = "busy"        // a step is running, or another process owns the store
	ErrUnavailable Kind = "unavailable" // the machine lacks something
	ErrUnsupported Kind = "unsupported" // the sandbox's strategy cannot do it
	ErrLost        Kind = "lost"        // the sandbox's state is gone, as a transaction's can be
	ErrDamaged     Kind = "damaged"     // the store fails its checks
	ErrNoSpace     Kind = "no_space"    // the disk or the sandbox's allowance is full
	ErrClosed      Kind = "closed"      // the store's owner is shutting down
)

// Error is a failure in the user's words: the thing, the cause and the way out.
type Error struct {
	Kind Kind `json:"kind"`
	// Message may have several lines. Names in it are already quoted.
	Message   string     `json:"message"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Step is a step that was recorded, though its rollback failed.
	Step *Checkpoint `json:"step,omitempty"`

	cause error
}

// Errorf makes an error of a kind. As with [fmt.Errorf], %w keeps a cause.
func Errorf(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: phrase.Message(err), cause: errors.Unwrap(err)}
}

// Reword returns the [Error] in err with its message passed through reword. It
// returns any other error as it is.
func Reword(err error, reword func(string) string) error {
	known, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	out := *known
	out.Message = reword(known.Message)
	return &out
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Is reports whether target is e's kind.
func (e *Error) Is(target error) bool {
	kind, ok := target.(Kind)
	return ok && kind == e.Kind
}

// Conflict is a path that both sides changed.
type Conflict struct {
	Path   Text   `json:"path"`
	Reason string `json:"reason"`
}

// Recorded returns the step that a call to end one recorded, or nil.
func Recorded(step Checkpoint, err error) (*Checkpoint, error) {
	if err == nil {
		return &step, nil
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Step, err
	}
	return nil, err
}
