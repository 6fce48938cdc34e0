package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// reportUndo says which checkpoint was taken back, and where.
func (s *sandbox) reportUndo(ctx context.Context, target *snapshot.Checkpoint, changes []api.Change) *api.Undone {
	undone := &api.Undone{Number: target.Number, InSource: target.Source != nil || s.inPlace()}
	switch {
	case s.inPlace() && target.Source != nil:
		notify.Notef(ctx, "took back %s; its changes stay in the real files, and count as uncommitted again", titleOf(target))
		undone.InSource = false
		return undone
	case undone.InSource:
		notify.Notef(ctx, "took back %s in the real files, in %s", titleOf(target), phrase.Quote(s.source()))
		return undone
	}
	notify.Notef(ctx, "took back %s in the sandbox %s; the real files were not touched", titleOf(target), s.name)
	var err error
	if undone.Committed, err = s.wasCommitted(ctx, target, changes); err != nil {
		notify.Notef(ctx, "cannot tell whether it was committed: %v", err)
	}
	if undone.Committed {
		notify.Notef(ctx, "it was committed, so %s still has it; \"snapfs commit\" takes it out, and lands the sandbox's other changes too",
			phrase.Quote(s.source()))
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

// wasCommitted reports whether a commit since target landed a path that its undo
// has changed, and left different from the base.
func (s *sandbox) wasCommitted(ctx context.Context, target *snapshot.Checkpoint, undone []api.Change) (bool, error) {
	since, err := s.sourceChangesSince(target)
	if err != nil {
		return false, err
	}
	head := s.head()
	for _, change := range since {
		if change.reversed || change.commit.Source == nil || change.commit.Number < target.Number {
			continue
		}
		for _, c := range undone {
			path, _ := c.Paths()
			landed, err := s.differsAt(change.commit.Source.Before, change.commit.Source.After, path)
			if err != nil {
				return false, err
			}
			if !landed {
				continue
			}
			if pending, err := s.differsAt(head.Base, head.Tree, path); pending || err != nil {
				return pending, err
			}
		}
	}
	return false, nil
}

func (s *sandbox) differsAt(a, b snapshot.Entry, path string) (bool, error) {
	x, err := s.trees.Find(a, path)
	if err != nil {
		return false, err
	}
	y, err := s.trees.Find(b, path)
	return !x.Same(y), err
}

// refuseInsideStep fails if a step that is still open has changed something since
// last, the newest recorded step. Whoever asks to undo "the last step" then means
// those changes. An open step that changed nothing, such as the agent's call that
// asks for the undo, is not in the way.
func (s *sandbox) refuseInsideStep(ctx context.Context, last *snapshot.Checkpoint) error {
	open := s.e.stepsOf(s)
	if len(open) == 0 || s.delegate() != nil {
		return nil
	}
	from := open[0].from
	if last != nil && last.Number > from.Number {
		from = last
	}
	present, err := s.present(ctx)
	if err != nil {
		return err
	}
	between, err := s.meanwhile(from, s.head())
	if err != nil {
		return err
	}
	// The step's changes are unsaved, or in a checkpoint that only saved them.
	before := from
	for _, c := range append(between, &snapshot.Checkpoint{Kind: snapshot.KindAuto, Tree: present}) {
		if onlySaves(c) {
			paths, err := s.standingWork(ctx, before.Tree, c.Tree, present)
			if err != nil {
				return err
			}
			if len(paths) > 0 {
				return api.Errorf(api.ErrBusy, "a step is still running in %s, and only one that has ended can be undone; it has changed%s\n"+
					"Nothing was changed. \"snapfs restore %d PATH\" puts a file back as it was. To undo an older step, give its number.",
					s.name, bullets(quoteAll(paths)), before.Number)
			}
		}
		before = c
	}
	return nil
}

// standingWork lists the work done from before to after that an undo may touch,
// and that present has not put back.
func (s *sandbox) standingWork(ctx context.Context, before, after, present snapshot.Entry) ([]string, error) {
	done, err := changeset.Uncommitted(ctx, s.trees, before, after)
	if err != nil {
		return nil, err
	}
	standing, err := changeset.Uncommitted(ctx, s.trees, before, present)
	slices.Sort(standing)
	return slices.DeleteFunc(done, func(path string) bool {
		_, stands := slices.BinarySearch(standing, path)
		return !stands || s.inPlace() && inGitDir(path)
	}), err
}
