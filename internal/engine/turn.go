package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Turns lists a sandbox's turns, oldest first.
func (e *Engine) Turns(ctx context.Context, req api.LogRequest) ([]api.Turn, error) {
	return reading(ctx, e, "read the log", req.Target, func(ctx context.Context, s *sandbox) ([]api.Turn, error) {
		paths, err := s.paths.all(req.Cwd, req.Paths)
		if err != nil {
			return nil, err
		}
		filter, newest, err := openLog(ctx, s, req, paths)
		if err != nil {
			return nil, err
		}
		turns, err := s.history.Turns(ctx, func(int) bool { return false })
		if err != nil {
			return nil, err
		}
		list := []api.Turn{}
		for _, t := range slices.Backward(turns) {
			if t.Steps[0].Number > newest.Number {
				continue
			}
			if !filter.keepsAll() {
				changed, err := turnChanged(ctx, s, t, filter)
				if err != nil {
					return nil, err
				}
				if !changed {
					continue
				}
			}
			entry := api.Turn{
				Number: t.Number, Agent: t.Agent, Prompt: e.steps.Prompt(s.rec, t.ID),
				First: t.Steps[0].Number, Last: t.Last().Number, Steps: len(t.Steps), Time: t.Steps[0].Time,
			}
			if req.Summaries {
				if entry.Summary, err = summarizeTurn(ctx, s, t); err != nil {
					notify.Notef(ctx, "cannot list the changes of turn %d: %v", t.Number, err)
				}
			}
			list = append(list, entry)
			if len(list) == req.Limit {
				break
			}
		}
		slices.Reverse(list)
		return list, nil
	})
}

// turnChanged reports whether any part of a turn changed a path that the filter keeps.
func turnChanged(ctx context.Context, s *sandbox, t history.Turn, filter logFilter) (bool, error) {
	parts, err := s.history.Parts(t)
	if err != nil {
		return false, err
	}
	for _, c := range parts {
		if changed, err := filter.keeps(ctx, c); changed || err != nil {
			return changed, err
		}
	}
	return false, nil
}

func summarizeTurn(ctx context.Context, s *sandbox, t history.Turn) (*api.Summary, error) {
	// The note about lines that others changed too matters to a diff, not to a list of files.
	before, after, err := s.history.TurnSpan(notify.Silenced(ctx), t, false)
	if err != nil {
		return nil, err
	}
	sum, err := s.history.Summarize(ctx, before, after, nil)
	if err != nil {
		return nil, err
	}
	return &sum, nil
}

// turnTrees returns the two trees that a request for a turn's changes compares.
func (c comparing) turnTrees(ctx context.Context) (before, after snapshot.Entry, err error) {
	if c.req.From+c.req.To+c.req.Of != "" {
		return before, after, api.Errorf(api.ErrInvalid, "a turn goes with no revision\nGive one or the other.")
	}
	t, err := c.s.history.Turn(ctx, c.req.Turn)
	if err != nil {
		return before, after, err
	}
	noteWhatTurnLacks(ctx, c.s, t)
	return c.s.history.TurnSpan(ctx, t, c.req.Lines)
}

// undoTurn reverses all that still stands of a turn, in one checkpoint or not at all.
func undoTurn(ctx context.Context, s *sandbox, req api.UndoRequest) (out api.Outcome, err error) {
	if req.Rev != "" {
		return out, api.Errorf(api.ErrInvalid, "a turn goes with no checkpoint\nGive one or the other.")
	}
	if err := s.work.RequireHistory("undo"); err != nil {
		return out, err
	}
	t, err := s.history.Turn(ctx, req.Turn)
	if err != nil {
		return out, err
	}
	if err := refuseInsideStep(ctx, s, t.Last()); err != nil {
		return out, err
	}
	parts, err := s.history.Parts(t)
	if err != nil {
		return out, err
	}
	if parts, err = s.history.Standing(ctx, parts); err != nil {
		return out, err
	}
	if len(parts) == 0 {
		notify.Notef(ctx, "turn %d has been taken back already", t.Number)
		return s.outcome(record.Transition{}), nil
	}
	if out, err = s.undoTogether(ctx, parts, fmt.Sprint("turn ", t.Number)); err != nil {
		return out, err
	}
	if out.Checkpoint != nil {
		title := fmt.Sprint("turn ", t.Number)
		if prompt := s.e.steps.Prompt(s.rec, t.ID); prompt != "" {
			title += " (" + phrase.Quote(prompt) + ")"
		}
		out.Undone = reportUndo(ctx, s, parts[0], title, out.Changes)
		out.Undone.Number, out.Undone.Turn = parts[len(parts)-1].Number, t.Number
	}
	noteWhatTurnLacks(ctx, s, t)
	return out, nil
}

// noteWhatTurnLacks says where a turn may have changed more than its checkpoints hold.
// It only comments, so a history that cannot be read makes it say less.
func noteWhatTurnLacks(ctx context.Context, s *sandbox, t history.Turn) {
	noteOutside(ctx, t.Steps...)
	overlaps := slices.ContainsFunc(t.Steps, func(c *snapshot.Checkpoint) bool { return c.Step.Overlaps })
	background := slices.ContainsFunc(t.Steps, func(c *snapshot.Checkpoint) bool { return c.Step.Background })
	if !overlaps && !background {
		return
	}
	later, _ := s.rec.Between(t.Steps[0], s.rec.Head())
	var saved []string
	var others []*snapshot.Checkpoint
	for _, c := range later {
		if c.BackgroundOf == t.Number {
			saved = append(saved, strconv.Itoa(c.Number))
		}
		ofAnother := c.Step != nil && (c.Turn() == nil || c.Turn().Number != t.Number)
		if ofAnother && c.Step.Overlaps && cmp.Or(c.Step.Since, c.Number) <= t.Last().Number {
			others = append(others, c)
		}
	}
	if len(saved) > 0 {
		notify.Notef(ctx, "turn %d left a command running, whose later changes are not part of it; \"snapfs show N\" has them, for N = %s",
			t.Number, strings.Join(saved, ", "))
	} else if background {
		notify.Notef(ctx, "turn %d left a command running; what that changed between calls is not part of it", t.Number)
	}
	if holders, _ := s.history.Holders(ctx, others); overlaps && holders != "" {
		notify.Notef(ctx, "%s ran at the same time as turn %d, so each may hold changes of the other", holders, t.Number)
	}
}

// noteOutside names what steps changed outside the sandbox, where snapfs keeps nothing.
func noteOutside(ctx context.Context, steps ...*snapshot.Checkpoint) {
	var paths []string
	for _, c := range steps {
		if c.Step == nil {
			continue
		}
		for _, path := range c.Step.Outside {
			paths = append(paths, string(path))
		}
	}
	slices.Sort(paths)
	if len(paths) > 0 {
		notify.Notef(ctx, "it also wrote outside the project, which snapfs can neither show nor take back:%s", phrase.Paths(slices.Compact(paths)))
	}
}
