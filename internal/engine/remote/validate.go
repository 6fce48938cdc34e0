package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Decoding checks each object by itself: names, types, sizes and order. These
// limits are on what objects make together. A few hundred bytes could otherwise
// describe a tree that no walk would ever finish.
const (
	maxDepth   = 4 * snapshot.MaxDepth
	maxEntries = 100_000_000
)

var errInvalid = errors.New("not valid")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errInvalid, fmt.Sprintf(format, args...))
}

// shape sums up all that is below a directory.
type shape struct {
	depth, entries int
	subdirs        uint32
	hasLinks       bool
}

type validator struct {
	ctx    context.Context
	trees  *snapshot.Store
	shapes map[cas.Hash]shape
}

// validate checks the checkpoints from head back to, but without, known.
func validate(ctx context.Context, trees *snapshot.Store, head *snapshot.Checkpoint, known cas.Hash) error {
	v := validator{ctx, trees, map[cas.Hash]shape{}}
	for c, err := range trees.History(head) {
		if err != nil || c.ID == known {
			return err
		}
		if err := v.checkpoint(c); err != nil {
			return fmt.Errorf("checkpoint %d: %w", c.Number, err)
		}
	}
	return nil
}

func (v *validator) checkpoint(c *snapshot.Checkpoint) error {
	kinds := []snapshot.Kind{
		snapshot.KindCreate, snapshot.KindManual, snapshot.KindStep, snapshot.KindAuto,
		snapshot.KindRestore, snapshot.KindUndo, snapshot.KindCommit, snapshot.KindUpdate,
	}
	switch {
	case !slices.Contains(kinds, c.Kind), (c.Kind == snapshot.KindCreate) != (c.Number == 0):
		return invalid("its kind is unknown or out of place")
	case c.Handle != "":
		return invalid("its state is kept by a strategy")
	case c.Kind == snapshot.KindStep && c.Step == nil, c.Number == 0 && c.Source != nil, c.BaseMoved < 0, c.BaseMoved > c.Number:
		return invalid("its fields contradict each other")
	}
	if err := v.links(c); err != nil {
		return err
	}
	for _, conflict := range c.Conflicts {
		for _, path := range conflict.Paths {
			if path != "" && path != "." && slices.ContainsFunc(strings.Split(string(path), "/"), func(name string) bool { return !snapshot.ValidName(name) }) {
				return invalid("it has a conflict at a path outside its tree")
			}
		}
	}
	for _, tree := range c.Trees() {
		if _, err := v.dir(tree, 0); err != nil {
			return err
		}
	}
	return nil
}

// links makes sure that all ways back from c lead through one history.
func (v *validator) links(c *snapshot.Checkpoint) error {
	if c.Number == 0 {
		return nil
	}
	parent, err := v.trees.Ancestor(c, c.Number-1)
	if err != nil {
		return err
	}
	for _, link := range c.Links() {
		if at, err := v.trees.Ancestor(parent, link.Number); err != nil {
			return err
		} else if at.ID != link.ID {
			return invalid("it points into another history")
		}
	}
	return nil
}

// dir checks a directory that has the given number of others above it.
func (v *validator) dir(e snapshot.Entry, above int) (s shape, err error) {
	s, known := v.shapes[e.Content]
	if !known && above <= maxDepth {
		if s, err = v.measure(e, above); err != nil {
			return s, err
		}
		v.shapes[e.Content] = s
	}
	switch {
	case above+s.depth > maxDepth:
		return s, invalid("it has directories more than %d deep", maxDepth)
	case s.entries > maxEntries:
		return s, invalid("it has more than %d files", maxEntries)
	case s.subdirs != e.Subdirs, s.hasLinks && !e.HasLinks:
		return s, invalid("a directory misstates what it holds")
	}
	return s, v.ctx.Err()
}

func (v *validator) measure(dir snapshot.Entry, above int) (s shape, err error) {
	entries, err := v.trees.List(dir)
	for _, e := range entries {
		s.entries++
		s.hasLinks = s.hasLinks || e.Link != 0
		if !e.IsDir() {
			continue
		}
		below, err := v.dir(e, above+1)
		if err != nil {
			return s, err
		}
		s = shape{max(s.depth, below.depth+1), s.entries + below.entries, s.subdirs + 1, s.hasLinks || below.hasLinks}
	}
	return s, err
}
