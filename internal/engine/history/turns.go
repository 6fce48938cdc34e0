package history

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Turn is the steps that answer one prompt.
type Turn struct {
	snapshot.Turn
	// Steps has at least one step, and the oldest first.
	Steps []*snapshot.Checkpoint
}

// Last returns the turn's newest step.
func (t Turn) Last() *snapshot.Checkpoint { return t.Steps[len(t.Steps)-1] }

// Turns lists the turns by number, from the first for which oldest reports true, or all.
func (h *History) Turns(ctx context.Context, oldest func(number int) bool) ([]Turn, error) {
	var turns []Turn
	steps := map[int][]*snapshot.Checkpoint{}
	for c, err := range h.rec.Trees.History(h.rec.Head()) {
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		turn := c.Turn()
		if turn == nil {
			continue
		}
		steps[turn.Number] = append(steps[turn.Number], c)
		if !turn.Opens {
			continue
		}
		slices.Reverse(steps[turn.Number])
		turns = append(turns, Turn{*turn, steps[turn.Number]})
		if oldest(turn.Number) {
			break
		}
	}
	slices.Reverse(turns)
	return turns, nil
}

// Turn resolves a turn's number, or "last".
func (h *History) Turn(ctx context.Context, name string) (Turn, error) {
	if name != api.LastTurn && !allDigits(name) {
		return Turn{}, api.Errorf(api.ErrInvalid, "%s is not a turn\nGive its number, or \"last\"; \"snapfs log --turns\" lists them.", phrase.Quote(name))
	}
	wanted, _ := strconv.Atoi(name) // One that is out of range is not found.
	isWanted := func(number int) bool { return name == api.LastTurn || number == wanted }
	turns, err := h.Turns(ctx, isWanted)
	switch {
	case err != nil:
		return Turn{}, err
	case len(turns) == 0:
		return Turn{}, api.Errorf(api.ErrNotFound, "the sandbox %s has no turns\n"+
			"They are recorded under \"snapfs agent\", or after \"snapfs hook install\".", h.rec.Name)
	case !isWanted(turns[0].Number):
		return Turn{}, api.Errorf(api.ErrNotFound, "the sandbox %s has no turn %s\n"+
			"Give a number from 1 to %d, or \"last\"; \"snapfs log --turns\" lists them.", h.rec.Name, name, turns[len(turns)-1].Number)
	}
	return turns[0], nil
}

// callsSnapfs reports whether c is a step in which an agent used snapfs itself, by its
// shell or by MCP. An undo or a restore during such a step is the agent's, not a person's.
func callsSnapfs(c *snapshot.Checkpoint) bool {
	return c.Turn() != nil && strings.Contains(c.Message, "snapfs")
}

// takesBack reports whether c is an undo or a restore of the sandbox's files.
func takesBack(c *snapshot.Checkpoint) bool {
	return c.Source == nil && (c.Kind == snapshot.KindUndo || c.Kind == snapshot.KindRestore)
}

// Parts lists the checkpoints that hold a turn's changes, oldest first: its steps, those
// that were saved while one of them ran, and the agent's own undos and restores.
func (h *History) Parts(t Turn) ([]*snapshot.Checkpoint, error) {
	parts := slices.Clone(t.Steps)
	for _, step := range t.Steps {
		if step.Step.Since == 0 {
			continue
		}
		from, err := h.rec.Trees.Ancestor(step, step.Step.Since-1)
		if err != nil {
			return nil, err
		}
		during, err := h.rec.Between(from, step)
		if err != nil {
			return nil, err
		}
		for _, c := range during {
			if OnlySaves(c) || takesBack(c) && callsSnapfs(step) {
				parts = append(parts, c)
			}
		}
	}
	slices.SortFunc(parts, func(a, b *snapshot.Checkpoint) int { return a.Number - b.Number })
	return slices.CompactFunc(parts, func(a, b *snapshot.Checkpoint) bool { return a.Number == b.Number }), nil
}

// Standing returns those of parts that are still to be undone. It leaves out the ones
// that an undo has reversed, and such an undo if it is among them. An undo does not
// count once a restore has brought back all that it took.
func (h *History) Standing(ctx context.Context, parts []*snapshot.Checkpoint) ([]*snapshot.Checkpoint, error) {
	has := func(number int) bool {
		return slices.ContainsFunc(parts, func(c *snapshot.Checkpoint) bool { return c.Number == number })
	}
	gone := map[int]bool{}
	restoredSince := false
	for c, err := range h.rec.Trees.History(h.rec.Head()) {
		if err != nil {
			return nil, err
		}
		if c.Number <= parts[0].Number {
			break
		}
		if gone[c.Number] {
			continue
		}
		if restoredSince && !has(c.Number) && slices.ContainsFunc(c.Undone(), has) {
			stands, err := h.stands(ctx, c)
			if err != nil {
				return nil, err
			}
			if !stands {
				continue
			}
		}
		restoredSince = restoredSince || c.Kind == snapshot.KindRestore
		for _, number := range c.Undone() {
			gone[number] = true
			gone[c.Number] = gone[c.Number] || has(number)
		}
	}
	return slices.DeleteFunc(slices.Clone(parts), func(c *snapshot.Checkpoint) bool { return gone[c.Number] }), nil
}

// Stretch is the change that consecutive checkpoints made: from the one before the
// first, to the last.
type Stretch struct{ Before, After *snapshot.Checkpoint }

// Stretches joins checkpoints, given oldest first, wherever they are consecutive.
func (h *History) Stretches(parts []*snapshot.Checkpoint) (stretches []Stretch, err error) {
	for _, c := range parts {
		if n := len(stretches); n > 0 && stretches[n-1].After.Number == c.Number-1 {
			stretches[n-1].After = c
			continue
		}
		parent, err := h.rec.Parent(c)
		if err != nil {
			return nil, err
		}
		stretches = append(stretches, Stretch{parent, c})
	}
	return stretches, nil
}

// RequireStretch fails if the files on either side of a stretch were pruned.
func (h *History) RequireStretch(s Stretch) error {
	if err := h.requireContents(s.After); err != nil {
		return err
	}
	return h.requireContents(s.Before)
}

// TurnSpan returns two trees that differ by a turn's changes. What others changed
// between its steps is in both. With contents, the trees' files must be readable.
func (h *History) TurnSpan(ctx context.Context, t Turn, contents bool) (before, after snapshot.Entry, err error) {
	parts, err := h.Parts(t)
	if err != nil {
		return before, after, err
	}
	stretches, err := h.Stretches(parts)
	if err != nil {
		return before, after, err
	}
	after = t.Last().Tree
	before = after
	for _, s := range slices.Backward(stretches) {
		needsMerge := before != s.After.Tree
		if contents || needsMerge {
			if err := h.RequireStretch(s); err != nil {
				return before, after, err
			}
		}
		if !needsMerge {
			before = s.Before.Tree
		} else if before, err = h.without(ctx, t, s, before); err != nil {
			return before, after, err
		}
	}
	return before, after, nil
}

// without takes one stretch of a turn out of a later tree. A path at which that
// conflicts is taken whole from before the stretch, and named in a note.
func (h *History) without(ctx context.Context, t Turn, s Stretch, tree snapshot.Entry) (snapshot.Entry, error) {
	merger := h.rec.Merger()
	merger.InPlace = false // The result is only compared, so git's directories need not be spared.
	merged, err := merger.Undo(ctx, s.Before.Tree, s.After.Tree, tree)
	if err != nil {
		return tree, err
	}
	paths := slices.Clone(merged.Left)
	for _, conflict := range merged.Conflicts {
		paths = append(paths, conflict.Path)
	}
	if len(paths) == 0 {
		return merged.Tree, nil
	}
	if mixed := slices.DeleteFunc(slices.Clone(paths), InGitDir); len(mixed) > 0 {
		notify.Notef(ctx, "what others changed between the steps of turn %d cannot be told from it in:%s", t.Number, phrase.Paths(mixed))
	}
	return merger.TakePaths(ctx, merged.Tree, s.Before.Tree, paths)
}

// TakenBack lists the files that people's undos and restores have changed since the
// checkpoint of that number. Git's and ignored paths are named by their folds.
func (h *History) TakenBack(ctx context.Context, since int) ([]string, error) {
	var paths []string
	var first *snapshot.Checkpoint
	head := h.rec.Head()
	agentsFrom := head.Number + 1
	for c, err := range h.rec.Trees.History(head) {
		if err != nil {
			return nil, err
		}
		if c.Number <= since || !h.hasFiles() {
			break
		}
		if callsSnapfs(c) && c.Step.Since > 0 {
			agentsFrom = min(agentsFrom, c.Step.Since)
		}
		if !takesBack(c) || c.Number >= agentsFrom {
			continue
		}
		if first, err = h.rec.Parent(c); err != nil {
			return nil, err
		}
		changed, err := h.briefPaths(ctx, first, c)
		if err != nil {
			return nil, err
		}
		paths = append(paths, changed...)
	}
	if len(paths) == 0 {
		return nil, nil
	}
	// A file whose undo was itself taken back is as the agent left it.
	differing, err := h.briefPaths(ctx, first, head)
	return h.touchableInBoth(differing, paths), err
}

// briefPaths lists, in order, what differs between two checkpoints' files. A git
// directory or an ignored one stands for all that changed in it.
func (h *History) briefPaths(ctx context.Context, from, to *snapshot.Checkpoint) (paths []string, err error) {
	changes, err := changeset.Diff(ctx, h.rec.Trees, from.Tree, to.Tree, changeset.DiffOptions{NoRenames: true})
	_, folds := changeset.FoldNoise(changes)
	for _, change := range changes {
		path := change.Path
		for _, fold := range folds {
			if dir := strings.TrimSuffix(fold.Path, "/") + "/"; fold.Path != "" && strings.HasPrefix(path+"/", dir) {
				path = dir
			}
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}
