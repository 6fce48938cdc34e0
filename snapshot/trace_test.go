package snapshot_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestTraceAgreesWithFind(t *testing.T) {
	trees := snapshot.NewStore(castest.Open(t))
	random := rand.New(rand.NewPCG(1, 2))
	var head *snapshot.Checkpoint
	for range 150 {
		// The directory a has one node or several, and a/b is any kind of entry, or none.
		files := treetest.Files{"z": fmt.Sprint(random.IntN(2))}
		for i := range []int{0, 3, 400}[random.IntN(3)] {
			files[fmt.Sprintf("a/%c%d", 'a'+i%3, i)] = ""
		}
		files[[]string{"a/b/b", "a/b/b", "a/b/b/b", "a/b/", "a/b", "b"}[random.IntN(6)]] = fmt.Sprint(random.IntN(2))
		tree := treetest.Build(t, trees, files)
		c := snapshot.Checkpoint{
			Tree: tree, Base: tree, Message: `,"tree":"x","parent":"y"`, Tags: []string{"t", "tree"},
			Conflicts: []snapshot.Conflict{{Tree: treetest.Build(t, trees, nil)}},
		}
		var err error
		head, err = trees.Append(head, c)
		disktest.Must(t, err)
	}
	for _, path := range []string{"a", "a/b", "a/b/b", "a/b/b/b", "a/c398", "a/zz", "z"} {
		sightings := make([]snapshot.Sighting, head.Number+1)
		disktest.Must(t, trees.Trace(head, path, sightings))
		for c, err := range trees.History(head) {
			disktest.Must(t, err)
			want, err := trees.Find(c.Tree, path)
			disktest.Must(t, err)
			if got := sightings[head.Number-c.Number]; got.Entry != want || got.Checkpoint != c.ID {
				t.Fatalf("%s at %d: got %+v, want %+v", path, c.Number, got.Entry, want)
			}
		}
	}
}
