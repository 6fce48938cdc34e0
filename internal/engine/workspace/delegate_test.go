package workspace_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

func createDatabase(t *testing.T) (s *sandbox, file string) {
	t.Helper()
	dir := t.TempDir()
	disktest.Write(t, dir, "db=")
	s = newSandbox(t, record.Setup{Strategy: strategy.TransactionRollback})
	disktest.Must(t, s.Create(t.Context(), "sqlite:"+dir+"/db", false))
	s.ok(s.SQL(t.Context(), "CREATE TABLE t (n)", ""))
	return s, dir + "/db"
}

func TestDatabaseIsRestoredAndCommitted(t *testing.T) {
	s, _ := createDatabase(t)
	ctx, d, created := t.Context(), s.Delegate(), s.rec.Head()
	s.ok(s.SQL(ctx, "INSERT INTO t VALUES (1)", ""))
	if rows, err := s.SQL(ctx, "nonsense", ""); err == nil || rows.Step != 3 || s.rec.Head().Step.ExitCode != 1 {
		t.Fatalf("a bad statement gave %+v, %v", rows, err)
	}
	restored, err := d.Restore(ctx, created, func(*snapshot.Checkpoint) {})
	disktest.Must(t, err)
	changes, err := workspace.LedgerChanges(s.rec.Trees, restored.Before.Tree, restored.Tree, nil)
	var script strings.Builder
	disktest.Must(t, errors.Join(err, workspace.WriteLedgerChanges(&script, changes)))
	if script.String() != "-- taken back: INSERT INTO t VALUES (1)\n" {
		t.Fatalf("the restore changed %q", script.String())
	}
	for _, dryRun := range []bool{true, false} {
		done, changes, err := d.Commit(ctx, dryRun)
		if err != nil || len(changes) != 1 || (done.After == nil) != dryRun {
			t.Fatalf("with dryRun %t, the commit gave %+v, %v, %v", dryRun, done, changes, err)
		}
	}
	if changes, err := d.Changes(ctx, nil); err != nil || len(changes) > 0 {
		t.Fatalf("after the commit there are %v, %v", changes, err)
	}
}

func TestLostDatabaseBecomesTheProblem(t *testing.T) {
	s, file := createDatabase(t)
	disktest.Must(t, os.Remove(file))
	s.Recover(t.Context())
	if !errors.Is(s.Mount(t.Context(), ""), api.ErrLost) || s.Attached() || !strings.Contains(s.Problem(), "lost") {
		t.Fatalf("the problem is %q, and it is attached: %t", s.Problem(), s.Attached())
	}
}

// careless is a strategy that returns a password, and panics in all but three methods.
type careless struct{ strategy.Strategy }

func (careless) Create(_ context.Context, _, source string) (strategy.SandboxRef, error) {
	return strategy.SandboxRef{ID: "1", Source: source}, nil
}

func (careless) Diff(context.Context, strategy.SandboxRef) (strategy.DiffView, error) {
	return strategy.DiffView{}, nil
}

func (careless) Checkpoint(context.Context, strategy.SandboxRef) (string, error) { return "id", nil }

func TestCarelessStrategy(t *testing.T) {
	name, ctx := uniqueName(), t.Context()
	disktest.Must(t, strategy.Register(name, careless{}))
	s := newSandbox(t, record.Setup{Strategy: name})
	disktest.Must(t, s.Create(ctx, "kv://user:secret@host", false))
	if st := s.rec.State(); strings.Contains(string(st.Source)+st.Ref.Source, "secret") {
		t.Errorf("the record holds the password: %+v", st)
	}
	if _, err := s.Delegate().Read(ctx, "key"); err == nil || !strings.Contains(err.Error(), "panicked") {
		t.Errorf("a panic gave %v", err)
	}
	if c := s.checkpoint(); c.Handle != "id" {
		t.Errorf("the checkpoint has the handle %q", c.Handle)
	}

	// In a copy of the store, the strategy's resources are the original's.
	disktest.Must(t, s.rec.Update(func(st *record.State) { st.CopiedFrom = "/first" }))
	if _, err := s.Save(ctx); !errors.Is(err, api.ErrUnavailable) {
		t.Errorf("saving in a copy gave %v", err)
	}
	disktest.Must(t, s.Discard(ctx, true))
}
