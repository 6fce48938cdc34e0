package steps

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/enginetest"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// fixture is a table, and a sandbox that is a plain directory.
type fixture struct {
	*Table
	t   *testing.T
	rec *record.Handle
	dir string
	op  sync.Mutex

	delegated bool
	// Checkpoint fails with failure, and ReadContainer with containerFailure.
	failure, containerFailure error
	savedContainers           []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, dir: t.TempDir()}
	f.rec = enginetest.Record(t, record.Record{}, f.dir)
	f.Table = New(Config{
		Dir: f.rec.Dir, Log: slog.New(slog.DiscardHandler), Closing: t.Context().Done(),
		Call:    func(ctx context.Context, _ string, fn func(context.Context) error) error { return fn(ctx) },
		Explain: func(_ string, err error) error { return err },
	})
	return f
}

func (f *fixture) sandbox() Sandbox {
	return Sandbox{
		Record: f.rec, Lock: f.LockForChange, Unlock: f.Unlock, Delegated: f.delegated,
		SaveUnsaved: f.SaveUnsaved, SaveContainer: f.SaveContainer, ReadContainer: f.ReadContainer, Checkpoint: f.Checkpoint,
	}
}

func (f *fixture) LockForChange(context.Context) error { f.op.Lock(); return nil }
func (f *fixture) Unlock()                             { f.op.Unlock() }

func (f *fixture) SaveContainer(_ context.Context, key, _ string) error {
	f.savedContainers = append(f.savedContainers, key)
	return nil
}

func (f *fixture) ReadContainer(_ context.Context, key string) ([]snapshot.Container, error) {
	return []snapshot.Container{{Environment: key}}, f.containerFailure
}

func (f *fixture) SaveUnsaved(ctx context.Context, _ string) error {
	present, err := f.rec.Trees.Import(ctx, f.dir, snapshot.ImportOptions{})
	if err != nil {
		return err
	}
	changed, err := changeset.Differs(ctx, f.rec.Trees, f.rec.Head().Tree, present.Root, nil)
	if changed {
		_, err = f.Checkpoint(ctx, snapshot.KindAuto, func(*snapshot.Checkpoint) {})
	}
	return err
}

func (f *fixture) Checkpoint(ctx context.Context, kind snapshot.Kind, fill func(*snapshot.Checkpoint)) (*snapshot.Checkpoint, error) {
	present, err := f.rec.Trees.Import(ctx, f.dir, snapshot.ImportOptions{})
	if err := errors.Join(err, f.failure); err != nil {
		return nil, err
	}
	c := record.Next(f.rec.Head(), kind, present.Root)
	fill(&c)
	return enginetest.Append(f.t, f.rec, c), nil
}

func (f *fixture) write(name string) { disktest.Write(f.t, f.dir, name+"=text") }

func (f *fixture) start(req api.BeginStepRequest, at Where) string {
	f.t.Helper()
	f.op.Lock()
	defer f.op.Unlock()
	id, err := f.Begin(f.t.Context(), f.sandbox(), req, at)
	disktest.Must(f.t, err)
	return id
}

func (f *fixture) run(tool string) string { return f.start(api.BeginStepRequest{Tool: tool}, Where{}) }

func (f *fixture) finish(id string, exitCode int) *snapshot.Step {
	f.t.Helper()
	disktest.Must(f.t, f.End(f.t.Context(), api.EndStepRequest{ID: id, ExitCode: exitCode}, nil))
	return f.rec.Head().Step
}

// wantHistory describes each checkpoint after the first by its tool or its kind,
// a step's outcome, and the paths that it changed.
func (f *fixture) wantHistory(want ...string) {
	f.t.Helper()
	var got []string
	for c, err := range f.rec.Trees.History(f.rec.Head()) {
		disktest.Must(f.t, err)
		words := []string{string(c.Kind)}
		if s := c.Step; s != nil {
			words = []string{s.Tool, fmt.Sprint(s.ExitCode)}
			if s.Incomplete {
				words = append(words, "incomplete")
			}
			if s.Overlaps {
				words = append(words, "overlaps")
			}
		}
		parent, err := f.rec.Parent(c)
		disktest.Must(f.t, err)
		changes, err := changeset.Diff(f.t.Context(), f.rec.Trees, parent.Tree, c.Tree, changeset.DiffOptions{})
		disktest.Must(f.t, err)
		for _, change := range changes {
			words = append(words, change.Path)
		}
		got = append(got, strings.Join(words, " "))
	}
	slices.Reverse(got)
	if !slices.Equal(got[1:], want) {
		f.t.Errorf("got the history %q, want %q", got[1:], want)
	}
}

func TestStepHoldsOnlyItsOwnChanges(t *testing.T) {
	f := newFixture(t)
	f.write("earlier")
	command := []api.Text{"/bin/make", "all"}
	id := f.start(api.BeginStepRequest{Command: command, Message: "build"}, Where{Dir: "src", Environment: "host"})
	f.write("built")
	called := false
	disktest.Must(t, f.End(t.Context(), api.EndStepRequest{ID: id, ExitCode: 2}, func(st *Step, c *snapshot.Checkpoint) {
		called = true
		if f.op.TryLock() {
			t.Error("the sandbox is not locked")
		}
		// A rollback refuses to work beside an open step.
		disktest.Must(t, f.RefuseIfRunning(f.rec, WaitOrStop))
		if changed, err := st.ChangedBy(t.Context(), c); !changed || err != nil || st.From.Number != 1 || st.Overlapped() {
			t.Errorf("changed = %v, %v, for %+v", changed, err, st)
		}
		if c.Message != "build" || c.Step.Cwd != "src" || c.Step.Environment != "host" || !slices.Equal(c.Step.Command, command) {
			t.Errorf("got %q, %+v", c.Message, c.Step)
		}
	}))
	f.wantHistory("auto earlier", "make 2 built")
	if err := f.End(t.Context(), api.EndStepRequest{ID: id}, nil); !errors.Is(err, api.ErrNotFound) || !called || !f.Idle() {
		t.Errorf("a second end: %v; called = %v, idle = %v", err, called, f.Idle())
	}
}

func TestStepsThatRunTogetherOverlap(t *testing.T) {
	f := newFixture(t)
	first := f.run("first")
	f.write("a")
	second := f.run("second")
	f.finish(second, 0)
	if point := f.RollbackPoint(f.rec); point != 0 {
		t.Errorf("the first step goes back to %d", point)
	}
	f.write("b")
	if since := f.finish(first, 0).Since; since != 1 || f.RollbackPoint(f.rec) != 2 {
		t.Errorf("since = %d, rollback point = %d", since, f.RollbackPoint(f.rec))
	}
	f.wantHistory("second 0 overlaps a", "first 0 overlaps b")
}

func TestStepOverlapsOnlyACheckpointThatChangedFiles(t *testing.T) {
	for _, changes := range []bool{false, true} {
		f := newFixture(t)
		id := f.run("tool")
		if changes {
			f.write("a")
		}
		_, err := f.Checkpoint(t.Context(), snapshot.KindManual, func(*snapshot.Checkpoint) {})
		disktest.Must(t, err)
		if step := f.finish(id, 0); step.Overlaps != changes {
			t.Errorf("changes = %v, got %+v", changes, step)
		}
	}
}

func TestStepIsRecordedOnceHoweverManyEndIt(t *testing.T) {
	f := newFixture(t)
	id := f.run("tool")
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { f.Hold(gone, id) })
		all.Go(func() { _ = f.End(t.Context(), api.EndStepRequest{ID: id, Incomplete: true}, nil) })
	}
	all.Wait()
	f.wantHistory("tool -1 incomplete")
}

func TestHold(t *testing.T) {
	f := newFixture(t)
	id := f.run("ended")
	var holder sync.WaitGroup
	holder.Go(func() { f.Hold(t.Context(), id) })
	f.finish(id, 3)
	holder.Wait()

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	dropped := f.run("dropped")
	f.write("a")
	f.Hold(gone, dropped)
	f.wantHistory("ended 3", "dropped -1 incomplete a")
}

func TestEndWaitsForTheLastWritesOfItsCommand(t *testing.T) {
	f := newFixture(t)
	id := f.run("tool")
	ctx, finished := f.Attach(t.Context(), id)
	go func() {
		defer finished()
		<-ctx.Done()
		f.write("last")
	}()
	f.finish(id, 0)
	f.wantHistory("tool 0 last")
}

func TestStepThatCannotBeRecordedIsClosed(t *testing.T) {
	f := newFixture(t)
	id := f.run("tool")
	f.failure = errors.New("no room")
	err := f.End(t.Context(), api.EndStepRequest{ID: id}, func(*Step, *snapshot.Checkpoint) { t.Error("there is no checkpoint") })
	if !errors.Is(err, f.failure) || !f.Idle() {
		t.Errorf("got %v, idle = %v", err, f.Idle())
	}
}

func TestStepIsRecordedEvenIfItsContainerCannotBeRead(t *testing.T) {
	f := newFixture(t)
	f.finish(f.start(api.BeginStepRequest{Tool: "first"}, Where{Container: "one"}), 0)
	id := f.start(api.BeginStepRequest{Tool: "second"}, Where{Container: "two"})
	f.containerFailure = errors.New("it is paused")
	var note string
	ctx := notify.To(t.Context(), notify.Listener{Note: func(text string) { note = text }})
	disktest.Must(t, f.End(ctx, api.EndStepRequest{ID: id}, nil))
	f.wantHistory("first 0", "second 0")
	states := f.rec.Head().Containers
	if len(states) != 1 || states[0].Environment != "one" || !strings.Contains(note, "it is paused") {
		t.Errorf("got %+v, and the note %q", states, note)
	}
	if !slices.Equal(f.savedContainers, []string{"one", "two"}) {
		t.Errorf("saved %q before the steps", f.savedContainers)
	}
}

func TestForceOverridesOnlyAnUnrecordedCommand(t *testing.T) {
	f := newFixture(t)
	f.write("earlier")
	if id := f.start(api.BeginStepRequest{NoStep: true}, Where{}); id != "" || !f.Idle() {
		t.Error("a command that is not held was opened")
	}
	id := f.start(api.BeginStepRequest{Tool: "server", NoStep: true, Hold: true}, Where{})
	if err := f.RefuseIfInUse(f.rec, false); !errors.Is(err, api.ErrBusy) || !strings.Contains(err.Error(), "server") {
		t.Errorf("got %v", err)
	}
	disktest.Must(t, f.RefuseIfInUse(f.rec, true))
	f.wantHistory()

	f.run("tool")
	if err := f.RefuseIfInUse(f.rec, true); !errors.Is(err, api.ErrBusy) {
		t.Errorf("got %v", err)
	}
	disktest.Must(t, f.RefuseIfInUse(newFixture(t).rec, false))
	disktest.Must(t, f.AbandonAll(t.Context(), f.rec))
	f.finish(id, 0)
	f.wantHistory("auto earlier", "tool -1 incomplete")
}
