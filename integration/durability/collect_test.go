package durability

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

func (r *rig) changesOf(rev string) string {
	r.t.Helper()
	shown, err := r.Show(r.ctx, api.ShowRequest{Target: one, Rev: rev})
	r.must(err)
	var lines []string
	for _, c := range shown.Changes {
		lines = append(lines, fmt.Sprint(c.Status, " ", c.Path, " ", c.Ignored))
	}
	return strings.Join(lines, "; ")
}

func TestOldCheckpointsGiveUpContentsAndKeepTheirLog(t *testing.T) {
	t.Parallel()
	const size = 100 << 10
	r := newRig(t, "f="+noise(0, size))
	r.save(one, "f", noise(1, size))
	r.save(one, "f", noise(2, size), "kept")
	r.save(one, ".gitignore", "*.o\n")
	r.save(one, "a.o", noise(4, size))
	r.save(one, "a.o", "small")
	r.save(one, ".gitignore", "")
	r.save(one, "f", noise(7, size))
	r.must(r.tryWrite(one, "f", "unsaved"))
	r.collect(garbage)
	equal(t, "the number given up by age", r.collect(api.CollectRequest{OlderThanMS: new(time.Hour.Milliseconds())}).Pruned, 0)
	refused(t, errOf(r.Collect(r.ctx, api.CollectRequest{OlderThanMS: new(int64(-1))})), api.ErrInvalid)

	collected := r.collect(allButNew)
	equal(t, "the number given up", collected.Pruned, 5)
	equal(t, "the number of files freed", collected.FreedBytes/size, 2)
	equal(t, "the number given up again", r.collect(allButNew).Pruned, 0)
	r.meanwhile(func() {})

	for rev, want := range map[string]string{"0": noise(0, size), "base": noise(0, size), "kept": noise(2, size), "7": noise(7, size), "": "unsaved"} {
		r.holds(one, rev, "f", want)
	}
	var givenUp []int
	for _, c := range r.log(one) {
		if c.GivenUp {
			givenUp = append(givenUp, c.Number)
		}
	}
	equal(t, "those given up in the log", fmt.Sprint(givenUp), "[1 3 4 5 6]")
	equal(t, "the changes of 1", r.changesOf("1"), "modified f false")
	equal(t, "the changes of 4", r.changesOf("4"), "added a.o true")
	r.must(errOf(r.Diff(r.ctx, api.DiffRequest{Target: one, From: "1", To: "4"})))
	r.must(errOf(r.Patch(r.ctx, api.DiffRequest{Target: one, From: "kept"}, io.Discard)))

	for _, err := range []error{
		r.tryRestore(one, "1"),
		errOf(r.tryRead(one, "1", "f")),
		errOf(r.files(one, "1")),
		errOf(r.Undo(r.ctx, api.UndoRequest{Target: one, Rev: "1"})),
		errOf(r.Undo(r.ctx, api.UndoRequest{Target: one, Rev: "kept"})),
		errOf(r.Fork(r.ctx, api.ForkRequest{Target: one, Name: "two", At: "1"})),
		errOf(r.Patch(r.ctx, api.DiffRequest{Target: one, From: "1"}, io.Discard)),
		errOf(r.Patch(r.ctx, api.DiffRequest{Target: one, Of: "1"}, io.Discard)),
		errOf(r.Diff(r.ctx, api.DiffRequest{Target: one, To: "1", Listing: api.Listing{Lines: true}})),
	} {
		refused(t, err, api.ErrLost, "checkpoint 1 were given up")
	}
	equal(t, "the number of checkpoints", len(r.log(one)), 8)
	r.holds(one, "", "f", "unsaved")
	r.must(r.tryRestore(one, "kept"))
}

func TestEditedRenameIsListedWithoutItsContents(t *testing.T) {
	t.Parallel()
	r := newRig(t, "f=f")
	text := strings.Repeat("a line\n", 50)
	r.save(one, "new", text+"more\n")
	r.must(r.tryRestore(one, "0"))
	r.save(one, "old", text)
	r.must(r.tryRestore(one, "1"))
	r.must(r.tryRestore(one, "0"))
	equal(t, "the changes before", r.changesOf("4"), "renamed new false")
	r.collect(allButNew)
	equal(t, "the changes after", r.changesOf("4"), "added new false; deleted old false")
}

func TestGivingUpSparesWhatIsPending(t *testing.T) {
	t.Parallel()
	r := newRig(t, "f=base\n")
	r.save(one, "f", "ours\n")
	disktest.Write(t, r.source, "f=theirs\n")
	r.must(errOf(r.Update(r.ctx, one)))
	r.save(one, "g", "before the step")
	step, err := r.BeginStep(r.ctx, api.BeginStepRequest{Target: one})
	r.must(err)
	r.save(one, "g", "in the step")
	r.collect(allButNew)

	r.must(errOf(r.EndStep(r.ctx, api.EndStepRequest{ID: step.ID, Rollback: true})))
	r.holds(one, "", "g", "before the step")
	refused(t, errOf(r.Commit(r.ctx, api.CommitRequest{Target: one})), api.ErrConflict, "markers")
	r.save(one, "f", "both\n")
	r.must(errOf(r.Commit(r.ctx, api.CommitRequest{Target: one})))
}

// stalled is a pager that takes nothing until it is told to.
type stalled struct {
	once        sync.Once
	reached, on chan struct{}
	taken       strings.Builder
}

func (s *stalled) Write(p []byte) (int, error) {
	s.once.Do(func() { close(s.reached) })
	<-s.on
	return s.taken.Write(p)
}

func TestSlowReaderNeitherStopsNorSuffersACollection(t *testing.T) {
	t.Parallel()
	text := fmt.Sprintf("%x\n", noise(1, 200<<10))
	for name, read := range map[string]func(r *rig, w io.Writer) error{
		"diff":   func(r *rig, w io.Writer) error { return errOf(r.Patch(r.ctx, api.DiffRequest{Target: one}, w)) },
		"export": func(r *rig, w io.Writer) error { return errOf(r.Tar(r.ctx, api.ExportRequest{Target: one}, w)) },
		"cat": func(r *rig, w io.Writer) error {
			return errOf(r.Read(r.ctx, api.FileRequest{Target: one, Path: "z"}, w))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "f=f")
			r.save(one, "a", strings.ToUpper(text))
			r.save(one, "z", text)
			pager, done := &stalled{reached: make(chan struct{}), on: make(chan struct{})}, make(chan error)
			go func() { done <- read(r, pager) }()
			<-pager.reached
			r.must(errOf(r.Remove(r.ctx, api.RemoveRequest{Target: one, Force: true})))
			r.collect(garbage)
			close(pager.on)
			r.must(<-done)
			equal(t, "whether the reader got all", strings.Contains(pager.taken.String(), text), true)
			equal(t, "whether it is freed afterwards", r.collect(garbage).StoreBytes < 10<<10, true)
		})
	}
}

func TestCollectionSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, "f=f")
	input, feed := io.Pipe()
	done := make(chan error)
	go func() { done <- errOf(r.Write(r.ctx, api.FileRequest{Target: one, Path: "f"}, input)) }()
	r.must(errOf(io.WriteString(feed, "slow")))
	ctx := notify.To(context.Background(), notify.Listener{Note: func(text string) {
		r.heard.add(text)
		_ = feed.Close()
	}})
	r.must(errOf(r.Collect(ctx, garbage)))
	r.must(<-done)
	equal(t, "whether it named the call", r.heard.mention("still at work:\n  write"), true)
	r.holds(one, "", "f", "slow")
}

func TestGarbageIsCollectedUnasked(t *testing.T) {
	t.Parallel()
	r := newRig(t, "f=f")
	r.packSize = 0
	r.meanwhile(func() {})
	for n := range 6 {
		r.must(r.tryWrite(one, "f", noise(n, 1<<20)))
	}
	r.disk.SetFree(1 << 20)
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(100 * time.Millisecond) {
		status, err := r.Status(r.ctx, one)
		if r.must(err); status.StoreBytes < 2<<20 {
			r.holds(one, "", "f", noise(5, 1<<20))
			return
		}
	}
	t.Fatal("the garbage is still there")
}

func TestAllowanceCountsOnlyWhatIsStillNeeded(t *testing.T) {
	t.Parallel()
	const size = 400 << 10
	r := newRig(t, "imported="+noise(99, 4*size))
	r.create("two")
	r.must(errOf(r.Mount(r.ctx, api.MountRequest{Target: one, MaxSize: 3*size + size/2})))
	// In a mount, a replaced file counts until the kernel lets go of it, in its own time.
	r.must(errOf(r.Unmount(r.ctx, api.UnmountRequest{Target: one})))
	for n := range 10 {
		r.must(r.tryWrite(one, "f", noise(n, size)))
	}
	r.save(one, "f", noise(10, size))
	r.save(one, "f", noise(11, size))
	r.save(one, "f", noise(12, size))
	r.meanwhile(func() {})
	refused(t, r.tryWrite(one, "f", noise(13, size)), api.ErrNoSpace, "--max-size")
	r.save(two, "f", noise(13, 4*size))

	r.collect(allButNew)
	r.save(one, "g", noise(14, 2*size))
	refused(t, r.tryWrite(one, "h", noise(15, size)), api.ErrNoSpace)
	r.must(errOf(r.Commit(r.ctx, api.CommitRequest{Target: one})))
	r.save(one, "h", noise(15, size))
}
