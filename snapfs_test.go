package snapfs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy"
)

// openStore opens a store with the given settings, and checks it at the end.
func openStore(t *testing.T, settings string) *snapfs.Store {
	t.Helper()
	dir := t.TempDir()
	disktest.Write(t, dir, "config.toml="+settings)
	store := must(snapfs.Open(filepath.Join(dir, "store"), snapfs.Options{Config: filepath.Join(dir, "config.toml")}))
	t.Cleanup(func() {
		if err := errors.Join(store.Check(context.Background(), true), store.Close()); err != nil {
			t.Error(err)
		}
	})
	return store
}

func newSandbox(t *testing.T) (*snapfs.Store, *snapfs.Sandbox) {
	t.Helper()
	testenv.FUSE(t)
	source := t.TempDir()
	disktest.Write(t, source, "a=one\n", "sub/")
	store := openStore(t, "")
	return store, must(store.CreateSandbox(t.Context(), "res-1", source, "", snapfs.CreateOptions{}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func listed(changes []strategy.Change) string {
	var parts []string
	for _, c := range changes {
		parts = append(parts, string(c.Status)+" "+c.Path)
	}
	return strings.Join(parts, ", ")
}

func TestRunUndoAndCommit(t *testing.T) {
	_, box := newSandbox(t)
	ctx, source := t.Context(), box.Ref().Source
	expect(t, [2]string{box.Strategy(), box.Ref().ResourceID}, [2]string{strategy.Snapshot, "res-1"})

	var out bytes.Buffer
	first := must(box.Run(ctx, []string{"sh", "-c", `pwd; echo "$WORD" >b; exit 3`}, snapfs.RunOptions{Dir: "sub", Env: []string{"WORD=hi"}, Stdout: &out}))
	expect(t, out.String(), source+"/sub\n")
	expect(t, first.ExitCode, 3)
	expect(t, listed(first.Changes), "added sub/b")
	expect(t, first.Checkpoint.Step.Cwd, "sub")
	expect(t, string(must(box.ReadAt(ctx, first.Checkpoint.Rev(), "sub/b"))), "hi\n")

	must(box.Run(ctx, []string{"sh", "-c", "echo two >>a"}, snapfs.RunOptions{}))
	expect(t, listed(must(box.Undo(ctx, first.Checkpoint.Rev())).Changes), "deleted sub/b")
	out.Reset()
	if err := box.Patch(ctx, &out, snapfs.DiffOptions{}); err != nil || !strings.HasSuffix(out.String(), " one\n+two\n") {
		t.Errorf("got %q, %v", &out, err)
	}
	expect(t, must(box.Commit(ctx, snapfs.CommitOptions{DryRun: true})).Checkpoint, nil)
	expect(t, string(must(os.ReadFile(source+"/a"))), "one\n")
	expect(t, must(box.Commit(ctx, snapfs.CommitOptions{})).Checkpoint.Kind, "commit")
	expect(t, string(must(os.ReadFile(source+"/a"))), "one\ntwo\n")
	expect(t, len(must(box.Log(ctx, "sub/b"))), 2)
}

func TestFunctionIsAStepWhateverItsOutcome(t *testing.T) {
	_, box := newSandbox(t)
	ctx, own := t.Context(), errors.New("the tool's own")
	opts := snapfs.StepOptions{Tool: "edit", RollbackOnFailure: true}

	result := must(box.Step(ctx, opts, func(_ context.Context, dir string) error { return os.WriteFile(dir+"/b", nil, 0o644) }))
	expect(t, listed(result.Changes), "added b")
	expect(t, result.Checkpoint.Step.Tool, "edit")

	result, err := box.Step(ctx, opts, func(_ context.Context, dir string) error { return errors.Join(os.Remove(dir+"/a"), own) })
	expect(t, errors.Is(err, own), true)
	expect(t, fmt.Sprint(result.ExitCode, " ", listed(result.Changes)), "1 deleted a")

	func() {
		defer func() { expect(t, recover(), any("boom")) }()
		_, _ = box.Step(ctx, opts, func(_ context.Context, dir string) error {
			_ = os.Remove(dir + "/b")
			panic("boom")
		})
	}()
	expect(t, listed(must(box.Diff(ctx, snapfs.DiffOptions{})).Changes), "added b")
	expect(t, len(must(box.Log(ctx))), 6)
}

func TestStepIsReturnedWhenItsRollbackIsRefused(t *testing.T) {
	_, box := newSandbox(t)
	must(box.Step(t.Context(), snapfs.StepOptions{}, func(ctx context.Context, _ string) error {
		result, err := box.Step(ctx, snapfs.StepOptions{RollbackOnFailure: true}, func(_ context.Context, dir string) error {
			return errors.Join(os.Remove(dir+"/a"), errors.New("the tool's own"))
		})
		expect(t, errors.Is(err, snapfs.ErrBusy), true)
		expect(t, fmt.Sprint(result.ExitCode, " ", listed(result.Changes)), "1 deleted a")
		return nil
	}))
}

// cancelling ends a context when it is first written to.
type cancelling context.CancelFunc

func (c cancelling) Write(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestCancelledRunIsAStep(t *testing.T) {
	_, box := newSandbox(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := box.Run(ctx, []string{"sh", "-c", "rm a; echo; sleep 600"}, snapfs.RunOptions{Stdout: cancelling(cancel)})
	expect(t, errors.Is(err, context.Canceled), true)
	expect(t, listed(result.Changes), "deleted a")
	expect(t, errors.Is(failure(box.Checkpoint(ctx, snapfs.CheckpointOptions{})), context.Canceled), true)
}

func TestCloseEndsRunningCommands(t *testing.T) {
	store := must(snapfs.Open(filepath.Join(t.TempDir(), "store"), snapfs.Options{Config: os.DevNull}))
	box := must(store.CreateSandbox(t.Context(), "r", t.TempDir(), strategy.FilesystemCopy, snapfs.CreateOptions{}))
	started, start := context.WithCancel(t.Context())
	closed := make(chan error, 1)
	context.AfterFunc(started, func() { closed <- store.Close() })
	result, err := box.Run(t.Context(), []string{"sh", "-c", "touch b; echo; sleep 30"}, snapfs.RunOptions{NoRemap: true, Stdout: cancelling(start)})
	start()
	expect(t, errors.Is(err, snapfs.ErrClosed), true)
	expect(t, listed(result.Changes), "added b")
	expect(t, <-closed, nil)
	expect(t, errors.Is(failure(box.Run(t.Context(), []string{"true"}, snapfs.RunOptions{})), snapfs.ErrClosed), true)
}

func TestErrorsHaveKinds(t *testing.T) {
	store, box := newSandbox(t)
	ctx, source := t.Context(), box.Ref().Source
	must(box.Write(ctx, "a", []byte("sandbox\n")))
	disktest.Write(t, source, "a=source\n")
	conflict := failure(box.Commit(ctx, snapfs.CommitOptions{}))
	expect(t, snapfs.Conflicts(conflict)[0].Path, "a")

	var whileRunning error
	must(box.Step(ctx, snapfs.StepOptions{}, func(ctx context.Context, _ string) error {
		whileRunning = box.Unmount(ctx)
		return nil
	}))
	closed := must(snapfs.Open(filepath.Join(t.TempDir(), "store"), snapfs.Options{}))
	expect(t, errors.Join(closed.Close(), closed.Close()), nil)

	cases := []struct{ got, want error }{
		{conflict, snapfs.ErrConflict},
		{whileRunning, snapfs.ErrBusy},
		{failure(snapfs.Open(store.Dir(), snapfs.Options{})), snapfs.ErrBusy},
		{failure(box.Read(ctx, "../x")), snapfs.ErrInvalid},
		{failure(box.Run(ctx, []string{"true"}, snapfs.RunOptions{Dir: ".."})), snapfs.ErrInvalid},
		{failure(box.Commit(ctx, snapfs.CommitOptions{Paths: []string{}})), snapfs.ErrInvalid},
		{failure(box.Restore(ctx, "0", snapfs.RestoreOptions{Paths: []string{}})), snapfs.ErrInvalid},
		{failure(box.Read(ctx, "missing")), snapfs.ErrNotFound},
		{failure(box.Restore(ctx, "99", snapfs.RestoreOptions{})), snapfs.ErrNotFound},
		{failure(store.Sandbox(ctx, "other")), snapfs.ErrNotFound},
		{failure(store.CreateSandbox(ctx, "r", source, "nope", snapfs.CreateOptions{})), snapfs.ErrNotFound},
		{failure(box.Fork(ctx, box.Name(), snapfs.ForkOptions{})), snapfs.ErrExists},
		{box.Remove(ctx, snapfs.RemoveOptions{}), snapfs.ErrNeedsForce},
		{failure(closed.Sandboxes(ctx)), snapfs.ErrClosed},
	}
	for i, c := range cases {
		for _, other := range cases {
			if same := errors.Is(other.want, c.want); errors.Is(c.got, other.want) != same {
				t.Errorf("case %d: is %q a %q? want %v", i, c.got, other.want, same)
			}
		}
	}
	expect(t, must(box.Update(ctx)).Conflicts[0].Path, "a")
}

func TestRemovedSandboxIsNotTakenForItsNamesake(t *testing.T) {
	store, old := newSandbox(t)
	ctx, nine := t.Context(), store.Strategy(strategy.Snapshot)
	expect(t, must(store.Sandbox(ctx, old.Ref().ID)).Name(), old.Name())
	expect(t, nine.Cleanup(ctx, old.Ref()), nil)
	box := must(store.CreateSandbox(ctx, "res-2", old.Ref().Source, "", snapfs.CreateOptions{}))
	expect(t, box.Name(), old.Name())
	must(box.Write(ctx, "work", nil))

	expect(t, nine.Cleanup(ctx, old.Ref()), nil)
	expect(t, errors.Is(failure(old.Rollback(ctx)), snapfs.ErrNotFound), true)
	expect(t, errors.Is(failure(old.Fork(ctx, "fork", snapfs.ForkOptions{})), snapfs.ErrNotFound), true)
	expect(t, listed(must(box.Diff(ctx, snapfs.DiffOptions{})).Changes), "added work")
}

func TestSandboxOutlivesItsOwner(t *testing.T) {
	testenv.FUSE(t)
	ctx, source, dir := t.Context(), t.TempDir(), filepath.Join(t.TempDir(), "store")
	store := must(snapfs.Open(dir, snapfs.Options{}))
	box := must(store.CreateSandbox(ctx, "r", source, strategy.Snapshot, snapfs.CreateOptions{}))
	disktest.Write(t, box.Path(), "unsaved=work")
	expect(t, store.Close(), nil)

	store = must(snapfs.Open(dir, snapfs.Options{}))
	defer store.Close()
	box = must(store.Sandboxes(ctx))[0]
	expect(t, box.Mount(ctx), nil)
	expect(t, string(must(os.ReadFile(box.Path()+"/unsaved"))), "work")
	must(box.Rollback(ctx))
	expect(t, store.Check(ctx, true), nil)
	expect(t, box.Remove(ctx, snapfs.RemoveOptions{}), nil)
}

func TestConcurrentCallsKeepEveryEdit(t *testing.T) {
	_, box := newSandbox(t)
	ctx := t.Context()
	const workers, rounds = 4, 3
	var all sync.WaitGroup
	for w := range workers {
		all.Go(func() {
			fork := must(box.Fork(ctx, fmt.Sprint("fork", w), snapfs.ForkOptions{At: "0"}))
			for r := range rounds {
				name := fmt.Sprint("f", w, "-", r)
				must(box.Write(ctx, name, []byte(name)))
				c := must(box.Checkpoint(ctx, snapfs.CheckpointOptions{Tags: []string{name}}))
				expect(t, string(must(box.ReadAt(ctx, c.Tags[0], name))), name)
				must(fork.Write(ctx, "sub/"+name, nil))
				must(fork.Commit(ctx, snapfs.CommitOptions{}))
				must(box.Update(ctx))
			}
		})
	}
	all.Wait()
	expect(t, len(must(os.ReadDir(box.Ref().Source+"/sub"))), workers*rounds)
	expect(t, len(must(os.ReadDir(box.Path()+"/sub"))), workers*rounds)
	expect(t, len(must(box.Diff(ctx, snapfs.DiffOptions{})).Changes), workers*rounds)
}

func TestOpenRefusesTheStoreOfItsRun(t *testing.T) {
	if os.Getenv("SNAPFS_TEST_INSIDE") != "" {
		_, err := snapfs.Open("", snapfs.Options{})
		fmt.Println(err)
		return
	}
	_, box := newSandbox(t)
	var out bytes.Buffer
	// With no home, a store that is not found is an error and not the user's.
	command := []string{"env", "-i", "SNAPFS_TEST_INSIDE=1", must(os.Executable()), "-test.run=^" + t.Name() + "$"}
	must(box.Run(t.Context(), command, snapfs.RunOptions{Stdout: &out}))
	if !strings.Contains(out.String(), "from inside a run") {
		t.Errorf("got %q, want a refusal", &out)
	}
}

func TestCheckNamesWhatIsDamaged(t *testing.T) {
	dir, source := t.TempDir(), t.TempDir()
	const content = "a text that is stored as it is"
	disktest.Write(t, source, "precious="+content, "config.toml=")
	store := must(snapfs.Open(dir, snapfs.Options{Config: filepath.Join(source, "config.toml")}))
	defer store.Close()
	must(store.CreateSandbox(t.Context(), "box", source, strategy.None, snapfs.CreateOptions{}))
	disktest.Must(t, store.Check(t.Context(), true))

	pack := must(filepath.Glob(dir + "/packs/*.pack"))[0]
	file := must(os.OpenFile(pack, os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteAt([]byte("?"), int64(bytes.Index(must(os.ReadFile(pack)), []byte(content)))))
	if err := store.Check(t.Context(), true); !errors.Is(err, snapfs.ErrDamaged) || !strings.Contains(err.Error(), "precious") {
		t.Errorf("got %v", err)
	}
}
