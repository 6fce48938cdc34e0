package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Log lists a sandbox's checkpoints, oldest first.
func (e *Engine) Log(ctx context.Context, req api.LogRequest) ([]api.Checkpoint, error) {
	return reading(ctx, e, "read the log", req.Target, func(ctx context.Context, s *sandbox) ([]api.Checkpoint, error) {
		paths, err := s.paths.allOrInContainers(req.Cwd, req.Paths)
		if err != nil {
			return nil, err
		}
		s.noteAgent(ctx, req.Target)
		log := []api.Checkpoint{}
		// unseen has the paths that no checkpoint so far has held.
		unseen, _ := containers.SplitPaths(paths)
		for c, err := range s.rec.Trees.History(s.rec.Head()) {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			unseen = s.history.Lacking(c.Tree, unseen)
			if len(paths) > 0 {
				changed, err := s.history.Changed(ctx, c, paths)
				if err != nil {
					return nil, err
				}
				if !changed {
					continue
				}
			}
			entry := s.history.Describe(c)
			if req.Summaries || s.history.ChangedGit(c) {
				entry.Summary = s.history.Summary(ctx, c)
			}
			if turn := c.Turn(); turn != nil && req.Summaries {
				entry.Prompt = e.steps.Prompt(s.rec, turn.ID)
			}
			log = append(log, entry)
			if len(log) == req.Limit {
				unseen = nil // older checkpoints may have them
				break
			}
		}
		if len(unseen) > 0 && !s.work.Can().Ledger {
			present, err := s.work.Present(ctx)
			if err != nil {
				return nil, err
			}
			s.history.NoteAbsent(ctx, present, unseen, "the history of "+s.name)
		}
		slices.Reverse(log)
		return log, nil
	})
}

// Show returns one checkpoint with its changes.
func (e *Engine) Show(ctx context.Context, req api.ShowRequest) (api.Shown, error) {
	return reading(ctx, e, "show", req.Target, func(ctx context.Context, s *sandbox) (api.Shown, error) {
		c, err := s.history.At(req.Rev)
		if err != nil {
			return api.Shown{}, err
		}
		diff, err := s.diff(ctx, api.DiffRequest{Target: req.Target, Listing: req.Listing, Of: strconv.Itoa(c.Number)})
		shown := api.Shown{Checkpoint: s.history.Describe(c), Diff: diff}
		if err == nil && !req.Fold && s.history.ChangedGit(c) {
			shown.Summary = s.history.Summary(ctx, c)
		}
		return shown, err
	})
}
