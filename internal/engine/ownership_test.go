package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// estate is a store, a source, and a directory for the one sandbox, named s.
type estate struct {
	*Engine
	t                 *testing.T
	root, source, dir string
}

var theSandbox = api.Target{Sandbox: "s"}

func newEstate(t *testing.T) *estate {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	root, err := filepath.EvalSymlinks(t.TempDir())
	disktest.Must(t, err)
	disktest.Write(t, root, "p/f=old", "p/d/g=stored", "p/d/h=stored")
	x := &estate{t: t, root: root, source: root + "/p", dir: root + "/m"}
	x.open("store")
	t.Cleanup(func() { disktest.Must(t, x.Close()) })
	return x
}

func (x *estate) open(store string) {
	x.t.Helper()
	if x.Engine != nil {
		disktest.Must(x.t, x.Close())
	}
	e, err := Open(filepath.Join(x.root, store), Options{Linked: true})
	disktest.Must(x.t, err)
	x.Engine = e
}

func (x *estate) sh(script string) string {
	x.t.Helper()
	cmd := exec.CommandContext(x.t.Context(), "sh", "-ec", script)
	cmd.Dir = x.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		x.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func (x *estate) prints(script, want string) {
	x.t.Helper()
	if got := x.sh(script); got != want {
		x.t.Fatalf("%s prints %q, want %q", script, got, want)
	}
}

func (x *estate) request(name string) api.CreateRequest {
	return api.CreateRequest{Source: api.Text(x.source), Dir: api.Text(x.dir), Name: "s", Strategy: name}
}

func (x *estate) make(name string) *sandbox {
	x.t.Helper()
	s, err := x.create(x.t.Context(), x.request(name))
	disktest.Must(x.t, err)
	return s
}

// markIncomplete leaves the record as a crash during "mount" or "rm" does.
func (x *estate) markIncomplete(s *sandbox) {
	disktest.Must(x.t, s.rec.Update(func(st *record.State) { st.Incomplete = true }))
}

// dropIdentities leaves the record as the first release wrote it.
func (x *estate) dropIdentities() {
	var fields map[string]json.RawMessage
	h, _ := x.store.Ref(record.Refs + "s")
	disktest.Must(x.t, record.GetJSON(x.store, h, &fields))
	delete(fields, "store")
	delete(fields, "dir_id")
	disktest.Must(x.t, record.PutJSON(x.store, record.Refs+"s", fields))
	disktest.Must(x.t, x.store.Sync())
}

// forceRemove returns the notes that it was given.
func (x *estate) forceRemove() string {
	x.t.Helper()
	var notes strings.Builder
	ctx := notify.To(x.t.Context(), notify.Listener{Note: func(text string) { notes.WriteString(text + "\n") }})
	_, err := x.Remove(ctx, api.RemoveRequest{Target: theSandbox, Force: true})
	disktest.Must(x.t, err)
	return notes.String()
}

func TestDirectoryMadeAnewAfterACrashIsLeftAlone(t *testing.T) {
	x := newEstate(t)
	x.markIncomplete(x.make(strategy.FilesystemCopy))
	x.sh("rm -r m; mkdir m; cp p/f m; echo mine >m/mine")
	x.open("store")
	x.prints("ls m", "f mine")
	if len(x.sandboxes.all()) > 0 {
		t.Fatal("the half-made sandbox is still there")
	}
}

func TestHalfMadeDirectoryLosesOnlyWhatIsStored(t *testing.T) {
	x := newEstate(t)
	x.markIncomplete(x.make(strategy.FilesystemCopy))
	x.sh("printf sto >m/d/g; echo edited >m/f; echo mine >m/mine")
	x.open("store")
	x.prints("ls m", "f mine")
}

func TestFilePutInTheDirectoryDuringTheImportStays(t *testing.T) {
	x := newEstate(t)
	r, err := x.identify(t.Context(), x.request(strategy.FilesystemCopy))
	disktest.Must(t, err)
	_, err = x.establish(t.Context(), r, func(string) (origin, error) {
		x.sh("cp p/f m; echo mine >m/mine")
		tree, err := x.dirs.Import(t.Context(), x.source, record.Filter{})
		return origin{first: snapshot.Checkpoint{Tree: tree, Base: tree}}, err
	})
	if err == nil {
		t.Fatal("the sandbox was made")
	}
	x.prints("ls m", "f mine")
}

func TestFilePutInTheDirectoryWhileItIsFilledStays(t *testing.T) {
	x := newEstate(t)
	// This strategy speaks once it has written the files, unless it has reflinks.
	ctx := notify.To(t.Context(), notify.Listener{Note: func(string) { x.sh("echo mine >m/d/mine") }})
	_, err := x.Create(ctx, x.request(strategy.CopyOnWrite))
	if _, missing := os.Stat(x.dir + "/d/mine"); err == nil && missing != nil {
		t.Skip("this filesystem has reflinks")
	}
	if !errors.Is(err, api.ErrExists) {
		t.Fatalf("making the sandbox gave %v", err)
	}
	x.prints("find m -type f", "m/d/mine")
}

func TestSandboxWithoutIdentityWorksAndLosesOnlyWhatIsStored(t *testing.T) {
	x := newEstate(t)
	x.make(strategy.FilesystemCopy)
	x.dropIdentities()
	x.open("store")
	x.sh("echo new >m/f")
	_, err := x.Restore(t.Context(), api.RestoreRequest{Target: theSandbox, Rev: "0"})
	disktest.Must(t, err)
	x.prints("cat m/f", "old")

	x.sh("printf sto >m/d/g; echo mine >m/mine")
	if _, err := x.Remove(t.Context(), api.RemoveRequest{Target: theSandbox}); !errors.Is(err, api.ErrNeedsForce) {
		t.Fatalf("removing it gave %v", err)
	}
	if notes := x.forceRemove(); !strings.Contains(notes, "\n  d\n  mine") {
		t.Errorf("the notes are %q", notes)
	}
	x.prints("find m -type f | sort", "m/d/g m/mine")
}

func TestCopyOfAStoreWithoutIdentityLeavesTheDefaultPlaceAlone(t *testing.T) {
	x := newEstate(t)
	x.dir = ""
	x.make(strategy.CopyOnWrite)
	x.dropIdentities()
	x.sh("cp -a store copy")
	x.open("copy")
	x.forceRemove()
	x.prints("ls store/mnt/s; ls copy/mnt", "d f")
}

func TestWorktreeWithoutIdentityKeepsABranchWithCommits(t *testing.T) {
	testenv.Program(t, "git", "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	x := newEstate(t)
	const commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m m"
	x.sh("cd p; git init -q; git add .; " + commit)
	x.make(strategy.GitWorktree)
	x.sh("cd m; " + commit)
	x.dropIdentities()
	x.open("store")
	x.forceRemove()
	x.prints("test ! -e m; cd p; git worktree list | wc -l; git branch --list 'snapfs/*'", "1 snapfs/s")
}

// interrupt leaves the record as a crash does before the file f is deleted from dir.
func (x *estate) interrupt(s *sandbox, dir string) {
	from, err := x.dirs.Import(x.t.Context(), dir, record.Filter{})
	disktest.Must(x.t, err)
	to, err := x.trees.Edit(from, map[string]snapshot.Entry{"f": {}})
	disktest.Must(x.t, err)
	disktest.Must(x.t, s.rec.Update(func(st *record.State) {
		st.Landing = &record.Landing{ID: "INTERRUPTED", Dir: api.Text(dir), From: from, To: to, Head: st.HeadID}
	}))
}

func TestCopiedStoreDoesNotResumeALanding(t *testing.T) {
	x := newEstate(t)
	x.interrupt(x.make(strategy.FilesystemCopy), x.source)
	x.sh("cp -a store copy")
	x.open("copy")
	x.prints("ls p", "d f")
	x.open("store")
	x.prints("ls p", "d")
}

func TestLandingIsNotResumedInAnotherDirectory(t *testing.T) {
	x := newEstate(t)
	x.interrupt(x.make(strategy.FilesystemCopy), x.dir)
	x.sh("mv m away; mkdir m; mv away/* m")
	x.open("store")
	x.prints("ls m", "d f")
}

// countsCleanups is a custom strategy that does nothing.
type countsCleanups struct {
	strategy.Strategy
	cleanups int
}

func (*countsCleanups) Create(context.Context, string, string) (strategy.SandboxRef, error) {
	return strategy.SandboxRef{ID: "1"}, nil
}

func (*countsCleanups) Diff(context.Context, strategy.SandboxRef) (strategy.DiffView, error) {
	return strategy.DiffView{}, nil
}

func (*countsCleanups) Checkpoint(context.Context, strategy.SandboxRef) (string, error) {
	return "1", nil
}

func (c *countsCleanups) Cleanup(context.Context, strategy.SandboxRef) error {
	c.cleanups++
	return nil
}

func TestCopiedStoreDoesNotCallAStrategy(t *testing.T) {
	x, impl := newEstate(t), &countsCleanups{}
	name := "counts" + rand.Text() // The registry is the process's.
	disktest.Must(t, strategy.Register(name, impl))
	x.dir = ""
	x.make(name)
	x.sh("cp -a store copy")
	x.open("copy")
	if _, err := x.Remove(t.Context(), api.RemoveRequest{Target: theSandbox}); !errors.Is(err, api.ErrUnavailable) {
		t.Fatalf("removing it gave %v", err)
	}
	x.forceRemove()
	x.open("store")
	x.forceRemove()
	if impl.cleanups != 1 {
		t.Fatalf("the strategy cleaned up %d times", impl.cleanups)
	}
}

func TestCopiedStoreHoldsNoContainers(t *testing.T) {
	x := newEstate(t)
	created := x.make(strategy.FilesystemCopy).rec.State().Created
	// Without an ID or a project, an entry never leads to a container engine.
	disktest.Write(t, x.root, fmt.Sprintf(`store/containers/s.%d.json={"k": {}}`, created.UnixNano()))
	x.sh("cp -a store copy; mv store renamed")
	for store, want := range map[string]string{"copy": "0", "renamed": "1"} {
		for range 2 {
			x.open(store)
			x.prints("ls "+store+"/containers | wc -l", want)
		}
	}
}

// stuck is a driver whose mount cannot be ended.
type stuck struct{ removed *bool }

func (stuck) Available() error                                               { return nil }
func (stuck) Create(context.Context, strategy.DirSpec, snapshot.Entry) error { return nil }
func (stuck) Mount(context.Context, strategy.DirSpec) error                  { return nil }
func (stuck) Unmount(context.Context, strategy.DirSpec) error                { return errors.New("stuck") }
func (stuck) Mounted(strategy.DirSpec) bool                                  { return true }
func (stuck) Stamp(strategy.DirSpec) string                                  { return "" }

func (d stuck) Remove(context.Context, strategy.DirSpec) error {
	*d.removed = true
	return nil
}

func TestNothingIsDestroyedAfterAFailedDetach(t *testing.T) {
	x, driver, name := newEstate(t), stuck{new(bool)}, "stuck"+rand.Text()
	disktest.Must(t, strategy.RegisterDriver(name, driver))
	s := x.make(name)
	x.markIncomplete(s)
	s.revive(t.Context())
	if _, err := x.Remove(t.Context(), api.RemoveRequest{Target: theSandbox, Force: true}); err == nil || *driver.removed {
		t.Fatalf("removing it gave %v; the driver was told to: %t", err, *driver.removed)
	}
	x.sandboxes.remove(s) // Closing would fail to unmount it too.
}
