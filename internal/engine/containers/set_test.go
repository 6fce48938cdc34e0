package containers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	docker "github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/internal/engine/enginetest"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

var server dockertest.Engine

func TestMain(m *testing.M) {
	defer server.Stop()
	m.Run()
}

// fixture is a sandbox with a Set. It is its own Workspace, whose files are the
// record's working tree.
type fixture struct {
	*Set
	t *testing.T
}

func newFixture(t *testing.T, files treetest.Files) *fixture {
	source := treetest.WriteDir(t, t.TempDir(), files)
	rec := enginetest.Record(t, record.Record{
		Setup: record.Setup{Source: api.Text(source), Strategy: strategy.FilesystemCopy},
		Place: record.Place{Path: api.Text(treetest.WriteDir(t, t.TempDir(), files))},
	}, source)
	return openFixture(t, rec)
}

// openFixture opens the containers of rec as a new process would.
func openFixture(t *testing.T, rec *record.Handle) *fixture {
	f := &fixture{t: t}
	engines := NewEngines(rec.Dir, func() []*Set {
		if rec.Gone() {
			return nil
		}
		return []*Set{f.Set}
	}, filepath.EvalSymlinks)
	t.Cleanup(func() { disktest.Must(t, engines.Close()) })
	f.Set = engines.NewSet(rec, f, Sandbox{Follow: func(_ snapshot.Entry, path string) (string, error) { return path, nil }})
	return f
}

func (f *fixture) Present(ctx context.Context) (snapshot.Entry, error) { return f.Save(ctx) }
func (f *fixture) Save(context.Context) (snapshot.Entry, error)        { return f.rec.State().Work, nil }
func (f *fixture) Mount(context.Context, string) error                 { return errors.ErrUnsupported }
func (f *fixture) OnSwap(func(_, _ snapshot.Entry))                    {}
func (f *fixture) Attached() bool                                      { return true }
func (f *fixture) IsMount() bool                                       { return false }

func (f *fixture) Checkpoint(_ context.Context, kind snapshot.Kind, fill func(*snapshot.Checkpoint)) (*snapshot.Checkpoint, error) {
	c := record.Next(f.rec.Head(), kind, f.rec.State().Work)
	fill(&c)
	return enginetest.Append(f.t, f.rec, c), nil
}

func (f *fixture) WithUnsaved(_ context.Context, head *snapshot.Checkpoint, present snapshot.Entry, _ string) (*snapshot.Checkpoint, error) {
	return f.rec.Trees.Append(head, record.Next(head, snapshot.KindAuto, present))
}

func (f *fixture) Replace(_ context.Context, plan func(snapshot.Entry) (record.Transition, error)) error {
	t, err := plan(f.rec.State().Work)
	if err != nil {
		return err
	}
	return f.rec.Update(func(st *record.State) { st.Head, st.Work = t.After, t.Tree })
}

func (f *fixture) prepare(in string) (key string, err error) {
	x := api.Execution{In: in, Environ: []string{"DOCKER_HOST=" + server.Host}}
	if in == image {
		x.Network = "none"
	}
	_, key, err = f.Prepare(f.t.Context(), &x, "")
	return key, err
}

// expect runs a script in an environment, and checks its output.
func (f *fixture) expect(in, script, want string) {
	f.t.Helper()
	key, err := f.prepare(in)
	disktest.Must(f.t, err)
	var out strings.Builder
	req := api.ExecRequest{Container: key, Command: []api.Text{"sh", "-ec", api.Text(script)}}
	exited, err := f.Exec(f.t.Context(), req, api.Streams{Stdout: &out, Stderr: &out})
	if err != nil || exited.ExitCode != 0 || out.String() != want {
		f.t.Fatalf("%s: got %q, want %q; status %d, %v", script, &out, want, exited.ExitCode, err)
	}
}

// rewrite calls Rewrite with a workspace that only appends the planned checkpoint.
func (f *fixture) rewrite(halt bool, plan Plan) error {
	_, err := f.Rewrite(f.t.Context(), snapshot.KindRestore, halt, plan,
		func(_ context.Context, kind snapshot.Kind, plan Plan) (t record.Transition, err error) {
			c := record.Next(f.rec.Head(), kind, f.rec.State().Work)
			if err := plan(&c); err != nil {
				return t, err
			}
			return record.Transition{After: enginetest.Append(f.t, f.rec, c)}, nil
		})
	return err
}

// id returns the id of an environment's container.
func (f *fixture) id(key string) string {
	all, err := f.instances()
	disktest.Must(f.t, err)
	return all[key].ID
}

func exists(t *testing.T, id string) bool {
	_, err := server.API.ContainerInspect(t.Context(), id)
	return err == nil
}

const image = "image:" + dockertest.Busybox

func TestDeletingTheDevcontainerDoesNotLeadToTheHost(t *testing.T) {
	f := newFixture(t, treetest.Files{"app/.devcontainer/devcontainer.json": "{}"})
	disktest.Must(t, f.rec.Update(func(st *record.State) { st.Work = record.EmptyTree }))
	for dir, want := range map[string]string{"app/src": "devcontainer", "docs": "host"} {
		if got, err := f.Environment(t.Context(), "", dir); err != nil || got.Environment != want {
			t.Errorf("in %s: got %+v, %v; want %s", dir, got, err, want)
		}
	}
	if _, err := f.Environment(t.Context(), "devcontainer", "docs"); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("asking for a devcontainer where there is none: %v", err)
	}
}

func TestRestoreKeepsUnsavedWorkAndOutlivesTheContainer(t *testing.T) {
	server.Use(t)
	f := newFixture(t, treetest.Files{"a": "work\n"})
	f.expect(image, "cat a; echo one >/etc/motd", "work\n")
	disktest.Must(t, f.SaveUnsaved(t.Context(), "a test"))
	one := f.rec.Head()
	f.expect(image, "echo two >/etc/motd", "")
	if _, err := f.Behind(t.Context(), &snapshot.Checkpoint{}); !errors.Is(err, api.ErrConflict) {
		t.Errorf("a pull over unsaved work: %v", err)
	}
	disktest.Must(t, f.rewrite(false, func(c *snapshot.Checkpoint) error {
		c.Containers = Restored(c.Containers, one.Containers)
		return nil
	}))
	f.expect(image, "cat /etc/motd", "one\n")

	unsaved, err := f.rec.Parent(f.rec.Head())
	disktest.Must(t, err)
	var text strings.Builder
	disktest.Must(t, ReadFile(&text, f.rec.Trees, unsaved.Containers, unsaved.Containers, "/etc/motd"))
	if text.String() != "two\n" {
		t.Errorf("the checkpoint before the restore has %q", &text)
	}

	server.Remove(f.id(image))
	openFixture(t, f.rec).expect(image, "cat /etc/motd", "one\n")
}

func TestSweepRemovesOnlyWhatNoSandboxNeeds(t *testing.T) {
	server.Use(t)
	f := newFixture(t, nil)
	f.expect(image, "true", "")
	f.engines.Sweep(t.Context())
	f.sandbox.Unreadable = errors.New("damaged")
	f.engines.Sweep(t.Context())
	if !exists(t, f.id(image)) {
		t.Fatal("the container of a sandbox was swept away")
	}
	disktest.Must(t, f.rec.Delete())
	f.engines.Sweep(t.Context())
	if _, err := os.Stat(f.file()); err == nil || exists(t, f.id(image)) {
		t.Error("the container or the file of a removed sandbox is left")
	}
}

func TestBorrowedContainerWorksOnACopyAndIsGivenBack(t *testing.T) {
	name := server.Use(t).Run(t, docker.Config{}, docker.HostConfig{})
	in := "container:" + name
	f := newFixture(t, treetest.Files{"a": "work\n"})
	f.expect(in, "cat a; echo result >b", "work\n")
	disktest.Must(t, f.FetchResults(t.Context()))
	if got := treetest.Read(t, f.rec.Trees, f.rec.State().Work); got["b"] != "result\n" {
		t.Errorf("the workspace has %q", got)
	}

	refusal := errors.New("refused")
	if err := f.rewrite(true, func(*snapshot.Checkpoint) error { return refusal }); !errors.Is(err, refusal) {
		t.Errorf("a refused rollback: %v", err)
	}
	server.Sh(t, name, "true") // It runs again.

	// The copy is not at the source's path if that lies in a mount, such as /dev.
	copied := f.byKey[in].Workspace
	server.Sh(t, name, "rm -r "+copied)
	f.expect(in, "cat a b", "work\nresult\n")

	disktest.Must(t, f.rec.Delete())
	f.Remove(t.Context())
	server.Sh(t, name, "test ! -e "+copied)
}

func TestContainerThatCanWriteToTheSourceIsRefused(t *testing.T) {
	f := newFixture(t, nil)
	name := server.Use(t).Run(t, docker.Config{}, docker.HostConfig{Binds: []string{f.rec.Source() + ":/src"}})
	if _, err := f.prepare("container:" + name); !errors.Is(err, api.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	if !exists(t, name) {
		t.Error("the user's container was removed")
	}
}
