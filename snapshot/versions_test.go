package snapshot

import (
	"testing"

	"github.com/snapfs-go/snapfs/cas"
)

func TestVersionsPairsWhatChangedWithItsCounterpart(t *testing.T) {
	f := newFixture(t)
	from, to := f.changedTrees()
	pairs := map[cas.Hash]cas.Hash{}
	note := func(older, newer cas.Hash) (bool, error) {
		pairs[older] = newer
		return true, nil
	}
	if err := f.cold().Versions(from, to, note, note); err != nil {
		t.Fatal(err)
	}
	for path, index := range map[string]int64{"long": 5, "grows": 0, "wide/7": 0} {
		var blocks [2]cas.Hash
		for i, root := range []Entry{from, to} {
			file, _ := f.trees.Find(root, path)
			blocks[i], _ = f.trees.BlockHash(file, index)
		}
		if blocks[0].IsZero() || pairs[blocks[0]] != blocks[1] {
			t.Errorf("block %d of %s is not paired with its successor", index, path)
		}
	}
	// Only the deleted file and the one that became a directory have no counterpart.
	kept, unpaired := f.visited(t, func(r *Reach) error { return r.Tree(to) }), 0
	for h := range f.visited(t, func(r *Reach) error { return r.Tree(from) }) {
		if newer, ok := pairs[h]; ok && !kept[newer] {
			t.Errorf("%v is paired with an object of neither tree", h)
		} else if !ok && !kept[h] {
			unpaired++
		}
	}
	if unpaired > 2 || len(pairs) > 20 {
		t.Errorf("%d objects are unpaired, and %d paired", unpaired, len(pairs))
	}
}
