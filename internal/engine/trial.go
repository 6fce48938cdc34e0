package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// A trial is a throw-away fork that lives as long as its one step. Its record says
// so from the start, and the store's next owner clears away one that a crash left.

// beginTrial makes a trial, and opens its step.
func beginTrial(ctx context.Context, e *Engine, req api.BeginStepRequest) (api.Step, error) {
	verb := "run"
	if req.Trial.Commit != nil {
		verb = "commit"
	}
	return reading(ctx, e, verb, req.Target, func(ctx context.Context, parent *sandbox) (api.Step, error) {
		if !req.Hold {
			return api.Step{}, api.Errorf(api.ErrInvalid, "a trial needs \"hold\", so that its fork goes if its client does")
		}
		if req.Trial.Commit != nil && (req.Trial.At != "" || req.Trial.Commit.Trial != "") {
			return api.Step{}, api.Errorf(api.ErrInvalid, "a trial is of either a revision or a new commit")
		}
		if err := parent.work.RequireHistory("throw-away forks"); err != nil {
			return api.Step{}, err
		}
		var from origin
		var checked *checkedCommit
		var err error
		if commit := req.Trial.Commit; commit != nil {
			from, checked, err = planCheck(ctx, parent, *commit)
		} else {
			from, err = parent.forkPoint(ctx, req.Trial.At)
		}
		if err != nil {
			return api.Step{}, err
		}
		fork, err := forkForTrial(ctx, parent, from, req.Trial.Copy)
		if err != nil {
			return api.Step{}, err
		}
		fork.checked.Store(checked)
		dir, _ := parent.paths.inside(string(req.Cwd))
		step, err := beginTrialStep(ctx, fork, req, dir)
		if err != nil {
			endTrial(ctx, fork)
		}
		return step, err
	})
}

// forkForTrial makes a trial of parent that starts at from. Whatever the
// parent's strategy, that is a mount where possible, which costs no copying.
func forkForTrial(ctx context.Context, parent *sandbox, from origin, asCopy bool) (*sandbox, error) {
	b := blueprint{Setup: parent.rec.State().Setup, stem: "trial-" + strings.ToLower(rand.Text()[:6]), trial: true}
	b.OwnGit = b.OwnGit || parent.rec.InPlace()
	if !b.IsContainer() {
		b.Strategy, b.Plugin = strategy.Snapshot, nil
		if asCopy || fusefs.Available() != nil {
			b.Strategy, b.MaxSize = strategy.CopyOnWrite, 0
		}
	}
	leftOut := b.SkipsIgnoredDirs()
	b.Exclude = slices.DeleteFunc(slices.Clone(b.Exclude), func(pattern api.Text) bool { return pattern == record.IgnoredDirsMark })
	return parent.e.establish(ctx, b, func(home string) (_ origin, err error) {
		if leftOut {
			if from.first.Tree, err = withIgnoredDirs(ctx, parent, b.Setup, from.first.Tree); err != nil {
				return from, err
			}
			from.lastIno = parent.rec.LastIno()
		}
		err = parent.adaptGitToFork(ctx, b.Setup, home, &from.first)
		return from, err
	})
}

// withIgnoredDirs fills the gaps in a tree from an agent's hooks, which record no
// ignored directory. A test needs its node_modules, and gets it as the source has it now.
func withIgnoredDirs(ctx context.Context, parent *sandbox, setup record.Setup, tree snapshot.Entry) (snapshot.Entry, error) {
	e := parent.e
	if setup.Source == "" {
		return tree, nil
	}
	source, err := e.dirs.Import(ctx, string(setup.Source), setup.Filter)
	if err != nil {
		return tree, err
	}
	found := map[string]snapshot.Entry{}
	err = e.trees.Walk(tree, "", func(path string, gap snapshot.Entry) error {
		if gap.Type != snapshot.TypeOpaque {
			return nil
		}
		dir, err := e.trees.Find(source, path)
		if dir.IsDir() {
			found[path] = dir
		}
		return err
	})
	if err != nil {
		return tree, err
	}
	if tree, err = e.trees.Edit(tree, found); err != nil {
		return tree, err
	}
	return parent.rec.Merger().Outdate(ctx, tree, source)
}

// beginTrialStep opens the step of a trial, whose command is to run in dir.
func beginTrialStep(ctx context.Context, fork *sandbox, req api.BeginStepRequest, dir string) (api.Step, error) {
	if err := fork.lock(ctx); err != nil {
		return api.Step{}, err
	}
	defer fork.unlock()
	if req.Execution != nil {
		env, err := fork.containers.Environment(ctx, req.Execution.In, dir)
		if err != nil {
			return api.Step{}, err
		}
		// Without a state of the user's container to copy, the fork would borrow the container itself.
		copied := slices.ContainsFunc(fork.rec.Head().Containers, func(c snapshot.Container) bool { return c.Environment == env.Environment })
		if strings.HasPrefix(env.Environment, string(routing.Container)+":") && !copied {
			return api.Step{}, api.Errorf(api.ErrUnsupported, "the sandbox has never used %s, so it has no copy of that to throw away\n"+
				"Run one command there first, or choose another environment with --in.", env.Environment)
		}
	}
	req.NoStep, req.Cwd = true, api.Text(filepath.Join(fork.rec.Path(), dir))
	return beginStep(ctx, fork, req)
}

// trialOf returns the trial whose step has that id, or nil.
func trialOf(e *Engine, stepID string) *sandbox {
	st := e.steps.Get(stepID)
	if st == nil || !st.Sandbox.Record.State().Trial {
		return nil
	}
	fork, _ := e.sandboxes.named(st.Sandbox.Record.ID()) // It may have been removed by force.
	return fork
}

// endTrial removes a trial, if fork is one that still exists. It only warns of a
// failure, since the command's result matters more.
func endTrial(ctx context.Context, fork *sandbox) {
	if fork == nil {
		return
	}
	_, err := call(context.WithoutCancel(ctx), fork.e, "remove "+fork.name, func(ctx context.Context) (api.Empty, error) {
		if err := fork.lock(ctx); err != nil {
			return api.Empty{}, err
		}
		defer fork.unlock()
		return api.Empty{}, discardTrial(ctx, fork)
	})
	// An engine that is closing removes its trials itself.
	if err != nil && !fork.rec.Gone() && !errors.Is(err, api.ErrClosed) {
		fork.e.opts.Log.Error("cannot remove a throw-away fork", "sandbox", fork.name, "error", err)
		notify.Notef(ctx, "warning: %v\nThe daemon tries again when it stops.", err)
	}
}

// discardTrial removes a trial with all that its command wrote. The caller holds its lock.
func discardTrial(ctx context.Context, fork *sandbox) error {
	fork.containers.HaltBound(ctx)
	return fork.clearAway(ctx, removal{force: true, allFiles: true})
}
