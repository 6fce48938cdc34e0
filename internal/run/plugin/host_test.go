package plugin

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/strategy"
)

func objects(t *testing.T) (*Plugin, strategy.SandboxRef) {
	p := open(t, settings.Custom{Module: testdata(t, "classes.py"), Class: "Objects"})
	ref, err := p.Create(t.Context(), "r", t.TempDir())
	disktest.Must(t, err)
	return p, ref
}

func TestHostConvertsValues(t *testing.T) {
	p, ref := objects(t)
	if ref.ID != "id" || ref.ResourceID != "r" || ref.Source != ref.Path {
		t.Errorf("created %+v", ref)
	}
	if got, err := p.Read(t.Context(), ref, "f"); string(got) != "kept {'base64': [1]} "+p.opts.Dir {
		t.Errorf("read %q, %v", got, err)
	}
	if got, err := p.Write(t.Context(), ref, "é\xff", []byte{0, 0xff}); got != (strategy.Change{Status: strategy.Added, Path: "é\xff"}) {
		t.Errorf("wrote %+v, %v", got, err)
	}
	want := []strategy.Change{{Status: strategy.Added, Path: "a"}, {Status: strategy.Added, Path: "b"}}
	if got, err := p.Diff(t.Context(), ref); !slices.Equal(got.Changes, want) {
		t.Errorf("the diff is %+v, %v", got, err)
	}
	if got, err := p.Commit(t.Context(), ref); err != nil || len(got.Changes) != 0 {
		t.Errorf("committed %+v, %v", got, err)
	}
	disktest.Must(t, p.Rollback(t.Context(), ref))
	_, err := p.Checkpoint(t.Context(), ref)
	wantError(t, err, api.ErrFailed, "not None")
}

func TestOptionalArgumentIsNotTheRunnerProtocol(t *testing.T) {
	p := open(t, settings.Custom{Module: testdata(t, "classes.py"), Class: "OptionalLabel"})
	if id, err := p.Checkpoint(t.Context(), strategy.SandboxRef{}); id != "its own" {
		t.Errorf("the checkpoint is %q, %v", id, err)
	}
}

func TestHostMapsExceptions(t *testing.T) {
	p, ref := objects(t)
	for code, kind := range map[string]error{
		"FileNotFoundError('why')": strategy.ErrNotFound, "FileExistsError('why')": strategy.ErrExists,
		"ValueError('why')": strategy.ErrInvalid, "NotImplementedError('why')": strategy.ErrUnsupported,
		"Conflict('why')": strategy.ErrConflict, "OSError(28, 'why')": api.ErrNoSpace, "SystemExit('why')": api.ErrFailed,
	} {
		wantError(t, p.RestoreCheckpoint(t.Context(), ref, code), kind, "why")
	}
	wantError(t, p.RestoreCheckpoint(t.Context(), ref, "KeyError('k')"), api.ErrFailed, "classes.py, line")
}

func TestHostUnwindsWhenStopped(t *testing.T) {
	p, ref := objects(t)
	disktest.Write(t, ref.Path, "pipe|")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = os.ReadFile(filepath.Join(ref.Path, "pipe"))
		cancel()
	}()
	wantError(t, p.Cleanup(ctx, ref), context.Canceled, "stopped")
	_, err := os.Stat(filepath.Join(ref.Path, "tidied"))
	disktest.Must(t, err)
}

func TestHostFindsModules(t *testing.T) {
	classes, dir := testdata(t, "classes.py"), t.TempDir()
	disktest.Write(t, dir, "pkg/__init__.py=from .inner import Objects", "pkg/inner.py->"+classes,
		"json.py=import json; json.dumps; from pkg import Objects", "with-dash.py->"+classes)
	for _, c := range []settings.Custom{
		{Module: "pkg.inner", Dir: dir}, {Module: dir + "/pkg"}, {Module: dir + "/json.py"}, {Module: dir + "/with-dash.py"},
	} {
		c.Class = "Objects"
		disktest.Must(t, open(t, c).Rollback(t.Context(), strategy.SandboxRef{}))
	}
}
