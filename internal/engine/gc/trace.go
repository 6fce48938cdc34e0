package gc

import (
	"cmp"
	"context"
	"fmt"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// notInHistory stands for a checkpoint's number while other trees are traced.
const notInHistory = -1

// tracer is the one definition of the objects that a sandbox needs: collections
// keep them, checks demand them, quotas count them and pushes send them. It skips
// what it has traced before, and is not safe for concurrent use.
type tracer struct {
	trees *snapshot.Store
	visit func(cas.Hash) error
	reach *snapshot.Reach
	seen  map[traced]bool
	// number is that of the checkpoint being traced.
	number int
	// failed is told of what cannot be read. If it returns nil, the trace goes on.
	failed func(path string, err error) error
}

// traced includes prunedBefore because sandboxes that share a checkpoint may
// need more or less of it.
type traced struct {
	checkpoint   cas.Hash
	prunedBefore int
}

func newTracer(ctx context.Context, trees *snapshot.Store, visit func(cas.Hash) error) *tracer {
	t := &tracer{trees: trees, seen: map[traced]bool{}, number: notInHistory, failed: atPath}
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

// state traces a record's working tree, its landing and its history.
func (t *tracer) state(st *record.State) error {
	if err := t.tree(st.Work); err != nil {
		return err
	}
	stack := []snapshot.Link{{ID: st.Head.ID, Number: st.Head.Number}}
	if l := st.Landing; l != nil {
		if err := t.tree(l.From, l.To); err != nil {
			return err
		}
		stack = append(stack, snapshot.Link{ID: l.Head, Number: st.Head.Number + 1})
	}
	defer func() { t.number = notInHistory }()
	for len(stack) > 0 {
		top := len(stack) - 1
		earlier, err := t.checkpoint(stack[top], st.PrunedBefore)
		if err != nil {
			return err
		}
		stack = append(stack[:top], earlier...)
	}
	for _, tag := range st.LaterTags {
		if !tag.Whole {
			continue
		}
		t.number = tag.Checkpoint.Number
		if err := t.tree(tag.Checkpoint.Trees()...); err != nil {
			return err
		}
	}
	return nil
}

// checkpoint traces one checkpoint, and returns those that it points to.
func (t *tracer) checkpoint(at snapshot.Link, prunedBefore int) ([]snapshot.Link, error) {
	if t.seen[traced{at.ID, prunedBefore}] {
		return nil, nil
	}
	t.seen[traced{at.ID, prunedBefore}] = true
	t.number = at.Number
	// A checkpoint that the store has lost may still be read from the cache.
	visitErr := t.visit(at.ID)
	c, readErr := t.trees.Checkpoint(at.ID)
	if failure := cmp.Or(visitErr, readErr); failure != nil {
		if err := t.reach.Failed("", snapshot.Entry{}, failure); err != nil || readErr != nil {
			return nil, err
		}
	}
	if record.KeepsContents(c, prunedBefore) {
		return c.Links(), t.tree(c.Trees()...)
	}
	for _, tree := range c.Trees() {
		if err := t.reach.Outline(tree, changeset.ReadsToList); err != nil {
			return nil, err
		}
	}
	return c.Links(), nil
}

// live traces what a sandbox uses and its record does not name.
func (t *tracer) live(s Sandbox) error {
	var trees []snapshot.Entry
	var visitErr error
	err := s.Live(
		func(tree snapshot.Entry) { trees = append(trees, tree) },
		func(block cas.Hash) { visitErr = cmp.Or(visitErr, t.visit(block)) })
	return cmp.Or(err, visitErr, t.tree(trees...))
}

// requireIn returns a visitor that fails if the store lacks an object, or knows
// its copy to be damaged.
func requireIn(store *cas.Store) func(cas.Hash) error {
	return func(h cas.Hash) error {
		if !store.Keep(h) {
			return fmt.Errorf("object %s is damaged or %w", h, cas.ErrNotFound)
		}
		return nil
	}
}

// CheckTree fails if the store is known to have lost any part of the tree.
func CheckTree(ctx context.Context, store *cas.Store, trees *snapshot.Store, tree snapshot.Entry) error {
	return newTracer(ctx, trees, requireIn(store)).tree(tree)
}

// TraceHistory returns a function that visits all that the history up to a head
// needs. A push or a pull calls it with trees of its own.
func TraceHistory(ctx context.Context, prunedBefore int) func(*snapshot.Store, *snapshot.Checkpoint, func(cas.Hash) error) error {
	return func(trees *snapshot.Store, head *snapshot.Checkpoint, visit func(cas.Hash) error) error {
		st := &record.State{Record: record.Record{PrunedBefore: prunedBefore}, Head: head}
		return newTracer(ctx, trees, visit).state(st)
	}
}

// RequireSound fails if going from one tree to another needs an object that is lost.
// It reads only the first objects, and for the rest goes by the damage that is known:
// reading them all would make restoring a large tree as slow as copying it.
func RequireSound(ctx context.Context, rec *record.Handle, from, to snapshot.Entry) error {
	const minReadCost = 16 << 10
	budget := 32 << 20
	var buf []byte
	require := requireIn(rec.Store)
	t := newTracer(ctx, rec.Trees, func(h cas.Hash) (err error) {
		if budget <= 0 {
			return require(h)
		}
		buf, err = rec.Store.AppendTo(buf[:0], h)
		budget -= max(len(buf), minReadCost)
		return err
	})
	err := t.reach.Changes(from, to)
	if record.IsDamage(err) {
		return api.Errorf(api.ErrDamaged, "the store has lost data that is needed: %w\n"+
			`Nothing was changed. "snapfs fsck --repair" takes it from the source if it is still there.`, err)
	}
	return err
}
