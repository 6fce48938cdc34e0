package durability

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// named lists where problems lie, as "sandbox path checkpoints present".
func named(problems []api.Problem) string {
	var places []string
	for _, p := range problems {
		if p.Sandbox != "" {
			places = append(places, fmt.Sprint(p.Sandbox, " ", p.Path, " ", p.Checkpoints, " ", p.Present))
		}
	}
	return strings.Join(places, "; ")
}

func TestCheckNamesCheckpointsAndPaths(t *testing.T) {
	t.Parallel()
	r := newRig(t, "a=a")
	lost := noise(1, 999)
	r.save(one, "d/f", lost)
	r.save(one, "a", "b")
	r.save(one, "d/f", "sound")
	r.save(one, "copy", lost)
	r.meanwhile(func() { r.spoil(lost) })
	equal(t, "the damage", named(r.problems()), "one copy [4] true; one d/f [1 2] false")
	equal(t, "what a repair leaves", named(r.repair()), "one copy [4] true; one d/f [1 2] false")
	equal(t, "whether ways out are named", r.heard.mention("--older-than"), true)

	r.save(one, "copy", "written anew")
	r.collect(allButNew)
}

func TestRepairTakesLostDataFromTheSource(t *testing.T) {
	t.Parallel()
	big := noise(1, 200<<10)
	for name, harm := range map[string]func(r *rig){
		"a block":     func(r *rig) { r.spoil(big[64<<10:]) },
		"a directory": func(r *rig) { r.spoil("a-telling-name") },
		"a pack": func(r *rig) {
			for path, data := range r.packFiles() {
				if bytes.Contains(data, []byte(big[:100])) {
					r.must(r.disk.Remove(path))
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "big="+big, "d/a-telling-name=x")
			r.save(one, "new", "work")
			r.meanwhile(func() { harm(r) })
			refused(t, errOf(r.files(one, "")), api.ErrDamaged, "fsck")
			r.must(os.Rename(r.source+"/big", r.source+"/moved"))
			equal(t, "what a repair leaves", named(r.repair()), "")
			r.meanwhile(func() {})
			r.holds(one, "0", "big", big)
			r.holds(one, "", "d/a-telling-name", "x")
		})
	}
}

func TestImportDoesNotTrustALostCache(t *testing.T) {
	t.Parallel()
	data := noise(1, 8<<10)
	for _, restart := range []bool{false, true} {
		r := newRig(t, "f="+data)
		// An import trusts only what was old at the last one, so wait for that.
		for size := int64(-1); ; {
			status, err := r.Status(r.ctx, one)
			if r.must(err); status.StoreBytes == size {
				break
			}
			size = status.StoreBytes
		}
		if restart {
			r.meanwhile(func() {
				for path, pack := range r.packFiles() {
					if bytes.Contains(pack, []byte(data)) {
						r.must(r.disk.Remove(path))
						r.must(r.disk.Remove(strings.TrimSuffix(path, "pack") + "idx"))
					}
				}
			})
		} else {
			r.spoil(data)
			refused(t, errOf(r.tryRead(one, "", "f")), api.ErrDamaged)
		}
		r.create("two")
		r.holds(two, "", "f", data)
		equal(t, "what a repair leaves", named(r.repair()), "")
	}
}

func TestNothingIsChangedWithALostObject(t *testing.T) {
	t.Parallel()
	r := newRig(t, "a=old")
	lost := noise(1, 200<<10)
	r.save(one, "z", lost)
	r.save(one, "z", "sound")
	r.save(one, "a", "new")
	r.create("two")
	r.save(two, "a", "new")
	r.save(two, "z", lost)
	source := disktest.List(t, r.source, disktest.Times)
	r.meanwhile(func() { r.spoil(lost[128<<10:]) })

	for _, err := range []error{
		r.tryRestore(one, "1"),
		errOf(r.Restore(r.ctx, api.RestoreRequest{Target: one, Rev: "1", Paths: []api.Text{"a", "z"}})),
		errOf(r.Undo(r.ctx, api.UndoRequest{Target: one, Rev: "2"})),
		errOf(r.Commit(r.ctx, api.CommitRequest{Target: two})),
	} {
		refused(t, err, api.ErrDamaged, "z: ", "Nothing was changed")
	}
	equal(t, "the number of checkpoints", len(r.log(one))+len(r.log(two)), 4+3)
	r.holds(one, "", "a", "new")
	equal(t, "the change to the source", disktest.List(t, r.source, disktest.Times).Diff(source), "")

	// What does not need the object goes on, beside the damaged file too.
	r.must(r.tryRestore(one, "0"))
	r.must(errOf(r.Undo(r.ctx, api.UndoRequest{Target: two, Rev: "1"})))
	r.save(two, "again", lost)
	equal(t, "what a repair leaves", named(r.repair()), "")
}

func TestRestoreReadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	things := []string{"big=" + noise(0, 4<<20)}
	for i := range 300 {
		things = append(things, fmt.Sprintf("d%d/f=%d", i, i))
	}
	r := newRig(t, things...)
	r.save(one, "big", "x"+noise(0, 4<<20)[1:])
	r.meanwhile(func() {})
	reads := 0
	r.disk.SetHook(func(op, _ string) error {
		if op == "ReadAt" {
			reads++
		}
		return nil
	})
	r.must(r.tryRestore(one, "0"))
	if r.disk.SetHook(nil); reads > 20 {
		t.Errorf("restoring one block took %d reads", reads)
	}
}

func TestLostDirectoryCanBeLeftBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t, "d/old=old")
	r.save(one, "d/a-telling-name", "x")
	r.save(one, "later", "work")
	r.meanwhile(func() { r.spoil("a-telling-name") })
	refused(t, errOf(r.Collect(r.ctx, garbage)), api.ErrDamaged, "sandbox one", "fsck --repair")
	equal(t, "what a repair leaves", named(r.repair()), "one d [1 2] true")
	equal(t, "whether the advice names the damaged sandbox", r.heard.mention("snapfs rm -s one"), true)
	r.collect(garbage)

	r.must(r.tryRestore(one, "0"))
	r.must(errOf(r.Restore(r.ctx, api.RestoreRequest{Target: one, Rev: "2", Paths: []api.Text{"later"}})))
	r.must(errOf(r.Fork(r.ctx, api.ForkRequest{Target: one, Name: "two"})))
	r.must(errOf(r.Remove(r.ctx, api.RemoveRequest{Target: one, Force: true})))
	r.holds(two, "", "later", "work")
	r.holds(two, "", "d/old", "old")
}

func TestLostCheckpointHidesNoOtherFromTheCollector(t *testing.T) {
	t.Parallel()
	r := newRig(t, "f=0")
	for n := 1; n <= 5; n++ {
		r.save(one, "f", version(n))
	}
	r.meanwhile(func() { r.spoil(`{"number":1,`); r.spoil(`{"number":4,`) })
	equal(t, "what a repair leaves", named(r.repair()), "one  [4] false")
	r.collect(garbage)
	r.holds(one, "", "f", version(5))
	r.must(errOf(r.Remove(r.ctx, api.RemoveRequest{Target: one, Force: true})))

	r.create("one")
	for n := 1; n <= 4; n++ {
		r.save(one, "f", version(n))
	}
	r.meanwhile(func() { r.spoil(`{"number":3,`) })
	equal(t, "what a repair leaves", named(r.repair()), "one  [3] false")
	r.collect(allButNew)
	r.holds(one, "0", "f", "0")
	r.must(errOf(r.Remove(r.ctx, api.RemoveRequest{Target: one, Force: true})))
}

func TestUnreadableSandboxKeepsItsTroubleToItself(t *testing.T) {
	t.Parallel()
	r := newRig(t, "f=old")
	r.create("two")
	r.must(errOf(r.Checkpoint(r.ctx, api.CheckpointRequest{Target: one, Message: "a telling message"})))
	r.meanwhile(func() { r.spoil("a telling message") }) // the head, and its spare

	refused(t, errOf(r.Status(r.ctx, one)), api.ErrDamaged, "fsck")
	r.save(two, "f", "new")
	r.must(errOf(r.Commit(r.ctx, api.CommitRequest{Target: two})))
	refused(t, errOf(r.Collect(r.ctx, allButNew)), api.ErrDamaged, "rm --force -s one")
	equal(t, "what a repair leaves", named(r.repair()), "one  [] false")
	equal(t, "whether the way out is named", r.heard.mention("rm --force -s one"), true)
	refused(t, errOf(r.Remove(r.ctx, api.RemoveRequest{Target: one})), api.ErrNeedsForce)
	r.must(errOf(r.Remove(r.ctx, api.RemoveRequest{Target: one, Force: true})))
	r.collect(garbage)
	r.holds(two, "", "f", "new")
}

func TestRepairBringsSandboxesBackFromDoubt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "f=old")
	r.packSize = 0
	r.meanwhile(func() {})
	r.save(one, "f", "new")
	r.must(errOf(r.Mount(r.ctx, api.MountRequest{Target: one})))
	crashed := r.disk.Restart(memfs.Kill, 0)
	r.abandon()
	r.disk = crashed
	files := r.packFiles()
	newest := slices.Max(slices.Collect(maps.Keys(files)))
	r.overwrite(newest, bytes.Index(files[newest], []byte("sandbox/one")), 0)
	r.must(r.open())

	refused(t, errOf(r.Status(r.ctx, one)), api.ErrDamaged, "fsck --repair")
	refused(t, errOf(r.Collect(r.ctx, allButNew)), api.ErrDamaged, "fsck --repair")
	list, err := r.List(r.ctx, api.Empty{})
	r.must(err)
	equal(t, "whether ls shows the problem", list[0].Problem != "" && !list[0].Mounted, true)
	equal(t, "the number of problems left", len(r.repair()), 0)
	status, err := r.Status(r.ctx, one)
	r.must(err)
	equal(t, "whether it is back", status.Mounted && status.Problem == "", true)
	r.holds(one, "1", "f", "new")
}
