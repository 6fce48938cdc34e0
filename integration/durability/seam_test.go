package durability

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// version is the content of the file f: two blocks, of which one compresses.
func version(n int) string { return strings.Repeat(strconv.Itoa(n), 64<<10) + noise(n, 700) }

func filesAt(n int) map[string]string { return map[string]string{"f": version(n), "d/same": "same"} }

// An action is one call. If it succeeds, the sandbox one holds the version
// leaves, and so does a checkpoint with the action's message, if it has one.
type action struct {
	do      func(r *rig) error
	leaves  int
	message string
}

func writing(n int) action {
	return action{do: func(r *rig) error { return r.tryWrite(one, "f", version(n)) }, leaves: n}
}

func checkpointing(n int) action {
	message := "version " + strconv.Itoa(n)
	return action{func(r *rig) error {
		return errOf(r.Checkpoint(r.ctx, api.CheckpointRequest{Target: one, Message: message}))
	}, n, message}
}

func restoring(rev string, n int) action {
	return action{func(r *rig) error { return r.tryRestore(one, rev) }, n, "restore " + rev}
}

// explore fails, and crashes at, each I/O call of opening the store and of the
// actions. Before them, the sandbox one holds the version start.
func explore(r *rig, start int, actions []action, more func(r *rig, done int)) {
	t, runs := r.t, 0
	history := len(r.log(one))
	memfs.Explore(t, r.stopped(), func(disk *memfs.FS) func(*memfs.FS) {
		runs++
		done := perform(r.on(disk), actions)
		return func(disk *memfs.FS) {
			r := r.on(disk)
			r.must(r.open())
			defer r.abandon()
			r.sound()
			r.holdsOneOf(start, actions, done, history)
			if more != nil {
				more(r, done)
			}
			r.save(one, "f", "and life goes on")
			r.collect(garbage)
			r.sound()
		}
	})
	t.Logf("%d I/O calls, each failed and crashed at", runs/2)
}

// perform tries each action twice, and returns how many were acknowledged.
func perform(r *rig, actions []action) int {
	failsTwice := func(try func() error) bool {
		if try() == nil {
			return false
		}
		return try() != nil
	}
	if failsTwice(r.open) {
		return 0
	}
	defer r.abandon()
	for i, a := range actions {
		if failsTwice(func() error { return a.do(r) }) {
			return i
		}
	}
	return len(actions)
}

// holdsOneOf checks that what was acknowledged is there, and that the action
// after it is whole or absent.
func (r *rig) holdsOneOf(start int, actions []action, done, history int) {
	r.t.Helper()
	allowed := []int{start}
	for i, a := range actions[:min(done+1, len(actions))] {
		if allowed = append(allowed, a.leaves); i < done {
			allowed = allowed[1:]
		}
	}
	present, err := r.files(one, "")
	r.must(err)
	if !slices.ContainsFunc(allowed, func(n int) bool { return maps.Equal(present, filesAt(n)) }) {
		r.t.Fatalf("after %d actions the sandbox holds %.10q, want one of the versions %v", done, present, allowed)
	}
	log := r.log(one)
	if len(log) < history {
		r.t.Fatalf("%d of %d checkpoints are left", len(log), history)
	}
	for i, a := range actions {
		at := slices.IndexFunc(log, func(c api.Checkpoint) bool { return c.Message == a.message })
		if a.message != "" && at >= 0 {
			r.holds(one, strconv.Itoa(at), "f", version(a.leaves))
		} else if a.message != "" && i < done {
			r.t.Fatalf("the checkpoint %q was acknowledged and is lost", a.message)
		}
	}
}

func seamRig(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, "f="+version(0), "d/same=same")
}

func TestFaultsInImport(t *testing.T) {
	r := seamRig(t)
	disktest.Write(t, r.source, "f="+version(1))
	explore(r, 0, []action{
		{do: func(r *rig) error {
			_, err := r.Create(r.ctx, api.CreateRequest{Source: api.Text(r.source), Name: "two"})
			if errors.Is(err, api.ErrExists) {
				return nil
			}
			return err
		}},
		{do: func(r *rig) error { return errOf(r.Update(r.ctx, one)) }, leaves: 1},
		checkpointing(1),
	}, func(r *rig, done int) {
		files, err := r.files(two, "")
		if (done > 0 || !errors.Is(err, api.ErrNotFound)) && !maps.Equal(files, filesAt(1)) {
			t.Fatalf("the new sandbox holds %.10q: %v", files, err)
		}
	})
}

func TestFaultsInCheckpoint(t *testing.T) {
	explore(seamRig(t), 0, []action{writing(1), checkpointing(1), writing(2), checkpointing(2)}, nil)
}

func TestFaultsInRestore(t *testing.T) {
	r := seamRig(t)
	r.save(one, "f", version(1))
	r.must(r.tryWrite(one, "f", version(2)))
	explore(r, 2, []action{restoring("0", 0), restoring("1", 1)}, func(r *rig, _ int) {
		// The unsaved work is still in place, or in the checkpoint that saved it.
		if len(r.log(one)) > 2 {
			r.holds(one, "2", "f", version(2))
		}
	})
}

func TestFaultsInCollection(t *testing.T) {
	r := seamRig(t)
	r.packSize = 4 * smallPacks
	r.meanwhile(func() {})
	r.save(one, "f", version(1), "kept")
	r.save(one, "f", version(2))
	r.save(one, "f", version(3))
	r.create("two")
	r.save(two, "f", version(4))
	explore(r, 3, []action{
		{leaves: 3, do: func(r *rig) error { return errOf(r.Remove(r.ctx, api.RemoveRequest{Target: two, Force: true})) }},
		{leaves: 3, do: func(r *rig) error { return errOf(r.Collect(r.ctx, allButNew)) }},
	}, func(r *rig, done int) {
		r.holds(one, "base", "f", version(0))
		r.holds(one, "kept", "f", version(1))
		if old, err := r.tryRead(one, "2", "f"); !errors.Is(err, api.ErrLost) && (done == 2 || old != version(2)) {
			t.Fatalf("the old checkpoint holds %.10q: %v", old, err)
		}
		if other, err := r.tryRead(two, "", "f"); !errors.Is(err, api.ErrNotFound) && (done > 0 || other != version(4)) {
			t.Fatalf("the removed sandbox holds %.10q: %v", other, err)
		}
	})
}
