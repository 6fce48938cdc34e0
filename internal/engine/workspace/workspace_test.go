package workspace_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/engine/enginetest"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
	"github.com/snapfs-go/snapfs/strategy/overlay"
)

// sandbox is a workspace with the little of an engine that it needs.
type sandbox struct {
	*workspace.Workspace
	t   *testing.T
	rec *record.Handle
	env workspace.Env
	// op is the sandbox's lock. Background work holds life for reading.
	op     sync.Mutex
	life   sync.RWMutex
	closed bool
	// refusal, if set, is what the quota answers.
	refusal atomic.Pointer[error]
}

// newSandbox returns a sandbox that is yet to be created. Unless the strategy
// manages itself, its source holds the file f.
func newSandbox(t *testing.T, setup record.Setup) *sandbox {
	t.Helper()
	catalog := workspace.NewCatalog(t.TempDir())
	r, source := record.Record{Setup: setup, Mounted: true}, ""
	if catalog.Can(setup).Placed {
		source = disktest.TempDir(t)
		disktest.Write(t, source, "f=old")
		place, err := realdir.TakeEmpty(record.Place{Path: api.Text(filepath.Join(disktest.TempDir(t), "box"))})
		disktest.Must(t, err)
		r.Source, r.Place = api.Text(source), place
	}
	s := &sandbox{t: t, rec: enginetest.Record(t, r, source)}
	s.env = workspace.Env{
		Catalog: catalog, Budget: fusefs.NewBudget(1 << 20), Log: slog.New(slog.DiscardHandler),
		Dirs: realdir.New(s.rec.Dir, s.rec.Store, s.rec.Trees, realdir.Host{
			Records:  func() []*record.Handle { return []*record.Handle{s.rec} },
			Places:   func() []string { return nil },
			Whole:    func(context.Context, snapshot.Entry) error { return nil },
			Imported: func(int64) error { return nil },
		}),
		Explain:   func(verb string, err error) error { return fmt.Errorf("cannot %s: %w", verb, err) },
		HostPath:  func(path string) (string, error) { return path, nil },
		ClaimPath: func(string) (func(), error) { return func() {}, nil },
		Enter:     s.enter,
		Lock: func() (context.Context, func(), error) {
			s.op.Lock()
			return context.Background(), s.op.Unlock, nil
		},
		BeforeUnmount: func(context.Context) {},
		Fits:          func(int64) bool { return s.refusal.Load() == nil },
		Admit:         func(int64) error { return *s.refusal.Load() },
	}
	s.Workspace = workspace.New(s.rec, s.env)
	t.Cleanup(func() {
		s.life.Lock()
		s.closed = true
		s.life.Unlock()
		disktest.Must(t, errors.Join(s.Detach(context.Background(), false), catalog.Close()))
		s.Close()
	})
	return s
}

func (s *sandbox) enter() (func(), error) {
	s.life.RLock()
	if s.closed {
		s.life.RUnlock()
		return nil, api.ErrClosed
	}
	return s.life.RUnlock, nil
}

func create(t *testing.T, name string) *sandbox {
	t.Helper()
	switch name {
	case strategy.Snapshot:
		testenv.FUSE(t)
	case strategy.Overlay:
		testenv.Need(t, overlay.New().Available() == nil, "install fuse-overlayfs")
	}
	s := newSandbox(t, record.Setup{Strategy: name})
	disktest.Must(t, s.Create(t.Context(), "", false))
	return s
}

// uniqueName is for registrations, which last as long as the process.
func uniqueName() string { return "s" + strings.ToLower(rand.Text()) }

// try runs a script in the workspace. It is another process, since this one serves the mounts.
func (s *sandbox) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 30*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "sh", "-ec", `cd "$0"; `+script, s.rec.Path()).CombinedOutput()
	return strings.Join(strings.Fields(string(out)), " "), err
}

func (s *sandbox) prints(script, want string) {
	s.t.Helper()
	if got, err := s.try(script); err != nil || got != want {
		s.t.Fatalf("%s gave %q, %v; want %q", script, got, err, want)
	}
}

func (s *sandbox) ok(_ any, err error) {
	s.t.Helper()
	disktest.Must(s.t, err)
}

func (s *sandbox) has(tree snapshot.Entry, path string) bool {
	s.t.Helper()
	e, err := s.rec.Trees.Find(tree, path)
	disktest.Must(s.t, err)
	return e.Exists()
}

func (s *sandbox) checkpoint() *snapshot.Checkpoint {
	s.t.Helper()
	c, err := s.Checkpoint(s.t.Context(), snapshot.KindManual, func(*snapshot.Checkpoint) {})
	disktest.Must(s.t, err)
	return c
}

// restoring plans to go back to tree, as the engine does.
func (s *sandbox) restoring(tree snapshot.Entry) workspace.Plan {
	return func(present snapshot.Entry) (t record.Transition, err error) {
		if t.Before, err = s.WithUnsavedFor(s.t.Context(), s.rec.Head(), present, snapshot.KindRestore); err != nil {
			return t, err
		}
		t.Tree = tree
		t.After, err = s.rec.Trees.Append(t.Before, record.Next(t.Before, snapshot.KindRestore, tree))
		return t, err
	}
}

func (s *sandbox) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func eachBackend(t *testing.T, test func(*testing.T, *sandbox)) {
	for _, name := range []string{strategy.Snapshot, strategy.FilesystemCopy, strategy.Overlay} {
		t.Run(name, func(t *testing.T) { test(t, create(t, name)) })
	}
	t.Run("registered", func(t *testing.T) { test(t, create(t, register(t, replacingDriver{}))) })
}

func TestReplaceKeepsUnsavedWorkInTheHistory(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *sandbox) {
		first := s.rec.Head()
		disktest.Must(t, s.SaveUnsaved(t.Context(), "nothing"))
		s.prints("echo new >f; echo new >g", "")
		if paths, err := s.Uncommitted(t.Context()); err != nil || fmt.Sprint(paths) != "[f g]" {
			t.Fatalf("uncommitted are %v, %v", paths, err)
		}
		disktest.Must(t, s.Replace(t.Context(), s.restoring(first.Tree)))
		s.prints("ls; cat f", "f old")
		saved, err := s.rec.Parent(s.rec.Head())
		if err != nil || saved.Number != 1 || saved.Message != "unsaved work before restore" || !s.has(saved.Tree, "g") {
			t.Fatalf("the checkpoint before the restore is %+v, %v", saved, err)
		}
	})
}

func TestFailedPlanChangesNothing(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *sandbox) {
		s.prints("echo new >f", "")
		err := s.Replace(t.Context(), func(snapshot.Entry) (record.Transition, error) {
			return record.Transition{}, os.ErrInvalid
		})
		if !errors.Is(err, os.ErrInvalid) || s.rec.Head().Number != 0 {
			t.Fatalf("it gave %v, and the head is %d", err, s.rec.Head().Number)
		}
		s.prints("cat f", "new")
	})
}

func TestUnmountedWorkspaceIsReadReplacedAndMountedAgain(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *sandbox) {
		ctx, first := t.Context(), s.rec.Head()
		s.op.Lock()
		defer s.op.Unlock()
		s.prints("echo new >g", "")
		disktest.Must(t, s.Unmount(ctx))
		if !s.has(s.rec.State().Work, "g") || !s.has(s.checkpoint().Tree, "g") {
			t.Fatal("the unmounted sandbox lacks its new file")
		}
		disktest.Must(t, s.Replace(ctx, s.restoring(first.Tree)))
		if s.Attached() || s.rec.State().Mounted {
			t.Fatal("it counts as mounted")
		}
		oldPath, path := s.rec.Path(), s.rec.Path()
		if s.IsMount() {
			path += "-moved"
		}
		disktest.Must(t, s.Mount(ctx, path))
		s.prints("ls", "f")
		if _, err := os.Stat(oldPath); s.rec.Path() != path || s.IsMount() && err == nil {
			t.Fatalf("it stands at %s, and its old place gives %v", s.rec.Path(), err)
		}
	})
}

func TestIncompleteSandboxIsNotRead(t *testing.T) {
	s := create(t, strategy.FilesystemCopy)
	disktest.Must(t, s.rec.Update(func(st *record.State) { st.Incomplete = true }))
	s.prints("rm f", "")
	if tree, err := s.Save(t.Context()); err != nil || !s.has(tree, "f") {
		t.Fatalf("a missing file passed for a deletion: %v", err)
	}
}

func TestContainerAloneTakesNoFiles(t *testing.T) {
	s := newSandbox(t, record.Setup{Strategy: strategy.Snapshot, Source: "container:db"})
	disktest.Must(t, s.Replace(t.Context(), s.restoring(record.EmptyTree)))
	tree, err := s.rec.Trees.Edit(record.EmptyTree, map[string]snapshot.Entry{"d": record.EmptyTree})
	disktest.Must(t, err)
	if err := s.Replace(t.Context(), s.restoring(tree)); !errors.Is(err, api.ErrUnsupported) || s.rec.Head().Number != 1 {
		t.Fatalf("it gave %v, and the head is %d", err, s.rec.Head().Number)
	}
}
