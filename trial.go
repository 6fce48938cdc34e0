package snapfs

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/toolrun"
	"github.com/snapfs-go/snapfs/internal/run/trial"
)

// ErrCheckFailed says that the script of [CommitOptions].Check failed, and that
// nothing was changed.
var ErrCheckFailed error = trial.ErrCheckFailed

// BlamedLine is one line of a file.
type BlamedLine struct {
	// Line counts from 1, and Text lacks the newline.
	Line int
	Text string
	// Checkpoint last changed the line. It is nil for an edit that none holds yet.
	Checkpoint *Checkpoint
	// OldPath is the file's name at that checkpoint, if it was another.
	OldPath string
	// OrEarlier says that the versions before that checkpoint were given up.
	OrEarlier bool
}

// Blame returns each line of a file with the checkpoint that last changed it,
// following renames. The revision "" is the present state.
func (s *Sandbox) Blame(ctx context.Context, rev, path string) ([]BlamedLine, error) {
	blame, err := s.store.engine.Blame(ctx, api.BlameRequest{Target: s.target, Rev: rev, Path: api.Text(path)})
	checkpoints := map[int]*Checkpoint{}
	for _, c := range blame.Checkpoints {
		checkpoints[c.Number] = new(checkpointOf(c))
	}
	return convertAll(blame.Lines, func(in api.BlamedLine) BlamedLine {
		line := BlamedLine{Line: in.Line, Text: string(in.Text), OldPath: string(in.OldPath), OrEarlier: in.OrEarlier}
		if in.Checkpoint != nil {
			line.Checkpoint = checkpoints[*in.Checkpoint]
		}
		return line
	}), err
}

// RunAt is [Sandbox.Run] in a throw-away copy of a revision, or with "" of the present
// state. Nothing is recorded, so the result has only ExitCode and TimedOut.
func (s *Sandbox) RunAt(ctx context.Context, rev string, command []string, opts RunOptions) (result Result, err error) {
	err = s.tryOut(ctx, command, opts, func(ctx context.Context, req toolrun.Request) error {
		req.Step.Trial = &api.Trial{At: rev}
		ran, err := toolrun.Run(ctx, s.store.engine, req)
		result = Result{ExitCode: ran.ExitCode, TimedOut: ran.TimedOut}
		if ran.Signal != 0 && err == nil {
			return ctx.Err()
		}
		return err
	})
	return result, err
}

// BisectOptions adjust a bisection.
type BisectOptions struct {
	RunOptions
	// Good is a revision at which the command passes, by default 0. Bad is one at
	// which it fails, by default the present state.
	Good, Bad string
}

// Bisect returns the first checkpoint at which a command fails. Each run is as with
// [Sandbox.RunAt], and the status 125 skips a checkpoint. It is an error if the runs
// single out no checkpoint.
func (s *Sandbox) Bisect(ctx context.Context, command []string, opts BisectOptions) (Checkpoint, error) {
	var first api.Checkpoint
	err := s.tryOut(ctx, command, opts.RunOptions, func(ctx context.Context, req toolrun.Request) (err error) {
		first, err = trial.Bisect(ctx, s.store.engine, req, trial.Search{Good: opts.Good, Bad: opts.Bad})
		return err
	})
	return checkpointOf(first), err
}

func (s *Sandbox) commitIfPasses(ctx context.Context, commit api.CommitRequest, opts CommitOptions) (out api.Outcome, err error) {
	err = s.tryOut(ctx, nil, opts.CheckOptions, func(ctx context.Context, req toolrun.Request) (err error) {
		out, err = trial.Check(ctx, s.store.engine, req, opts.Check, commit)
		return err
	})
	return out, err
}

// tryOut calls run with the request for a command that is to run in throw-away copies.
func (s *Sandbox) tryOut(ctx context.Context, command []string, opts RunOptions, run func(context.Context, toolrun.Request) error) error {
	if len(opts.Linked) > 0 {
		return api.Errorf(api.ErrInvalid, "a throw-away copy is of one sandbox, so leave out Linked")
	}
	if err := checkDir(opts.Dir); err != nil {
		return err
	}
	return s.store.whileOpen(ctx, func(ctx context.Context) error {
		req, err := s.request(ctx, command, opts.Dir, opts)
		if err != nil {
			return err
		}
		return run(ctx, req)
	})
}
