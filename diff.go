package snapfs

import (
	"context"
	"io"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/strategy"
)

// DiffOptions choose what is compared. The zero value is all that is uncommitted.
type DiffOptions struct {
	// From is by default [Base], and To the present state.
	From, To string
	// Of, in their place, chooses the changes of one checkpoint.
	Of string
	// Turn, in their place, chooses the changes of a turn: its number, or [LastTurn].
	Turn string
	// Paths limits the changes to those at or below them.
	Paths []string
	// Against, in place of the revisions, compares the present state of the sandbox
	// with that name or id with this one's.
	Against string
	// Globs limits the changes to the paths that match, as patterns in a .gitignore do.
	Globs []string
	// Context, unless nil, is how many unchanged lines are shown around a change.
	Context *int
	// IgnoreSpace takes lines that differ only in white space for equal.
	IgnoreSpace bool
}

func (o DiffOptions) request(target api.Target) api.DiffRequest {
	listing := api.Listing{Paths: rawtext.List(o.Paths), Globs: rawtext.List(o.Globs), Context: o.Context, IgnoreSpace: o.IgnoreSpace}
	return api.DiffRequest{Target: target, From: o.From, To: o.To, Of: o.Of, Turn: o.Turn, Against: o.Against, Listing: listing}
}

// Diff lists every changed path, ignored files and git's own too.
func (s *Sandbox) Diff(ctx context.Context, opts DiffOptions) (strategy.DiffView, error) {
	diff, err := s.store.engine.Diff(ctx, opts.request(s.target))
	if err != nil {
		return strategy.DiffView{}, err
	}
	return strategy.DiffView{Changes: convertAll(diff.Changes, changeOf)}, nil
}

// Patch writes the changes as a patch that git apply takes. What a patch cannot
// hold is named through [WithNotes].
func (s *Sandbox) Patch(ctx context.Context, w io.Writer, opts DiffOptions) error {
	_, err := s.store.engine.Patch(ctx, opts.request(s.target), w)
	return err
}

func changeOf(c api.Change) strategy.Change {
	out := strategy.Change{Status: strategy.Status(c.Status), Location: strategy.Location(c.Location), Ignored: c.Ignored, Statement: c.Statement}
	if out.Path, out.OldPath = c.Paths(); c.Rows != nil {
		out.Rows = *c.Rows
	}
	return out
}

// convertAll converts each of the engine's results. The list that it returns is never nil.
func convertAll[From, To any](in []From, convert func(From) To) []To {
	out := make([]To, len(in))
	for i, item := range in {
		out[i] = convert(item)
	}
	return out
}
