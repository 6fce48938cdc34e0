package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// notInHistory stands for a checkpoint's number while other trees are traced.
const notInHistory = -1

// tracer is the one definition of what sandboxes need: the collector keeps it,
// the checker demands it and allowances count it. It passes over what it has
// traced before, and is not safe for concurrent use.
type tracer struct {
	trees *snapshot.Store
	visit func(cas.Hash) error
	reach *snapshot.Reach
	seen  map[traced]struct{}
	// number is that of the checkpoint being traced.
	number int
	// failed is told of what cannot be read. If it returns nil the trace goes on.
	failed func(path string, err error) error
}

type traced struct {
	checkpoint cas.Hash
	givenUp    int
}

func (e *Engine) newTracer(ctx context.Context, visit func(cas.Hash) error) *tracer {
	return newTracer(ctx, e.trees, visit)
}

func newTracer(ctx context.Context, trees *snapshot.Store, visit func(cas.Hash) error) *tracer {
	t := &tracer{trees: trees, seen: map[traced]struct{}{}, number: notInHistory, failed: atPath}
	t.visit = func(h cas.Hash) error { return cmp.Or(visit(h), ctx.Err()) }
	t.reach = trees.NewReach(t.visit)
	t.reach.Failed = func(path string, _ snapshot.Entry, err error) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return t.failed(path, err)
	}
	return t
}

func atPath(path string, err error) error {
	if path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", phrase.Quote(path), err)
}

func (t *tracer) tree(trees ...snapshot.Entry) error {
	for _, tree := range trees {
		if err := t.reach.Tree(tree); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracer) state(st *state) error {
	if err := t.tree(st.Work); err != nil {
		return err
	}
	// The last is taken first, so each checkpoint is met from its child.
	todo := []snapshot.Link{{ID: st.head.ID, Number: st.head.Number}}
	if l := st.Landing; l != nil {
		if err := t.tree(l.From, l.To); err != nil {
			return err
		}
		todo = append(todo, snapshot.Link{ID: l.Head, Number: st.head.Number + 1})
	}
	defer func() { t.number = notInHistory }()
	for len(todo) > 0 {
		before, err := t.checkpoint(todo[len(todo)-1], st.GivenUp)
		if err != nil {
			return err
		}
		todo = append(todo[:len(todo)-1], before...)
	}
	return nil
}

// checkpoint traces one checkpoint, and returns those that it points to.
func (t *tracer) checkpoint(at snapshot.Link, givenUp int) ([]snapshot.Link, error) {
	if _, ok := t.seen[traced{at.ID, givenUp}]; ok {
		return nil, nil
	}
	t.seen[traced{at.ID, givenUp}], t.number = struct{}{}, at.Number
	unsound := t.visit(at.ID)
	c, err := t.trees.Checkpoint(at.ID) // the cache may have what the store has lost
	if unsound = cmp.Or(unsound, err); unsound != nil {
		if stop := t.reach.Failed("", snapshot.Entry{}, unsound); stop != nil || err != nil {
			return nil, stop
		}
	}
	if keepsContents(c, givenUp) {
		return c.Links(), t.tree(c.Trees()...)
	}
	for _, tree := range c.Trees() {
		if err := t.reach.Outline(tree, changeset.ReadsToList); err != nil {
			return nil, err
		}
	}
	return c.Links(), nil
}

// inMemory traces what a sandbox's view holds and no record names yet.
func (t *tracer) inMemory(s *sandbox) error {
	entries, failure := s.boxTrees()
	s.space.live(func(e snapshot.Entry) { entries = append(entries, e) }, func(h cas.Hash) { failure = cmp.Or(failure, t.visit(h)) })
	return cmp.Or(failure, t.tree(entries...))
}

// has fails if the store lacks h, or knows its copy to be damaged.
func (e *Engine) has(h cas.Hash) error {
	if !e.store.Keep(h) {
		return fmt.Errorf("object %s is damaged or %w", h, cas.ErrNotFound)
	}
	return nil
}
