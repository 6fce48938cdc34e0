package gc

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func (f *fixture) check(repair bool) api.Checked {
	f.t.Helper()
	out, err := f.Check(f.t.Context(), api.CheckRequest{Repair: repair})
	disktest.Must(f.t, err)
	return out
}

func TestRepairTakesLostDataFromTheSource(t *testing.T) {
	f := newFixture(t)
	f.lose(f.fileOf(f.rec.Head().Tree).Content)
	problems := f.check(false).Problems
	if len(problems) != 1 || problems[0].Path != "f" || problems[0].Sandbox != "box" || !problems[0].Present {
		t.Fatalf("got %+v", problems)
	}
	out := f.check(true)
	if len(out.Problems) != 0 || len(out.Repairs) != 1 || !strings.Contains(out.Repairs[0], "1 path of box") {
		t.Errorf("got %+v", out)
	}
	f.wantStored("the head", f.rec.Head().Tree, true)
}

func TestLossStopsCollectionsUntilARepairAcceptsIt(t *testing.T) {
	f := newFixture(t)
	damaged := f.checkpoint(0)
	f.checkpoint(0)
	f.lose(damaged.Tree.Content)
	f.cfg.Trees = snapshot.NewStore(f.rec.Store) // The old one has the directory in its cache.
	garbage := f.newFile(fileSize)
	if _, err := f.Collect(t.Context()); !errors.Is(err, api.ErrDamaged) {
		t.Fatalf("got %v", err)
	}
	out := f.check(true)
	if len(out.Problems) != 1 || out.Problems[0].Present || !slices.Equal(out.Problems[0].Checkpoints, []int{1}) {
		t.Errorf("got %+v", out)
	}
	f.mustCollect()
	f.wantStored("garbage", garbage, false)
	f.wantStored("the head", f.rec.Head().Tree, true)
}

func TestRepairRevivesASandboxFromItsSpareHead(t *testing.T) {
	f := newFixture(t)
	f.lose(f.rec.Head().ID)
	f.Reload(t.Context())
	if out := f.check(false); len(out.Problems) == 0 || out.Checkpoints != 0 {
		t.Fatalf("got %+v", out)
	}
	if out := f.check(true); len(out.Problems) != 0 || out.Checkpoints != 1 || f.revived != 1 {
		t.Errorf("revived %d times, got %+v", f.revived, out)
	}
}

func TestRequireSoundLooksOnlyAtWhatChanges(t *testing.T) {
	f := newFixture(t)
	sound, damaged := f.rec.Head().Tree, f.checkpoint(0).Tree
	f.lose(f.fileOf(damaged).Content)
	if err := RequireSound(t.Context(), f.rec, sound, damaged); !errors.Is(err, api.ErrDamaged) {
		t.Errorf("going to the damaged tree: %v", err)
	}
	disktest.Must(t, RequireSound(t.Context(), f.rec, damaged, sound))
	disktest.Must(t, RequireSound(t.Context(), f.rec, damaged, damaged))
}

func TestTraceHistoryLeavesOutPrunedFiles(t *testing.T) {
	f := newFixture(t)
	pruned, head := f.checkpoint(0), f.checkpoint(0)
	visited := map[cas.Hash]bool{}
	disktest.Must(t, TraceHistory(t.Context(), head.Number)(f.rec.Trees, head, func(h cas.Hash) error {
		visited[h] = true
		return nil
	}))
	if !visited[pruned.ID] || !visited[pruned.Tree.Content] || !visited[f.fileOf(head.Tree).Content] {
		t.Error("something that is needed was left out")
	}
	if visited[f.fileOf(pruned.Tree).Content] {
		t.Error("a pruned file was visited")
	}
}

// The record is only read and traced. Reviving it would write wherever it says.
func FuzzRecord(f *testing.F) {
	store := castest.Open(f)
	trees, empty := snapshot.NewStore(store), record.EmptyTree
	head, err := trees.Append(nil, snapshot.Checkpoint{Tree: empty, Base: empty})
	disktest.Must(f, err)
	setup := record.Setup{Source: "/\xff", Filter: record.Filter{Exclude: []api.Text{"*.o"}}}
	for _, l := range []*record.Landing{nil, {From: empty, To: empty, Head: head.ID}} {
		seed, err := json.Marshal(record.Record{Setup: setup, HeadID: head.ID, Work: empty, PrunedBefore: 1, Landing: l})
		disktest.Must(f, err)
		f.Add(seed)
	}
	f.Add([]byte("null"))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := store.PutRaw(data)
		disktest.Must(t, err)
		st, err := record.Load(store, trees, h)
		if err == nil {
			_, unwritable := json.Marshal(&st.Record)
			err = errors.Join(unwritable, newTracer(t.Context(), trees, func(cas.Hash) error { return nil }).state(&st))
		}
		if err != nil && !record.IsDamage(err) {
			t.Fatalf("%v is not reported as damage", err)
		}
	})
}
