package workspace_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

func TestViewSavesByItself(t *testing.T) {
	s := create(t, strategy.Snapshot)
	s.prints("echo a | dd of=synced conv=fsync 2>/dev/null", "")
	if !s.has(s.rec.State().Work, "synced") {
		t.Fatal("fsync returned before the file was saved")
	}
	s.prints("echo b >unsynced", "")
	s.await("the file is saved", func() bool { return s.has(s.rec.State().Work, "unsynced") })
}

func TestUnmountBySomeoneElseIsRecorded(t *testing.T) {
	s := create(t, strategy.Snapshot)
	s.prints("echo new >g", "")
	s.ok(exec.CommandContext(t.Context(), "sh", "-c", `umount "$0" || fusermount3 -u "$0"`, s.rec.Path()).Output())
	s.await("it counts as unmounted", func() bool { return !s.rec.State().Mounted })
	if s.Attached() || !s.has(s.rec.State().Work, "g") {
		t.Fatal("it is still attached, or was not saved")
	}
}

func TestFilesUnderTheMountAreNamedAndKept(t *testing.T) {
	s := create(t, strategy.Snapshot)
	s.op.Lock()
	defer s.op.Unlock()
	disktest.Must(t, s.Unmount(t.Context()))
	s.prints("echo mine >stray", "")
	var notes strings.Builder
	ctx := notify.To(t.Context(), notify.Listener{Note: func(text string) { notes.WriteString(text) }})
	disktest.Must(t, s.Mount(ctx, s.rec.Path()))
	s.prints("ls", "f")
	if !strings.Contains(notes.String(), "\n  stray") {
		t.Fatalf("the notes are %q", notes.String())
	}
	disktest.Must(t, s.Detach(ctx, true))
	disktest.Must(t, s.Discard(ctx, true))
	s.Vacate(context.Background())
	s.prints("cat stray", "mine")
}

func TestQuotaRefusesAWrite(t *testing.T) {
	s := create(t, strategy.Snapshot)
	s.refusal.Store(new(error(syscall.EDQUOT)))
	if out, err := s.try("echo new | LC_ALL=C dd of=g"); err == nil || !strings.Contains(out, "quota") {
		t.Fatalf("the write gave %q, %v", out, err)
	}
}

func TestSlowPlanRunsAgainAfterAWriteAndThenEnds(t *testing.T) {
	s := create(t, strategy.Snapshot)
	plan, runs := s.restoring(s.rec.Head().Tree), 0
	disktest.Must(t, s.ReplaceSlowly(t.Context(), func(present snapshot.Entry) (record.Transition, error) {
		if runs++; runs < 3 {
			s.prints(fmt.Sprintf("echo new >g%d", runs), "")
		}
		return plan(present)
	}))
	saved, err := s.rec.Parent(s.rec.Head())
	if err != nil || runs != 3 || !s.has(saved.Tree, "g1") || !s.has(saved.Tree, "g2") {
		t.Fatalf("after %d runs, what was written meanwhile is not in the history: %v", runs, err)
	}
}

func TestRestoreOfAViewSavesChangedTimes(t *testing.T) {
	s := create(t, strategy.Snapshot)
	s.prints("touch -t 200101010000 f", "")
	present, err := s.Save(t.Context())
	disktest.Must(t, err)
	for kind, want := range map[snapshot.Kind]int{snapshot.KindRestore: 1, snapshot.KindUpdate: 0} {
		if c, err := s.WithUnsavedFor(t.Context(), s.rec.Head(), present, kind); err != nil || c.Number != want {
			t.Errorf("before a %s it gave %+v, %v", kind, c, err)
		}
	}
}
