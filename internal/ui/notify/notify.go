// Package notify lets an operation speak to whoever started it, through its
// context: notes for a person to read, and progress.
package notify

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Progress says how far a long operation has come. Totals are zero if unknown.
type Progress struct {
	Action     string `json:"action"` // such as "importing"
	Files      int64  `json:"files"`
	Bytes      int64  `json:"bytes"`
	TotalFiles int64  `json:"total_files,omitempty"`
	TotalBytes int64  `json:"total_bytes,omitempty"`
}

// Listener receives notes and progress. Either function may be nil, and both may be
// called from several goroutines at once, Progress very often.
type Listener struct {
	Note     func(text string)
	Progress func(Progress)
}

type key struct{}

// To returns a context whose operations report to l.
func To(ctx context.Context, l Listener) context.Context {
	return context.WithValue(ctx, key{}, l)
}

// Notef passes on a warning or a hint.
func Notef(ctx context.Context, format string, args ...any) {
	if l, _ := ctx.Value(key{}).(Listener); l.Note != nil {
		l.Note(phrase.Sprintf(format, args...))
	}
}

// All passes on notes that are worded already.
func All(ctx context.Context, notes []string) {
	for _, note := range notes {
		Notef(ctx, "%s", note)
	}
}

// Silenced returns a context whose operations report to nobody.
func Silenced(ctx context.Context) context.Context { return To(ctx, Listener{}) }

// Rewording returns a context whose notes pass through reword on their way to
// the listener of ctx.
func Rewording(ctx context.Context, reword func(string) string) context.Context {
	l, _ := ctx.Value(key{}).(Listener)
	if l.Note == nil {
		return ctx
	}
	return To(ctx, Listener{Note: func(text string) { l.Note(reword(text)) }, Progress: l.Progress})
}

// Advance passes on progress.
func Advance(ctx context.Context, p Progress) {
	if l, _ := ctx.Value(key{}).(Listener); l.Progress != nil {
		l.Progress(p)
	}
}
