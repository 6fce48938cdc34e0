package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// replacingDriver puts a copy of the source in place of the sandbox's directory,
// as a filesystem's snapshot would. Then it fails with createErr.
type replacingDriver struct{ createErr, unavailable error }

func (d replacingDriver) Available() error                             { return d.unavailable }
func (replacingDriver) Remove(context.Context, strategy.DirSpec) error { return nil }

func (d replacingDriver) Create(_ context.Context, spec strategy.DirSpec, _ snapshot.Entry) error {
	next := spec.Path + ".new"
	return errors.Join(os.CopyFS(next, os.DirFS(spec.Source)), os.Remove(spec.Path), os.Rename(next, spec.Path), d.createErr)
}

// intrudedDriver fills the directory while someone else writes to it.
type intrudedDriver struct{ replacingDriver }

func (intrudedDriver) Create(ctx context.Context, spec strategy.DirSpec, tree snapshot.Entry) error {
	return errors.Join(spec.Fill(ctx, spec.Path, tree, nil), os.WriteFile(filepath.Join(spec.Path, "theirs"), nil, 0o644))
}

func register(t *testing.T, driver strategy.Driver) string {
	t.Helper()
	name := uniqueName()
	disktest.Must(t, strategy.RegisterDriver(name, driver))
	return name
}

func TestForkByARegisteredDriverHoldsExactlyItsTree(t *testing.T) {
	s := newSandbox(t, record.Setup{Strategy: register(t, replacingDriver{})})
	disktest.Write(t, s.rec.Source(), "f=newer", "g=newer")
	disktest.Must(t, s.Create(t.Context(), "", true))
	s.prints("ls; cat f", "f old")
}

func TestDirectoryThatAFailedDriverReplacedIsRemoved(t *testing.T) {
	s := newSandbox(t, record.Setup{Strategy: register(t, replacingDriver{createErr: os.ErrInvalid})})
	if err := s.Create(t.Context(), "", false); !errors.Is(err, os.ErrInvalid) {
		t.Fatalf("it gave %v", err)
	}
	disktest.Must(t, s.Discard(t.Context(), true))
	s.Vacate(t.Context())
	if _, err := os.Lstat(s.rec.Path()); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("its directory gives %v", err)
	}
}

func TestFileThatAppearsDuringCreateStays(t *testing.T) {
	s := newSandbox(t, record.Setup{Strategy: register(t, intrudedDriver{})})
	if err := s.Create(t.Context(), "", false); !errors.Is(err, api.ErrExists) {
		t.Fatalf("it gave %v", err)
	}
	disktest.Must(t, s.Discard(t.Context(), false))
	s.prints("ls", "theirs")
}

func TestOnlyTheUserDiscardsWhatIsNotStored(t *testing.T) {
	for userAsked, left := range map[bool]string{false: "unstored", true: ""} {
		s := create(t, strategy.FilesystemCopy)
		s.prints("echo new >unstored", "")
		disktest.Must(t, s.Discard(t.Context(), userAsked))
		s.prints("ls", left)
	}
}

func TestAnotherDirectoryAtThePathIsNeitherReadNorDeleted(t *testing.T) {
	s := create(t, strategy.FilesystemCopy)
	disktest.Must(t, os.Rename(s.rec.Path(), s.rec.Path()+".away"))
	disktest.Write(t, s.rec.Path(), "f=theirs")
	if _, err := s.Save(t.Context()); !errors.Is(err, api.ErrLost) {
		t.Fatalf("saving gave %v", err)
	}
	disktest.Must(t, s.Discard(t.Context(), true))
	s.prints("cat f; rm f", "theirs")

	// Once it is empty, a restore fills it.
	disktest.Must(t, s.Replace(t.Context(), s.restoring(s.rec.Head().Tree)))
	s.prints("cat f", "old")
}

func TestUnmountedLayersAreReadAgainWithoutAStamp(t *testing.T) {
	s := create(t, strategy.Overlay)
	s.prints("echo new >g", "")
	disktest.Must(t, s.Detach(t.Context(), false))
	if tree, err := s.Save(t.Context()); err != nil || !s.has(tree, "g") || s.Attached() {
		t.Fatalf("the unsaved file was not found out of sight: %v", err)
	}
}

func TestSandboxOfAMissingDriverLosesNothing(t *testing.T) {
	s, ctx := create(t, register(t, replacingDriver{})), t.Context()
	s.prints("rm f; echo new >g", "")
	disktest.Must(t, s.rec.Update(func(st *record.State) { st.Strategy = "unregistered" }))
	w, before := workspace.New(s.rec, s.env), s.rec.State()
	w.Recover(ctx)
	_, saveErr := w.Present(ctx)
	_, listErr := w.Uncommitted(ctx)
	for i, err := range []error{
		saveErr, listErr, w.Mount(ctx, s.rec.Path()), w.Unmount(ctx),
		w.Replace(ctx, s.restoring(record.EmptyTree)), w.Discard(ctx, true),
	} {
		if !errors.Is(err, api.ErrUnavailable) || !strings.Contains(err.Error(), "does not own the store now") {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	w.Vacate(ctx)
	if s.rec.State() != before {
		t.Error("the record was changed")
	}
	s.prints("cat g", "new")
}

func TestCatalogTreatsARegisteredDriverAsABuiltInOne(t *testing.T) {
	c, ctx := workspace.NewCatalog(t.TempDir()), t.Context()
	good, broken := register(t, replacingDriver{}), register(t, replacingDriver{unavailable: os.ErrPermission})
	if got, want := c.Can(record.Setup{Strategy: good}), c.Can(record.Setup{Strategy: strategy.FilesystemCopy}); got != want {
		t.Errorf("it can %+v, want %+v", got, want)
	}
	listed := map[string]api.Strategy{}
	for _, s := range c.List(ctx, settings.User{}) {
		listed[s.Name] = s
	}
	if s := listed[good]; !s.Available || s.BuiltIn || !slices.Contains(s.Commands, "undo") || listed[broken].Problem == "" {
		t.Errorf("they are listed as %+v and %+v", s, listed[broken])
	}
	for name, want := range map[string]error{good: nil, broken: api.ErrUnavailable, "unknown": api.ErrNotFound} {
		err := c.Pick(ctx, &record.Setup{Strategy: name}, settings.User{})
		if !errors.Is(err, want) || err != nil && !strings.Contains(err.Error(), good) {
			t.Errorf("picking %s gave %v", name, err)
		}
	}
}
