package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Undo reverses the changes of one checkpoint or one turn, and keeps all later work.
func (e *Engine) Undo(ctx context.Context, req api.UndoRequest) (api.Outcome, error) {
	return changing(ctx, e, "undo", req.Target, func(ctx context.Context, s *sandbox) (out api.Outcome, err error) {
		s.noteAgent(ctx, req.Target)
		if req.Turn != "" {
			return undoTurn(ctx, s, req)
		}
		target, err := undoTarget(ctx, s, req.Rev)
		if err != nil {
			return out, err
		}
		if target.Number == 0 {
			return out, api.Errorf(api.ErrInvalid, "checkpoint 0 made the sandbox and changed nothing\n\"snapfs restore 0\" goes back to it.")
		}
		if req.SpareSource && target.Source != nil {
			return out, api.Errorf(api.ErrNeedsForce, "checkpoint %d changed the source, and so would undoing it\n"+
				"That is for a person to do, with \"snapfs undo %[1]d\".", target.Number)
		}
		named := req.Rev != ""
		meanwhile, err := recordedDuring(ctx, s, target, named)
		if err != nil {
			return out, err
		}
		// An undo without a number is recorded even if it changes nothing, so that the next takes an older step.
		if out, err = s.undo(ctx, target, named); err != nil {
			return out, err
		}
		// The undo is done, so a failure to word this hint does not count.
		if holders, _ := s.history.Holders(ctx, meanwhile); holders != "" {
			notify.Notef(ctx, "%s came while step %d ran, and may hold more of its changes", holders, target.Number)
		}
		if out.Checkpoint != nil {
			out.Undone = reportUndo(ctx, s, target, titleOf(target), out.Changes)
		}
		noteOutside(ctx, target)
		return out, nil
	})
}

// undoTarget returns the checkpoint that an undo means: rev, or else the last step.
func undoTarget(ctx context.Context, s *sandbox, rev string) (*snapshot.Checkpoint, error) {
	if rev != "" {
		return s.history.At(rev)
	}
	last, err := s.history.LastStep(ctx)
	// Even with no recorded step to undo, an open one is the better explanation.
	return last, cmp.Or(refuseInsideStep(ctx, s, last), err)
}

// refuseInsideStep fails if a step that is still open has changed something since
// last, the newest recorded step. Whoever asks to undo "the last step" then means
// those changes. An open step that changed nothing, such as the agent's call that
// asks for the undo, is not in the way.
func refuseInsideStep(ctx context.Context, s *sandbox, last *snapshot.Checkpoint) error {
	open := s.e.steps.Open(s.rec)
	if len(open) == 0 || s.work.Can().SelfManaged {
		return nil
	}
	from := open[0].From
	if last != nil && last.Number > from.Number {
		from = last
	}
	present, err := s.work.Present(ctx)
	if err != nil {
		return err
	}
	paths, before, err := s.history.WorkSince(ctx, from, present)
	if err != nil || len(paths) == 0 {
		return err
	}
	return api.Errorf(api.ErrBusy, "a step is still running in %s, and only one that has ended can be undone; it has changed%s\n"+
		"Nothing was changed. \"snapfs restore %d PATH\" puts a file back as it was. To undo an older step, give its number.",
		s.name, phrase.Paths(paths), before)
}

// recordedDuring lists the checkpoints that were recorded while the step target ran.
// Unless the user named that step, it fails if an undo would leave a file half written.
func recordedDuring(ctx context.Context, s *sandbox, target *snapshot.Checkpoint, named bool) ([]*snapshot.Checkpoint, error) {
	if target.Step == nil || target.Step.Since == 0 {
		return nil, nil
	}
	from, err := s.rec.Trees.Ancestor(target, target.Step.Since-1)
	if err != nil {
		return nil, err
	}
	parent, err := s.rec.Parent(target)
	if err != nil {
		return nil, err
	}
	if !named {
		if err := s.history.RefuseHalfWritten(ctx, from, parent, target); err != nil {
			return nil, err
		}
	}
	return s.rec.Between(from, parent)
}

// reportUndo says what was taken back, and where. For a turn, target is its oldest checkpoint.
func reportUndo(ctx context.Context, s *sandbox, target *snapshot.Checkpoint, title string, changes []api.Change) *api.Undone {
	undone, source := &api.Undone{Number: target.Number}, phrase.Quote(s.rec.Source())
	switch {
	case s.rec.InPlace() && target.Source != nil:
		notify.Notef(ctx, "took back %s; its changes stay in the real files, and count as uncommitted again", title)
		return undone
	case s.rec.InPlace() || target.Source != nil:
		notify.Notef(ctx, "took back %s in the real files, in %s", title, source)
		undone.InSource = true
		return undone
	}
	notify.Notef(ctx, "took back %s in the sandbox %s; the real files were not touched", title, s.name)
	var err error
	if undone.Committed, err = s.history.WasCommitted(target, changes); err != nil {
		notify.Notef(ctx, "cannot tell whether it was committed: %v", err)
	}
	if undone.Committed {
		notify.Notef(ctx, "it was committed, so %s still has it; \"snapfs commit\" takes it out, and lands the sandbox's other changes too", source)
	}
	return undone
}

// titleOf names a checkpoint by its number and what made it.
func titleOf(c *snapshot.Checkpoint) string {
	if c.Step == nil {
		return fmt.Sprintf("checkpoint %d (%s)", c.Number, c.Kind)
	}
	what := strings.Join(rawtext.Strings(c.Step.Command), " ")
	if what == "" {
		what = strings.TrimSpace(c.Step.Tool + " " + c.Message)
	}
	if what == "" {
		return fmt.Sprintf("step %d", c.Number)
	}
	const longest = 60
	if runes := []rune(what); len(runes) > longest {
		what = string(runes[:longest]) + "..."
	}
	return fmt.Sprintf("step %d (%s)", c.Number, phrase.Quote(what))
}
