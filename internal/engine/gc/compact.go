package gc

import (
	"context"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/snapshot"
)

// plan says which objects stay whole and which are versions of each other. It is
// gathered while marking, and decides only how objects are stored, never whether.
type plan struct {
	trees *snapshot.Store
	// states are the sandboxes' records, and imports the cached trees of real directories.
	states  []*record.State
	imports []snapshot.Entry
}

// apply keeps present states and bases whole, and makes each older version a delta
// of the next. Checkpoints stay whole too, so that damage to one costs no other.
func (p *plan) apply(ctx context.Context, c *cas.Compactor) error {
	present := newTracer(ctx, p.trees, c.Whole)
	present.failed = func(_ string, err error) error {
		if record.IsDamage(err) {
			return nil
		}
		return err
	}
	if err := present.tree(p.imports...); err != nil {
		return err
	}
	for _, st := range p.states {
		if err := present.tree(st.Work, st.Head.Base); err != nil {
			return err
		}
		if err := present.tree(snapshot.ContainerTrees(st.Head.Containers)...); err != nil {
			return err
		}
	}
	seen := map[cas.Hash]bool{}
	for _, st := range p.states {
		newer := &snapshot.Checkpoint{Tree: st.Work, Base: st.Head.Base}
		for older, err := range p.trees.History(st.Head) {
			if err != nil || seen[older.ID] {
				break
			}
			seen[older.ID] = true
			if err := p.pair(c, older, newer); err != nil {
				return err
			}
			newer = older
		}
	}
	return nil
}

// pair makes the trees of a checkpoint deltas of those that followed them.
func (p *plan) pair(c *cas.Compactor, older, newer *snapshot.Checkpoint) error {
	pairs := [][2]snapshot.Entry{{older.Tree, newer.Tree}, {older.Base, newer.Base}}
	if source := older.Source; source != nil {
		pairs = append(pairs, [2]snapshot.Entry{source.After, older.Tree}, [2]snapshot.Entry{source.Before, source.After})
	}
	oldLayers, newLayers := snapshot.ContainerTrees(older.Containers), snapshot.ContainerTrees(newer.Containers)
	for i := range min(len(oldLayers), len(newLayers)) {
		pairs = append(pairs, [2]snapshot.Entry{oldLayers[i], newLayers[i]})
	}
	for _, trees := range pairs {
		if err := p.trees.Versions(trees[0], trees[1], c.GuardedDelta, c.Delta); err != nil {
			return err
		}
	}
	return nil
}
