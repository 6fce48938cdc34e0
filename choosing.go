package snapfs

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

// Hunk is a part of a change that can be committed or dropped without the rest.
type Hunk struct {
	// ID is for [CommitOptions.Hunks] and [RestoreOptions.Hunks]. It outlives edits
	// elsewhere, and goes stale when its own lines change.
	ID   string
	Path string
	// Kind is lines, file (all of one), rename or mode.
	Kind string
	// Patch is a whole patch of this hunk alone, or empty if no patch can hold it.
	Patch string
	// These are the numbers of the patch's "@@" line, if it has one.
	OldStart, OldLines, NewStart, NewLines int
	// Parts has a hunk for each run of changed lines, if there are several.
	Parts []Hunk
}

// Hunks lists the hunks of all changes, but for those in git's directories and in containers.
func (s *Sandbox) Hunks(ctx context.Context, opts DiffOptions) ([]Hunk, error) {
	req := opts.request(s.target)
	req.Hunks = true
	diff, err := s.store.engine.Diff(ctx, req)
	if err != nil {
		return nil, err
	}
	var hunks []Hunk
	for _, change := range diff.Changes {
		path, _ := change.Paths()
		hunks = append(hunks, hunksOf(path, change.Hunks)...)
	}
	return hunks, nil
}

func hunksOf(path string, in []api.Hunk) (out []Hunk) {
	for _, h := range in {
		out = append(out, Hunk{
			ID: h.ID, Path: path, Kind: h.Kind, Patch: string(h.Patch), Parts: hunksOf(path, h.Parts),
			OldStart: h.OldStart, OldLines: h.OldLines, NewStart: h.NewStart, NewLines: h.NewLines,
		})
	}
	return out
}

// TakeOptions adjust a take.
type TakeOptions struct {
	// Paths, unless nil, limits the take to them. An empty list is [ErrInvalid].
	Paths []string
	// Force lets the other sandbox win conflicts.
	Force bool
}

// Take merges the uncommitted changes of the sandbox with that name or id into this
// one, as one step that [Sandbox.Undo] takes back. After [ErrConflict] nothing has changed.
func (s *Sandbox) Take(ctx context.Context, from string, opts TakeOptions) (Outcome, error) {
	return outcomeOf(s.store.engine.Take(ctx, api.TakeRequest{Target: s.target, From: from, Paths: rawtext.List(opts.Paths), Force: opts.Force}))
}
