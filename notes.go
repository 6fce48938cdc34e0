package snapfs

import (
	"context"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Comment is a remark for the sandbox's agent. It is open until it has gone with the
// agent's next prompt, or is withdrawn.
type Comment struct {
	// ID counts from 1, and is never given out again in the sandbox.
	ID   int
	Path string
	// Line and EndLine are as in [CommentOptions].
	Line, EndLine int
	Rev           string
	Text          string
	// Quote holds those lines as they were then, cut short if they are long or many.
	Quote []string
	Time  time.Time
}

func commentOf(c api.Comment) Comment {
	return Comment{ID: c.ID, Path: string(c.Path), Line: c.Line, EndLine: c.EndLine, Rev: c.Rev, Text: c.Text, Quote: c.Quote, Time: c.Time}
}

// CommentOptions say which part of a file a comment is about. By default it is the whole.
type CommentOptions struct {
	// Line counts from 1. EndLine, unless zero, is the last line of a range.
	Line, EndLine int
	// Rev is the state whose lines are meant. The default is the present, or the
	// base for a file that has been deleted.
	Rev string
}

// Comment leaves a remark, which goes with the agent's next prompt.
func (s *Sandbox) Comment(ctx context.Context, path, text string, opts CommentOptions) (Comment, error) {
	c, err := s.store.engine.Notes().Comment(ctx, api.CommentRequest{
		Target: s.target, Path: api.Text(path), Text: text, Line: opts.Line, EndLine: opts.EndLine, Rev: opts.Rev,
	})
	return commentOf(c), err
}

// Comments lists the open comments, oldest first.
func (s *Sandbox) Comments(ctx context.Context) ([]Comment, error) {
	open, err := s.store.engine.Notes().Comments(ctx, s.target)
	return convertAll(open, commentOf), err
}

// Withdraw closes comments, or with [ErrNotFound] none of them. A runner that words its
// own prompts withdraws those that it has passed on.
func (s *Sandbox) Withdraw(ctx context.Context, ids ...int) error {
	_, err := s.store.engine.Notes().Withdraw(ctx, api.WithdrawRequest{Target: s.target, IDs: ids})
	return err
}

// Tag gives a further name to the checkpoint rev, or with "" to the newest. Unlike the
// tags of [CheckpointOptions], it is not pushed.
func (s *Sandbox) Tag(ctx context.Context, name, rev string) (Checkpoint, error) {
	c, err := s.store.engine.Notes().Tag(ctx, api.TagRequest{Target: s.target, Name: name, Rev: rev})
	return checkpointOf(c), err
}

// Marks says how far the review of a sandbox has come.
type Marks struct {
	// Viewed has a short mark for each path. Both mean only what the caller makes them mean.
	Viewed map[string]string
	// Reviewed is the checkpoint at which the last review ended, or nil.
	Reviewed *int
}

// MarksOptions change a sandbox's marks. The zero value changes nothing.
type MarksOptions struct {
	// Clear drops every viewed mark first.
	Clear bool
	// Viewed sets the marks of these paths. An empty mark deletes the path's.
	Viewed   map[string]string
	Reviewed *int
}

// Marks durably changes the sandbox's marks, and returns all of them.
func (s *Sandbox) Marks(ctx context.Context, opts MarksOptions) (Marks, error) {
	req := api.MarksRequest{Target: s.target, Clear: opts.Clear, Viewed: opts.Viewed, Reviewed: opts.Reviewed}
	marks, err := s.store.engine.Notes().Marks(ctx, req)
	return Marks(marks), err
}
