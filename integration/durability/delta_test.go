package durability

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

var upgrade = api.CollectRequest{Upgrade: true}

// body is what all edits share. It does not compress, so only deltas can save its room.
func body() string { return noise(9, 2000) }

func edit(n int) string { return fmt.Sprintf("edit %d\n%s", n, body()) }

func editedFiles(n int) map[string]string {
	if n == 0 {
		return map[string]string{"same": "same"}
	}
	return map[string]string{"same": "same", "f": edit(n)}
}

// editedRig has edit N in checkpoint N, from 1 to 4.
func editedRig(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t, "same=same")
	for n := 1; n <= 4; n++ {
		r.save(one, "f", edit(n))
	}
	return r
}

func (r *rig) holdsTheEdits() {
	r.t.Helper()
	for n := range 5 {
		if files, err := r.files(one, strconv.Itoa(n)); !maps.Equal(files, editedFiles(n)) {
			r.t.Fatalf("checkpoint %d holds %.10q: %v", n, files, err)
		}
	}
}

func (r *rig) copiesOfBody() (count int) {
	for _, data := range r.packFiles() {
		count += bytes.Count(data, []byte(body()))
	}
	return count
}

func TestHistoryBecomesDeltasAndThePresentStaysWhole(t *testing.T) {
	r := editedRig(t)
	r.collect(garbage)
	equal(t, "the whole copies", r.copiesOfBody(), 1)
	r.holdsTheEdits()

	r.must(r.tryRestore(one, "2"))
	r.collect(garbage)
	equal(t, "the whole copies after going back", r.copiesOfBody(), 1)
	r.holdsTheEdits()

	// The file is no longer in any checkpoint but the newest, which must not need the others.
	r.collect(allButNew)
	r.holds(one, "", "f", edit(2))
	r.meanwhile(func() { r.spoil(edit(2)) })
	equal(t, "the damage", named(r.problems()), "one f [5] true")
	r.must(errOf(r.Remove(r.ctx, api.RemoveRequest{Target: one, Force: true})))
	r.repair()
}

func TestCheckNamesAllThatADamagedBaseTakes(t *testing.T) {
	r := editedRig(t)
	r.collect(garbage)
	r.meanwhile(func() { r.spoil(edit(4)) })
	const all = "one f [4] true; one f [3] false; one f [2] false; one f [1] false"
	equal(t, "the damage", named(r.problems()), all)
	refused(t, r.tryRestore(one, "1"), api.ErrDamaged)
	equal(t, "what a repair leaves", named(r.repair()), all)
	r.collect(garbage)

	// The base brings its deltas back with it.
	disktest.Write(t, r.source, "found="+edit(4))
	equal(t, "what is left once the source has the base", named(r.repair()), "")
	r.holdsTheEdits()
}

func TestADamagedDirectoryOfThePresentSparesItsHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t, "same=same")
	for n := range 30 {
		r.must(r.tryWrite(one, fmt.Sprint("wide-", n), noise(n, 10)))
	}
	for n := 1; n <= 4; n++ {
		r.save(one, "f", edit(n))
	}
	r.collect(garbage)
	r.meanwhile(func() {
		store, err := cas.Open(r.store, cas.Options{FS: r.disk})
		r.must(err)
		h, _ := store.Ref(record.Refs + "one")
		st, err := record.Load(store, snapshot.NewStore(store), h)
		r.must(errors.Join(err, store.Close()))
		// A record's header holds the name of its object, as nothing else does in plain bytes.
		r.spoil(string(st.Work.Content[:]))
	})
	equal(t, "the damage", named(r.repair()), "one  [4] true")
	r.collect(garbage)
	r.holds(one, "1", "f", edit(1))
	r.must(errOf(r.Remove(r.ctx, api.RemoveRequest{Target: one, Force: true})))
	r.repair()
}

func TestFlippedByteAmongDeltasIsHarmlessOrReported(t *testing.T) {
	r := editedRig(t)
	r.collect(garbage)
	flipBytes(r, map[string]int{"0": 0, "1": 1, "2": 2, "3": 3, "": 4}, editedFiles)
}

func TestFaultsInAnUpgrade(t *testing.T) {
	r := editedRig(t)
	r.packSize = 4 * smallPacks
	// Until a collection, the formats differ only in this file.
	r.meanwhile(func() { r.overwrite(filepath.Join(r.store, "format"), len("snapfs store "), '1') })
	equal(t, "the format", r.collect(garbage).Format, 1)
	equal(t, "the whole copies in format 1", r.copiesOfBody(), 4)

	memfs.Explore(t, r.stopped(), func(disk *memfs.FS) func(*memfs.FS) {
		acknowledged := perform(r.on(disk), []action{{do: func(r *rig) error { return errOf(r.Collect(r.ctx, upgrade)) }}}) == 1
		return func(disk *memfs.FS) {
			r := r.on(disk)
			r.must(r.open())
			defer r.abandon()
			r.sound()
			r.holdsTheEdits()
			if r.collect(upgrade).Upgraded && acknowledged {
				t.Fatal("an upgrade that was acknowledged is lost")
			}
			r.holdsTheEdits()
			equal(t, "the whole copies in the end", r.copiesOfBody(), 1)
		}
	})
}
