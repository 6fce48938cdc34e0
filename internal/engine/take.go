package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// errNothingToTake ends the plan of a take that would change nothing.
var errNothingToTake = errors.New("nothing to take")

// Take merges another sandbox's changes into a sandbox, as one step.
func (e *Engine) Take(ctx context.Context, req api.TakeRequest) (api.Outcome, error) {
	return reading(ctx, e, "take", req.Target, func(ctx context.Context, s *sandbox) (out api.Outcome, err error) {
		t, err := prepareTake(ctx, s, req)
		if err != nil {
			return out, err
		}
		// The other sandbox has been let go by now, so two that take from each other cannot deadlock.
		if err := s.lockForChange(ctx); err != nil {
			return out, err
		}
		defer s.unlock()
		defer s.containers.Settle(ctx)
		if err := s.containers.FetchResults(ctx); err != nil {
			return out, err
		}
		done, err := s.rewrite(ctx, snapshot.KindStep, func(c *snapshot.Checkpoint) error { return t.plan(ctx, c) })
		if err != nil && !errors.Is(err, errNothingToTake) {
			return out, err
		}
		notify.All(ctx, t.notes)
		if err != nil {
			return s.outcome(record.Transition{}), nil
		}
		out = s.outcome(done)
		out.Diff, err = s.history.List(ctx, done.Before.Tree, done.Tree)
		return out, err
	})
}

// otherSandbox finds a sandbox whose files are to be compared with those of s, or merged into them.
func otherSandbox(s *sandbox, name string) (*sandbox, error) {
	if name == "" {
		return nil, api.Errorf(api.ErrInvalid, "the other sandbox has no name\n\"snapfs ls\" lists them.")
	}
	other, err := s.e.sandboxes.named(name)
	if err != nil {
		return nil, err
	}
	switch {
	case other == s:
		return nil, api.Errorf(api.ErrInvalid, "%s is this sandbox itself\nName another, or choose this side with -s NAME.", s.name)
	case other.unreadable != nil:
		return nil, other.unreadable
	case other.rec.State().Incomplete:
		return nil, api.Errorf(api.ErrBusy, "the sandbox %s is being made or removed", other.name)
	}
	for _, side := range []*sandbox{s, other} {
		if can := side.work.Can(); can.Ledger || can.NoFiles {
			return nil, api.Errorf(api.ErrUnsupported, "the sandbox %s is not of a directory, so it has no files to set beside another's", side.name)
		}
	}
	return other, nil
}

// taking is one take, into s.
type taking struct {
	s, other *sandbox
	opts     changeset.CommitOptions
	// theirs is the other sandbox's state.
	theirs history.Revision
	notes  []string
}

func prepareTake(ctx context.Context, s *sandbox, req api.TakeRequest) (t *taking, err error) {
	if err := api.RefuseEmpty(req.Paths); err != nil {
		return nil, err
	}
	other, err := otherSandbox(s, req.From)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.work.RequireHistory("take"), other.work.RequireHistory("take")); err != nil {
		return nil, err
	}
	if ours, theirs := s.rec.Source(), other.rec.Source(); ours != theirs && ours != "" && theirs != "" {
		return nil, api.Errorf(api.ErrInvalid, "%s is a sandbox of %s, and %s one of %s\n"+
			"To carry changes between projects, make a patch with \"snapfs diff\".", other.name, phrase.Quote(theirs), s.name, phrase.Quote(ours))
	}
	paths, err := s.paths.all(req.Cwd, req.Paths)
	if err != nil {
		return nil, err
	}
	if slices.Contains(paths, "") {
		paths = nil
	}
	t = &taking{s: s, other: other, opts: changeset.CommitOptions{Paths: paths, Force: req.Force}}

	// The lock keeps a commit or an update from coming between tree and base.
	if err := other.lockForChange(ctx); err != nil {
		return nil, err
	}
	defer other.unlock()
	if err := other.containers.FetchResults(ctx); err != nil {
		return nil, err
	}
	t.theirs, err = other.outline(ctx, "")
	return t, err
}

// plan merges the other sandbox's changes into the draft c.
func (t *taking) plan(ctx context.Context, c *snapshot.Checkpoint) error {
	base, err := history.TakeBase(ctx, t.s.history, t.other.history, c.Tree, t.theirs)
	if err != nil {
		return err
	}
	h := t.s.history
	if unknown := h.Lacking(base, h.Lacking(t.theirs.Tree, t.opts.Paths)); len(unknown) > 0 {
		return api.Errorf(api.ErrNotFound, "the sandbox %s has no %s\n\"snapfs diff --against %s --name-status\" lists what differs.",
			t.other.name, phrase.Quote(unknown[0]), advice.ShellWord(t.other.name))
	}
	merged, err := t.merge(ctx, base, c.Tree)
	if err != nil {
		return err
	}
	if err := t.refuseOpenConflicts(ctx, c, merged.Tree); err != nil {
		return err
	}
	t.notes = merged.Notes
	if err := t.noteGitWork(ctx); err != nil {
		return err
	}
	if differs, err := changeset.Differs(ctx, t.s.rec.Trees, c.Tree, merged.Tree, nil); err != nil || !differs {
		return cmp.Or(err, errNothingToTake)
	}
	words := append([]string{"take", t.other.name}, t.opts.Paths...)
	c.Tree, c.Message = merged.Tree, strings.Join(phrase.QuoteAll(words), " ")
	c.Step = &snapshot.Step{
		Tool: "take", Command: rawtext.List(append([]string{"snapfs"}, words...)), Cwd: ".", Environment: string(routing.Host),
	}
	return nil
}

// merge makes the change from base to the other sandbox in present.
func (t *taking) merge(ctx context.Context, base, present snapshot.Entry) (changeset.Outcome, error) {
	m := t.s.rec.Merger()
	merged, err := m.Take(ctx, base, t.theirs.Tree, present, t.opts)
	if err != nil || len(merged.Conflicts) == 0 {
		return merged, err
	}
	// A file that is here as the other sandbox once had it, as after an earlier take, only moves forward.
	var disputed []string
	for _, conflict := range merged.Conflicts {
		disputed = append(disputed, conflict.Path)
	}
	behind, err := t.other.history.OnceHeld(ctx, present, disputed)
	if err != nil {
		return merged, err
	}
	if len(behind) > 0 {
		if base, err = m.TakePaths(ctx, base, present, behind); err != nil {
			return merged, err
		}
		if merged, err = m.Take(ctx, base, t.theirs.Tree, present, t.opts); err != nil {
			return merged, err
		}
	}
	return merged, history.ConflictError(merged.Conflicts,
		phrase.Count(len(merged.Conflicts), "path")+" changed in both "+t.s.name+" and "+t.other.name,
		"Name the paths to take, or let "+t.other.name+" win the lines in conflict with --force.")
}

// refuseOpenConflicts fails if the change from the draft c to merged touches a path
// that an update left in conflict in either sandbox. Markers would be copied, or
// the new content would pass for a resolution.
func (t *taking) refuseOpenConflicts(ctx context.Context, c *snapshot.Checkpoint, merged snapshot.Entry) error {
	for s, state := range map[*sandbox]history.Revision{t.s: history.RevisionOf(c), t.other: t.theirs} {
		open, err := s.history.Unresolved(ctx, state.Conflicts, state.Tree)
		if err != nil {
			return err
		}
		for _, path := range open {
			touched, err := changeset.Differs(ctx, s.rec.Trees, c.Tree, merged, []string{path})
			if err != nil {
				return err
			}
			if touched {
				return history.ConflictError([]changeset.Conflict{{Path: path, Reason: "not resolved"}},
					"an update left a conflict in "+s.name, "Resolve it there first, or take other paths.")
			}
		}
	}
	return nil
}

// noteGitWork says so if the other sandbox has work in a git directory that a whole take leaves behind.
func (t *taking) noteGitWork(ctx context.Context) error {
	work, err := changeset.Uncommitted(ctx, t.s.rec.Trees, t.theirs.Base, t.theirs.Tree)
	for _, path := range work {
		if history.InGitDir(path) && (len(t.opts.Paths) == 0 || withinAny(path, t.opts.Paths)) {
			t.notes = append(t.notes, phrase.Quote(path)+" was left alone: take brings files, and not git's commits or index.")
		}
	}
	return err
}
