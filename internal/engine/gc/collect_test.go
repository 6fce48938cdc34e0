package gc

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestCollectFreesOnlyGarbage(t *testing.T) {
	f := newFixture(t)
	needed := map[string]snapshot.Entry{
		"the base": f.rec.Head().Tree, "an old checkpoint": f.checkpoint(0).Tree, "the head": f.checkpoint(0).Tree,
		"work": f.newTree(), "from": f.newTree(), "to": f.newTree(), "landed": f.newTree(), "memory": f.newFile(fileSize),
	}
	landed, err := f.rec.Trees.Append(f.rec.Head(), record.Next(f.rec.Head(), snapshot.KindManual, needed["landed"]))
	disktest.Must(t, err)
	f.update(func(st *record.State) {
		st.Work = needed["work"]
		st.Landing = &record.Landing{From: needed["from"], To: needed["to"], Head: landed.ID}
	})
	f.inMemory = append(f.inMemory, needed["memory"])
	garbage := f.newFile(fileSize)

	if freed := f.mustCollect(); freed < fileSize {
		t.Errorf("freed only %d bytes", freed)
	}
	f.wantStored("garbage", garbage, false)
	for what, tree := range needed {
		f.wantStored(what, tree, true)
	}
}

func TestCollectWaitsForAPinUntilItIsNarrowed(t *testing.T) {
	f := newFixture(t)
	pin := f.Pin("diff")
	defer pin.Release()
	before, after, garbage := f.newFile(fileSize), f.newFile(fileSize), f.newFile(fileSize)
	pin.started = pin.started.Add(-time.Hour)
	notes, done := make(chan string, 1), make(chan error)
	ctx := notify.To(t.Context(), notify.Listener{Note: func(text string) { notes <- text }})
	go func() {
		_, err := f.Collect(ctx)
		done <- err
	}()
	select {
	case note := <-notes:
		if !strings.Contains(note, "diff") {
			t.Errorf("the note does not name the call: %s", note)
		}
	case err := <-done:
		t.Fatalf("the collection did not wait: %v", err)
	}

	pin.NarrowToChanges([]changeset.Change{{Old: before, New: after}})
	disktest.Must(t, <-done)
	f.wantStored("the old side", before, true)
	f.wantStored("the new side", after, true)
	f.wantStored("garbage", garbage, false)

	pin.Release()
	f.mustCollect()
	f.wantStored("what the released pin kept", before, false)
}

func TestCollectFreesNothingWhenItCannotTellWhatIsNeeded(t *testing.T) {
	for want, spoil := range map[string]func(*fixture){
		"the sandbox box is damaged": func(f *fixture) { f.unreadable = cas.ErrDamaged },
		"the ref future needs":       func(f *fixture) { disktest.Must(t, f.rec.Store.SetRefTo("future", []byte("?"))) },
		"the sandbox other is damaged": func(f *fixture) {
			disktest.Must(t, f.rec.Store.SetRefTo(record.Refs+"other", []byte("?")))
		},
	} {
		f := newFixture(t)
		garbage := f.newFile(fileSize)
		spoil(f)
		if _, err := f.Collect(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		f.wantStored(want, garbage, true)
	}
}

func TestCollectDropsDamagedAndUnusedCaches(t *testing.T) {
	f := newFixture(t)
	_, err := f.cfg.Dirs.Import(t.Context(), f.newDir(fileSize), record.Filter{})
	disktest.Must(t, err)
	ref := realdir.CacheRef(f.source, record.Filter{})
	_, err = f.cfg.Dirs.Import(t.Context(), f.source, record.Filter{})
	disktest.Must(t, err)
	f.mustCollect()
	if caches := f.rec.Store.Refs(realdir.CacheRefs); len(caches) != 1 || caches[ref].IsZero() {
		t.Errorf("want only the source's cache, got %v", caches)
	}
	disktest.Must(t, f.rec.Store.SetRefTo(ref, []byte("?")))
	f.mustCollect()
	if caches := f.rec.Store.Refs(realdir.CacheRefs); len(caches) != 0 {
		t.Errorf("the damaged cache is left: %v", caches)
	}
}

func TestPrune(t *testing.T) {
	const old = 48 * time.Hour
	for _, tc := range []struct {
		name   string
		ages   []time.Duration
		change func(*fixture, []*snapshot.Checkpoint)
		pruned []int
	}{
		{"all but the head", []time.Duration{old, old, old}, nil, []int{1, 2}},
		{"the clock was set back", []time.Duration{old, 0, old, old}, nil, []int{1}},
		{"an open step", []time.Duration{old, old, old}, func(f *fixture, c []*snapshot.Checkpoint) { f.openStep = c[1] }, []int{1}},
		{"a ledger", []time.Duration{old, old}, func(f *fixture, _ []*snapshot.Checkpoint) { f.ledger = true }, nil},
		{"a tag", nil, func(f *fixture, _ []*snapshot.Checkpoint) {
			f.checkpoint(old, "keep")
			f.checkpoint(old)
			f.checkpoint(old)
		}, []int{2}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t)
			first := *f.rec.Head()
			first.Time = first.Time.Add(-old)
			head, err := f.rec.Trees.Append(nil, first)
			disktest.Must(t, err)
			f.update(func(st *record.State) { st.Head = head })
			var made []*snapshot.Checkpoint
			for _, age := range tc.ages {
				made = append(made, f.checkpoint(age))
			}
			if tc.change != nil {
				tc.change(f, made)
			}
			count, err := f.Prune(t.Context(), time.Hour.Milliseconds())
			if err != nil || count != len(tc.pruned) {
				t.Errorf("pruned %d, want %v: %v", count, tc.pruned, err)
			}
			f.mustCollect()
			for c, err := range f.rec.Trees.History(f.rec.Head()) {
				disktest.Must(t, err)
				// A fresh cache shows that the directories are still in the store.
				file, err := snapshot.NewStore(f.rec.Store).Find(c.Tree, "f")
				disktest.Must(t, err)
				f.wantStored(c.ID.String(), file, !slices.Contains(tc.pruned, c.Number))
			}
		})
	}
}

func TestPruneWithExtremeAges(t *testing.T) {
	f := newFixture(t)
	f.checkpoint(0)
	f.checkpoint(0)
	if _, err := f.Prune(t.Context(), -1); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("a negative age: %v", err)
	}
	if count, err := f.Prune(t.Context(), math.MaxInt64); count != 0 || err != nil {
		t.Errorf("the greatest age pruned %d: %v", count, err)
	}
}

func TestNextOwnerDoesNotTakeAnImportForGarbage(t *testing.T) {
	f := newFixture(t)
	_, err := f.cfg.Dirs.Import(t.Context(), f.newDir(minGrowthWhenFull+1<<20), record.Filter{})
	disktest.Must(t, err)
	if size, settled := f.rec.Store.Size(), New(f.cfg).settled.Load(); isDue(size, settled, 0) {
		t.Errorf("only %d of %d bytes count as settled", settled, size)
	}
}

func TestBackgroundCollection(t *testing.T) {
	f := newFixture(t)
	garbage := f.newFile(1 << 20)
	f.collectIfDue(t.Context())
	f.wantStored("garbage before a collection is due", garbage, true)

	f.settled.Store(-minGrowth)
	f.collectIfDue(t.Context())
	f.wantStored("garbage", garbage, false)
	if f.Busy() || isDue(f.rec.Store.Size(), f.settled.Load(), 0) {
		t.Error("the collection is not over")
	}
}

func TestRequestInterruptsBackgroundCollection(t *testing.T) {
	f := newFixture(t)
	background, interrupt := context.WithCancel(t.Context())
	if !f.beginBackground(interrupt) || !f.Busy() {
		t.Fatal("the background collection has no turn")
	}
	done := make(chan error)
	go func() {
		_, err := f.Collect(t.Context())
		done <- err
	}()
	<-background.Done()
	if f.beginBackground(func() {}) {
		t.Error("a background collection went before the request")
	}
	f.endBackground()
	disktest.Must(t, <-done)
}

func TestSaveMountsLendsTheReserveOnlyIfItIsEnough(t *testing.T) {
	f := newFixture(t)
	var credit int64
	f.onSave = func() error {
		credit = f.rec.Credit.Load()
		return syscall.ENOSPC
	}
	for unsaved, lent := range map[int64]bool{1: true, 1 << 40: false} {
		f.unsaved = unsaved
		if err := f.SaveMounts(t.Context()); !IsFull(err) || (credit > 0) != lent || f.rec.Credit.Load() != 0 {
			t.Errorf("%d bytes unsaved: lent %d, left %d, got %v", unsaved, credit, f.rec.Credit.Load(), err)
		}
	}
}

func TestBackgroundCollectionWaitsForABurstButNotForEver(t *testing.T) {
	const plenty = 1 << 50
	var c Collector
	size, waited := int64(0), 0
	for size += burstGrowth; c.waitsForBurst(size, plenty); size += burstGrowth {
		waited++
	}
	if waited != maxBurstPolls || c.waitsForBurst(size+1, plenty) || c.waitsForBurst(size+2*burstGrowth, burstGrowth) {
		t.Errorf("it waited %d polls, or waits for a quiet store or on a tight disk", waited)
	}
}
