package snapfs

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

// Attempt is a sandbox as it stands beside the others of its source.
type Attempt struct {
	Sandbox *Sandbox
	// Parent names the sandbox that it was forked from, or is "".
	Parent string
	// Files counts its uncommitted changes, without git's own and ignored files.
	Files, LinesAdded, LinesDeleted int
	// LastStep is nil if it has no step.
	LastStep *Checkpoint
	// Overlaps lists, by the names of other sandboxes, the files that those have changed too.
	Overlaps map[string][]string
	// Problem says why it cannot be used or measured, if that is so.
	Problem string
}

// Attempts describes all sandboxes of this one's source, itself included, sorted by name.
func (s *Sandbox) Attempts(ctx context.Context) ([]Attempt, error) {
	all, err := s.store.engine.Projects().List(ctx, s.target)
	return convertAll(all, s.store.attemptOf), err
}

func (s *Store) attemptOf(p api.ProjectSandbox) Attempt {
	out := Attempt{
		Sandbox: s.newSandbox(p.Sandbox), Parent: p.Parent, Problem: p.Problem,
		Files: p.Files, LinesAdded: p.LinesAdded, LinesDeleted: p.LinesDeleted, Overlaps: map[string][]string{},
	}
	if p.LastStep != nil {
		out.LastStep = new(checkpointOf(*p.LastStep))
	}
	for _, overlap := range p.Overlaps {
		out.Overlaps[overlap.Sandbox] = rawtext.Strings(overlap.Paths)
	}
	return out
}
