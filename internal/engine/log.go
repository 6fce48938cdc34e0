package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Log lists a sandbox's checkpoints, oldest first.
func (e *Engine) Log(ctx context.Context, req api.LogRequest) ([]api.Checkpoint, error) {
	return reading(ctx, e, "read the log", req.Target, func(ctx context.Context, s *sandbox) ([]api.Checkpoint, error) {
		paths, err := s.paths.allOrInContainers(req.Cwd, req.Paths)
		if err != nil {
			return nil, err
		}
		filter, newest, err := openLog(ctx, s, req, paths)
		if err != nil {
			return nil, err
		}
		log := []api.Checkpoint{}
		// unseen has the paths that no checkpoint so far has held.
		unseen, _ := containers.SplitPaths(paths)
		for c, err := range s.rec.Trees.History(newest) {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			unseen = s.history.Lacking(c.Tree, unseen)
			kept, err := filter.keeps(ctx, c)
			if err != nil {
				return nil, err
			}
			if !kept {
				continue
			}
			entry := s.history.Describe(c)
			if req.Summaries || s.history.ChangedGit(ctx, c) {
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

// openLog returns what a request asks of the log: the filter for its globs and the
// resolved paths, and the newest checkpoint to list. It also tells a caller who may
// have meant an agent's sandbox.
func openLog(ctx context.Context, s *sandbox, req api.LogRequest, paths []string) (logFilter, *snapshot.Checkpoint, error) {
	filter, err := newLogFilter(s, paths, req.Globs)
	if err != nil {
		return logFilter{}, nil, err
	}
	s.noteAgent(ctx, req.Target)
	if req.Until == "" {
		return filter, s.rec.Head(), nil
	}
	newest, err := s.history.At(req.Until)
	return filter, newest, err
}

// logFilter chooses checkpoints by the paths that they changed.
type logFilter struct {
	s     *sandbox
	paths []string
	// globs is nil if there are none.
	globs *changeset.Globs
}

func newLogFilter(s *sandbox, paths []string, patterns []api.Text) (logFilter, error) {
	f := logFilter{s: s, paths: paths}
	if len(patterns) == 0 {
		return f, nil
	}
	if s.work.Can().Ledger {
		return f, s.work.RequireHistory("files, and so no globs")
	}
	globs, err := parseGlobs(patterns)
	f.globs = &globs
	return f, err
}

// keepsAll reports whether there is nothing to choose by.
func (f logFilter) keepsAll() bool { return len(f.paths) == 0 && f.globs == nil }

func (f logFilter) keeps(ctx context.Context, c *snapshot.Checkpoint) (bool, error) {
	h := f.s.history
	if f.keepsAll() {
		return true, nil
	}
	if f.globs == nil {
		return h.Changed(ctx, c, f.paths)
	}
	inside, err := h.ContainerChanges(ctx, c, f.paths)
	if err != nil || slices.ContainsFunc(inside, f.globs.Match) {
		return err == nil, err
	}
	paths, _ := containers.SplitPaths(f.paths)
	if len(paths) == 0 && len(f.paths) > 0 {
		return false, nil
	}
	before, after, err := h.Span(c)
	if err != nil {
		return false, err
	}
	changes, err := changeset.Diff(ctx, f.s.rec.Trees, before, after, changeset.DiffOptions{Paths: paths, NoRenames: true, NoIgnore: true})
	return slices.ContainsFunc(changes, f.globs.Match), err
}

// Show returns one checkpoint with its changes.
func (e *Engine) Show(ctx context.Context, req api.ShowRequest) (api.Shown, error) {
	return reading(ctx, e, "show", req.Target, func(ctx context.Context, s *sandbox) (api.Shown, error) {
		c, err := s.history.At(cmp.Or(req.Rev, strconv.Itoa(s.rec.Head().Number)))
		if err != nil {
			return api.Shown{}, err
		}
		diff, err := s.diff(ctx, api.DiffRequest{Target: req.Target, Listing: req.Listing, Of: strconv.Itoa(c.Number)})
		shown := api.Shown{Checkpoint: s.history.Describe(c), Diff: diff}
		if err == nil && !req.Fold && s.history.ChangedGit(ctx, c) {
			shown.Summary = s.history.Summary(ctx, c)
		}
		return shown, err
	})
}
