package engine_test

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/strategy"
)

// keyValues is a custom strategy whose one sandbox is not a directory.
type keyValues struct {
	source, work map[string]string
	saved        []map[string]string
	path         string
	cleaned      bool
}

func (k *keyValues) Create(context.Context, string, string) (strategy.SandboxRef, error) {
	k.source, k.work = map[string]string{}, map[string]string{}
	return strategy.SandboxRef{ID: "1", Source: "kv://host", Path: k.path}, nil
}

func (k *keyValues) Read(_ context.Context, _ strategy.SandboxRef, key string) ([]byte, error) {
	if key == "panic" {
		panic("as asked")
	}
	return []byte(k.work[key]), nil
}

func (k *keyValues) Write(_ context.Context, _ strategy.SandboxRef, key string, value []byte) (strategy.Change, error) {
	k.work[key] = string(value)
	return strategy.Change{Status: strategy.Modified, Path: key}, nil
}

func (k *keyValues) Diff(context.Context, strategy.SandboxRef) (view strategy.DiffView, _ error) {
	for _, key := range slices.Sorted(maps.Keys(k.work)) {
		if k.work[key] != k.source[key] {
			view.Changes = append(view.Changes, strategy.Change{Status: strategy.Modified, Path: key})
		}
	}
	return view, nil
}

func (k *keyValues) Commit(ctx context.Context, ref strategy.SandboxRef) (strategy.DiffView, error) {
	defer func() { k.source = maps.Clone(k.work) }()
	return k.Diff(ctx, ref)
}

func (k *keyValues) Rollback(context.Context, strategy.SandboxRef) error {
	k.work = maps.Clone(k.source)
	return nil
}

func (k *keyValues) Checkpoint(context.Context, strategy.SandboxRef) (string, error) {
	k.saved = append(k.saved, maps.Clone(k.work))
	return strconv.Itoa(len(k.saved) - 1), nil
}

func (k *keyValues) RestoreCheckpoint(_ context.Context, _ strategy.SandboxRef, id string) error {
	i, err := strconv.Atoi(id)
	k.work = maps.Clone(k.saved[i])
	return err
}

func (k *keyValues) Cleanup(context.Context, strategy.SandboxRef) error {
	k.cleaned = true
	return nil
}

// strategyBench is an engine whose one sandbox is named s.
type strategyBench struct {
	*engine.Engine
	t  *testing.T
	at api.Target
}

func newStrategyBench(t *testing.T) strategyBench {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	e, err := engine.Open(t.TempDir(), engine.Options{Linked: true})
	disktest.Must(t, err)
	t.Cleanup(func() {
		checked, err := e.Check(context.Background(), api.CheckRequest{ReadData: true})
		if err := errors.Join(err, e.Close()); err != nil || len(checked.Problems) > 0 {
			t.Errorf("the store ends with %v, %v", checked.Problems, err)
		}
	})
	return strategyBench{e, t, api.Target{Sandbox: "s"}}
}

func (b strategyBench) createWith(impl strategy.Strategy) (api.Sandbox, error) {
	name := "kv" + rand.Text() // the registry is the process's
	disktest.Must(b.t, strategy.Register(name, impl))
	return b.Create(b.t.Context(), api.CreateRequest{Source: "kv://user:secret@host", Name: "s", Strategy: name})
}

func (b strategyBench) ok(_ any, err error) {
	b.t.Helper()
	disktest.Must(b.t, err)
}

func (b strategyBench) write(path, content string) {
	b.t.Helper()
	b.ok(b.Write(b.t.Context(), api.FileRequest{Target: b.at, Path: api.Text(path)}, strings.NewReader(content)))
}

func (b strategyBench) holds(path, want string) {
	b.t.Helper()
	var got strings.Builder
	if b.ok(b.Read(b.t.Context(), api.FileRequest{Target: b.at, Path: api.Text(path)}, &got)); got.String() != want {
		b.t.Fatalf("%s holds %q, want %q", path, got.String(), want)
	}
}

func (b strategyBench) restore(rev int) api.Outcome {
	b.t.Helper()
	out, err := b.Restore(b.t.Context(), api.RestoreRequest{Target: b.at, Rev: strconv.Itoa(rev)})
	disktest.Must(b.t, err)
	return out
}

func (b strategyBench) lists(req api.DiffRequest, want string) {
	b.t.Helper()
	var got strings.Builder
	req.Target = b.at
	if b.ok(b.Patch(b.t.Context(), req, &got)); got.String() != want {
		b.t.Fatalf("the changes are %q, want %q", got.String(), want)
	}
}

func TestStrategyWithoutADirectory(t *testing.T) {
	b, impl, ctx := newStrategyBench(t), &keyValues{}, t.Context()
	made, err := b.createWith(impl)
	if b.ok(made, err); made.Source != "kv://host" || made.Path != "" {
		t.Fatalf("the sandbox is %+v", made)
	}
	b.write("../a", "one")
	b.ok(b.Checkpoint(ctx, api.CheckpointRequest{Target: b.at}))
	b.lists(api.DiffRequest{Of: "1"}, "modified ../a\n")

	// The list of changes stays the same, yet the restore must not lose this.
	b.write("../a", "two")
	before := b.restore(1).Previous
	b.holds("../a", "one")
	back := b.restore(0)
	b.lists(api.DiffRequest{Of: strconv.Itoa(back.Number)}, "reverted ../a\n")
	b.restore(before)
	b.holds("../a", "two")

	if _, err := b.Read(ctx, api.FileRequest{Target: b.at, Path: "panic"}, &strings.Builder{}); err == nil {
		t.Fatal("a panic passed for success")
	}
	if _, err := b.Remove(ctx, api.RemoveRequest{Target: b.at}); !errors.Is(err, api.ErrNeedsForce) {
		t.Fatalf("removing uncommitted work gave %v", err)
	}
	b.ok(b.Commit(ctx, api.CommitRequest{Target: b.at}))
	b.lists(api.DiffRequest{}, "")
	if b.ok(b.Remove(ctx, api.RemoveRequest{Target: b.at})); !impl.cleaned || impl.source["../a"] != "two" {
		t.Fatalf("the strategy ends as %+v", impl)
	}
}

func TestPathsChooseAmongKeys(t *testing.T) {
	b, ctx := newStrategyBench(t), t.Context()
	b.ok(b.createWith(&keyValues{}))
	for _, key := range []string{"a", "b"} {
		b.write(key, "one")
		b.ok(b.Checkpoint(ctx, api.CheckpointRequest{Target: b.at}))
	}
	b.lists(api.DiffRequest{From: "0", To: "2"}, "modified a\nmodified b\n")
	only := api.Listing{Paths: []api.Text{"a"}}
	b.lists(api.DiffRequest{Listing: only}, "modified a\n")
	b.lists(api.DiffRequest{Listing: only, From: "0", To: "2"}, "modified a\n")
	b.lists(api.DiffRequest{Listing: only, Of: "2"}, "")
	log, err := b.Log(ctx, api.LogRequest{Target: b.at, Paths: only.Paths})
	if b.ok(log, err); len(log) != 1 || log[0].Number != 1 {
		t.Fatalf("the log of a is %+v, want checkpoint 1 alone", log)
	}
}

func TestLostDatabaseIsShownAndLetsTheOwnerLeave(t *testing.T) {
	b, ctx, dir := newStrategyBench(t), t.Context(), t.TempDir()
	disktest.Write(t, dir, "db=")
	b.ok(b.Create(ctx, api.CreateRequest{Source: api.Text("sqlite:" + dir + "/db"), Name: "s"}))
	b.write("", "CREATE TABLE t (n)")
	if b.Idle() {
		t.Fatal("the owner would leave an open transaction")
	}
	disktest.Must(t, os.Remove(dir+"/db"))
	if _, err := b.Diff(ctx, api.DiffRequest{Target: b.at}); !errors.Is(err, api.ErrLost) {
		t.Fatalf("the diff gave %v", err)
	}
	if _, err := b.Mount(ctx, api.MountRequest{Target: b.at}); !errors.Is(err, api.ErrLost) {
		t.Errorf("mounting it gave %v", err)
	}
	s, err := b.Locate(ctx, b.at)
	if b.ok(s, err); s.Mounted || !strings.Contains(s.Problem, "lost") || !b.Idle() {
		t.Errorf("the sandbox is %+v, and the owner idle: %t", s, b.Idle())
	}
}

func TestStrategyWhoseDirectoryIsMissing(t *testing.T) {
	b, impl := newStrategyBench(t), &keyValues{path: filepath.Join(t.TempDir(), "missing")}
	_, err := b.createWith(impl)
	if all, _ := b.List(t.Context(), api.Empty{}); err == nil || !impl.cleaned || len(all) > 0 {
		t.Fatalf("it gave %v, cleaned up: %t, and left %v", err, impl.cleaned, all)
	}
}

func TestStrategyDirectoryIsDeleted(t *testing.T) {
	b, ctx, source := newStrategyBench(t), t.Context(), t.TempDir()
	disktest.Write(t, source, "f=old")
	made, err := b.Create(ctx, api.CreateRequest{Source: api.Text(source), Name: "s", Strategy: strategy.FilesystemCopy})
	disktest.Must(t, errors.Join(err, os.RemoveAll(string(made.Path))))
	if _, err := b.Commit(ctx, api.CommitRequest{Target: b.at}); !errors.Is(err, api.ErrLost) {
		t.Fatalf("the commit gave %v", err)
	}
	disktest.Must(t, os.Mkdir(string(made.Path), 0o755))
	b.restore(0)
	b.holds("f", "old")

	// Removal follows no symlink that has taken its place.
	disktest.Must(t, errors.Join(os.RemoveAll(string(made.Path)), os.Symlink(source, string(made.Path))))
	b.ok(b.Remove(ctx, api.RemoveRequest{Target: b.at, Force: true}))
	b.ok(os.Stat(filepath.Join(source, "f")))
}
