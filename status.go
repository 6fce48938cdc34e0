package snapfs

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

// Status says how a sandbox stands.
type Status struct {
	Mounted bool
	// Head is the number of the newest checkpoint.
	Head int
	// Uncommitted counts the changes since the base, without git's own and ignored
	// files. Folded counts those.
	Uncommitted, Folded int
	// Unsaved says that there are changes since the newest checkpoint.
	Unsaved bool
	// SourceMoved says that the source has changes that [Sandbox.Update] would bring in.
	SourceMoved bool
	// Conflicts lists the paths that an update left unresolved.
	Conflicts    []string
	RunningSteps int
	StoreBytes   int64
	// Problem says why the sandbox could not be brought back or saved, if that is so.
	Problem string
}

// Status reports what "snapfs status" does.
func (s *Sandbox) Status(ctx context.Context) (Status, error) {
	in, err := s.store.engine.Status(ctx, s.target)
	if err != nil {
		return Status{}, err
	}
	out := Status{
		Mounted: in.Mounted, Head: in.Head, Uncommitted: in.Uncommitted.Total(), Unsaved: in.Unsaved, SourceMoved: in.SourceMoved,
		Conflicts: rawtext.Strings(in.Conflicts), RunningSteps: in.RunningSteps, StoreBytes: in.StoreBytes, Problem: in.Problem,
	}
	for _, fold := range in.Uncommitted.Folds {
		out.Folded += fold.Total()
	}
	return out, nil
}

// Environment is where a sandbox's commands run.
type Environment struct {
	// Name is host, devcontainer, image:REF or container:NAME.
	Name string
	// Reason says which rule chose it.
	Reason string
}

// Environment says where [Sandbox.Run] would run a command by default, and starts nothing.
func (s *Sandbox) Environment(ctx context.Context) (Environment, error) {
	env, err := s.store.engine.Environment(ctx, api.EnvironmentRequest{Target: s.target})
	return Environment{Name: env.Environment, Reason: env.Reason}, err
}
