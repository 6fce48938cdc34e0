package snapfs

import (
	"context"
	"os"
	"strconv"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/strategy"
)

// Base is the revision of the last state that a sandbox and its source had in
// common.
const Base = "base"

// Checkpoint is one entry of a sandbox's history.
type Checkpoint struct {
	// Number counts from 0.
	Number int
	// ID is a hash of the checkpoint and of all before it.
	ID string
	// Kind is create, manual, step, auto, restore, undo, commit or update.
	Kind    string
	Time    time.Time
	Message string
	Tags    []string
	// Images names the images of its containers, which a manual checkpoint makes.
	Images []string
	// Step is set for the kind step.
	Step *Step
}

// Rev returns the revision that names c.
func (c Checkpoint) Rev() string { return strconv.Itoa(c.Number) }

// Step describes one tool call.
type Step struct {
	Tool    string
	Command []string
	// Cwd is relative to the root, which is ".".
	Cwd string
	// ExitCode is -1 if nobody reported the step's end, or an agent gave no status.
	ExitCode    int
	Duration    time.Duration
	Environment string
	// Overlaps says that another step ran at the same time, or that a checkpoint
	// took changes meanwhile. Changes went to whichever was recorded first.
	Overlaps bool
	// Turn is the number of the agent's turn that it belongs to, or 0.
	Turn int
	// Outside lists the files outside the project that an agent's call is known to have changed.
	Outside []string
}

func checkpointOf(c api.Checkpoint) Checkpoint {
	out := Checkpoint{Number: c.Number, ID: c.ID, Kind: c.Kind, Time: c.Time, Message: c.Message, Tags: c.Tags, Images: c.Images}
	if c.StepDetails != nil {
		out.Step = &Step{
			Tool: c.Tool, Command: rawtext.Strings(c.Command), Cwd: string(c.Cwd), ExitCode: c.ExitCode,
			Duration: time.Duration(c.DurationMS) * time.Millisecond, Environment: c.Environment, Overlaps: c.Overlaps,
			Turn: c.Turn, Outside: rawtext.Strings(c.Outside),
		}
	}
	return out
}

// CheckpointOptions describe a checkpoint.
type CheckpointOptions struct {
	Message string
	// Tags are further names for it. A tag never moves.
	Tags []string
}

// Checkpoint saves the present state. Once it returns, that survives a power cut.
func (s *Sandbox) Checkpoint(ctx context.Context, opts CheckpointOptions) (Checkpoint, error) {
	c, err := s.store.engine.Checkpoint(ctx, api.CheckpointRequest{Target: s.target, Message: opts.Message, Tags: opts.Tags})
	return checkpointOf(c), err
}

// Log returns the history, oldest first; with paths, only the checkpoints that
// changed one of them.
func (s *Sandbox) Log(ctx context.Context, paths ...string) ([]Checkpoint, error) {
	return s.History(ctx, HistoryOptions{Paths: paths})
}

// HistoryOptions choose a part of the history. The zero value is all of it.
type HistoryOptions struct {
	// Paths keeps only the checkpoints that changed one of them.
	Paths []string
	// Globs keeps only those that changed a path that matches, as patterns in a .gitignore do.
	Globs []string
	// Until is the revision with which the list ends, by default the newest.
	Until string
	// Limit, unless zero, keeps only that many of the newest.
	Limit int
}

// History is Log with more ways to choose.
func (s *Sandbox) History(ctx context.Context, opts HistoryOptions) ([]Checkpoint, error) {
	log, err := s.store.engine.Log(ctx, api.LogRequest{
		Target: s.target, Paths: rawtext.List(opts.Paths), Globs: rawtext.List(opts.Globs), Until: opts.Until, Limit: opts.Limit,
	})
	return convertAll(log, checkpointOf), err
}

// RestoreOptions adjust a restore.
type RestoreOptions struct {
	// Paths, unless nil, limits the restore to them. An empty list is [ErrInvalid].
	Paths []string
	// Force allows a whole restore under the strategy none, which rewinds the
	// user's real files.
	Force bool
	// Hunks, unless nil, limits a restore of [Base] to the hunks with these ids, and
	// to Paths. A stale id is [ErrConflict], and an empty list [ErrInvalid].
	Hunks []string
}

// Restore puts a revision's state back while the sandbox stays mounted, and
// returns the checkpoint that records that. Unsaved work becomes a checkpoint
// first, so the one before the result always takes the restore back, except in
// a database. Restoring [Base] drops all that is uncommitted.
func (s *Sandbox) Restore(ctx context.Context, rev string, opts RestoreOptions) (Checkpoint, error) {
	req := api.RestoreRequest{Target: s.target, Rev: rev, Paths: rawtext.List(opts.Paths), Hunks: opts.Hunks, Force: opts.Force}
	out, err := s.store.engine.Restore(ctx, req)
	if err != nil {
		return Checkpoint{}, err
	}
	return checkpointOf(*out.Checkpoint), nil
}

// Rollback drops all that is uncommitted: it is Restore of [Base]. Under the
// strategy none that needs force, so call Restore there.
func (s *Sandbox) Rollback(ctx context.Context) (Checkpoint, error) {
	return s.Restore(ctx, Base, RestoreOptions{})
}

// Outcome is the result of an undo, a take, a commit or an update.
type Outcome struct {
	// Checkpoint records it. It is nil for a dry run, and if there was nothing to do.
	Checkpoint *Checkpoint
	// Changes is what it changed, or would.
	Changes []strategy.Change
	// Conflicts is what an update left to be resolved in the sandbox.
	Conflicts []Conflict
	// Git says what that is in git's words, such as "1 commit on main", for the
	// repository at the root.
	Git []string
	// Branch is set by a commit to a branch, unless there was no work for one.
	Branch *Branch
	// Plan is set by a dry run of a commit of files; see [CommitOptions].
	Plan string
}

// Branch is a git branch on which a commit has landed the work.
type Branch struct {
	Name string
	// Commit is its tip, and Previous the tip before. The first is empty in a dry
	// run, and the second for a new branch.
	Commit, Previous string
	// Added counts the commits that it gained.
	Added int
}

func outcomeOf(in api.Outcome, err error) (Outcome, error) {
	if err != nil {
		return Outcome{}, err
	}
	out := Outcome{Changes: convertAll(in.Changes, changeOf), Conflicts: conflictsOf(in.Conflicts), Plan: in.Plan}
	if in.Checkpoint != nil {
		out.Checkpoint = new(checkpointOf(*in.Checkpoint))
	}
	for _, fold := range in.Folds {
		if fold.Path == ".git/" {
			out.Git = convertAll(fold.Events, func(e api.GitEvent) string { return e.Text })
		}
	}
	if b := in.Branch; b != nil {
		out.Branch = &Branch{Name: string(b.Name), Commit: b.Commit, Previous: b.Previous, Added: b.Added}
	}
	return out, nil
}

// Undo reverses one checkpoint's changes and keeps all later work; "" is the
// last step that changed something. A commit is reversed in the source.
func (s *Sandbox) Undo(ctx context.Context, rev string) (Outcome, error) {
	return outcomeOf(s.store.engine.Undo(ctx, api.UndoRequest{Target: s.target, Rev: rev}))
}

// CommitOptions adjust a commit.
type CommitOptions struct {
	// Paths, unless nil, limits the commit to them. An empty list is [ErrInvalid].
	Paths []string
	// DryRun changes nothing.
	DryRun bool
	// Force lets the sandbox win conflicts.
	Force bool
	// Branch, unless empty, lands the work as that git branch of the source's
	// repository, and leaves the source's files, HEAD and index alone. It goes with
	// neither Paths nor Force.
	Branch string
	// Message is for the branch's last commit. By default it comes from the steps.
	Message string
	// Environ holds, as NAME=VALUE, the variables by which git finds that commit's
	// author. If it is nil, they are this process's.
	Environ []string
	// Hunks, unless nil, limits the commit to the hunks with these ids, and to Paths.
	// A stale id is [ErrConflict], and an empty list [ErrInvalid].
	Hunks []string
	// Plan, unless empty, is that of a dry run with the same options. The commit then
	// makes just the change that was shown, or fails with [ErrConflict].
	Plan string
	// Check, unless empty, is a script for sh that must pass first, in a throw-away copy
	// of the merged result. Otherwise the error is [ErrCheckFailed], or [ErrConflict] if
	// the source has changed meanwhile. CheckOptions say how it runs.
	Check        string
	CheckOptions RunOptions
}

// Commit merges the sandbox's changes into the source: all of them or none.
// The sandbox lives on. After [ErrConflict], [Sandbox.Update] is the way out.
func (s *Sandbox) Commit(ctx context.Context, opts CommitOptions) (Outcome, error) {
	req := api.CommitRequest{
		Target: s.target, Paths: rawtext.List(opts.Paths), Hunks: opts.Hunks, DryRun: opts.DryRun, Force: opts.Force, Message: api.Text(opts.Message),
	}
	if opts.Branch != "" {
		if opts.Environ == nil {
			opts.Environ = os.Environ()
		}
		req.Branch, req.Environ = new(api.Text(opts.Branch)), rawtext.List(opts.Environ)
	}
	req.Plan = opts.Plan
	if opts.Check != "" {
		return outcomeOf(s.commitIfPasses(ctx, req, opts))
	}
	return outcomeOf(s.store.engine.Commit(ctx, req))
}

// Update merges the source's newer changes into the sandbox. Conflicts are no
// error: they get markers in the sandbox, are listed in the outcome, and hold
// up Commit until they are resolved.
func (s *Sandbox) Update(ctx context.Context) (Outcome, error) {
	return outcomeOf(s.store.engine.Update(ctx, s.target))
}
