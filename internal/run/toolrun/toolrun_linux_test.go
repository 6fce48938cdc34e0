package toolrun

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestRunAgainstALinkedEngine(t *testing.T) {
	testenv.FUSE(t)
	source := t.TempDir()
	e, err := engine.Open(filepath.Join(t.TempDir(), "store"), engine.Options{Linked: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	if _, err := e.Create(t.Context(), api.CreateRequest{Source: api.Text(source), Name: "box"}); err != nil {
		t.Fatal(err)
	}
	target := api.Target{Sandbox: "box"}
	var out bytes.Buffer
	shell := func(script string) Request {
		out.Reset()
		return Request{
			Step:  api.BeginStepRequest{Target: target, Command: []api.Text{"sh", "-c", api.Text(script)}},
			Store: e.Dir(), Env: []string{"PATH=" + os.Getenv("PATH"), "KEPT=kept"}, Stdout: &out, Stderr: &out,
		}
	}

	req := shell(`echo $PWD $SNAPFS_STORE $SNAPFS_SANDBOX $KEPT $NEW; touch a; exit 3`)
	req.Set = []string{"KEPT", "NEW=new", "SNAPFS_SANDBOX=other"}
	result, err := Run(t.Context(), e, req)
	if err != nil || result.Checkpoint.ExitCode != 3 || result.Checkpoint.Summary.Added != 1 {
		t.Fatalf("got %+v, %v: %s", result, err, &out)
	}
	if want := source + " " + e.Dir() + " box kept new\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}

	req = shell(`rm a; false`)
	req.RollbackOnFailure = true
	if result, err = Run(t.Context(), e, req); err != nil || result.Checkpoint.Summary.Deleted != 1 {
		t.Fatalf("got %+v, %v: %s", result, err, &out)
	}

	req = shell(`ls`)
	req.Step.NoStep = true
	if result, err = Run(t.Context(), e, req); err != nil || result.Checkpoint != nil || out.String() != "a\n" {
		t.Errorf("got %+v, %v: %s", result, err, &out)
	}

	req = shell(`true`)
	req.Confine, req.AllowWrite = true, []string{filepath.Join(source, "..", "missing")}
	if result, err = Run(t.Context(), e, req); err == nil || result.Checkpoint.ExitCode != ExitFailure {
		t.Errorf("a command that could not start gave %+v, %v", result, err)
	}

	if entries, err := os.ReadDir(source); err != nil || len(entries) != 0 {
		t.Errorf("the source holds %v, %v", entries, err)
	}
	if checked, err := e.Check(t.Context(), api.CheckRequest{ReadData: true}); err != nil || len(checked.Problems) > 0 {
		t.Errorf("got %+v, %v", checked, err)
	}
}

func TestSenselessRequestOpensNoStep(t *testing.T) {
	step := api.BeginStepRequest{Command: []api.Text{"true"}}
	unrecorded := step
	unrecorded.NoStep = true
	for _, req := range []Request{
		{},
		{Step: step, AllowWrite: []string{"/"}},
		{Step: step, Set: []string{"=value"}},
		{Step: unrecorded, RollbackOnFailure: true},
	} {
		if _, err := Run(t.Context(), nil, req); !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%+v: got %v", req, err)
		}
	}
}
