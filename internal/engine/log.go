package engine

import (
	"context"
	"slices"
	"strconv"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Log lists a sandbox's checkpoints, oldest first.
func (e *Engine) Log(ctx context.Context, req api.LogRequest) ([]api.Checkpoint, error) {
	return reading(ctx, e, "read the log", req.Target, func(ctx context.Context, s *sandbox) ([]api.Checkpoint, error) {
		paths, err := s.anyPaths(req.Cwd, req.Paths)
		if err != nil {
			return nil, err
		}
		s.noteAgent(ctx, req.Target)
		log := []api.Checkpoint{}
		unseen, _ := splitPaths(paths)
		for c, err := range s.trees.History(s.head()) {
			wanted := true
			if err == nil && len(paths) > 0 {
				wanted, err = s.changed(ctx, c, paths)
			}
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				return nil, err
			}
			if unseen = s.lacking(c.Tree, unseen); !wanted {
				continue
			}
			entry := s.describeOld(c)
			if req.Summaries {
				entry.Summary = s.summaryOrNote(ctx, c)
			}
			if log = append(log, entry); len(log) == req.Limit {
				unseen = nil // older checkpoints may have them
				break
			}
		}
		if len(unseen) > 0 && !s.hasLedger() {
			present, err := s.present(ctx)
			if err != nil {
				return nil, err
			}
			s.noteAbsent(ctx, present, unseen, "the history of "+s.name)
		}
		slices.Reverse(log)
		return log, nil
	})
}

// Show returns one checkpoint with its changes.
func (e *Engine) Show(ctx context.Context, req api.ShowRequest) (api.Shown, error) {
	return reading(ctx, e, "show", req.Target, func(ctx context.Context, s *sandbox) (api.Shown, error) {
		c, err := s.checkpointAt(req.Rev)
		if err != nil {
			return api.Shown{}, err
		}
		diff, err := s.diff(ctx, api.DiffRequest{Target: req.Target, Listing: req.Listing, Of: strconv.Itoa(c.Number)})
		return api.Shown{Checkpoint: s.describeOld(c), Diff: diff}, err
	})
}
