package engine

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func failureOf[T any](_ T, err error) error { return err }

// The command line never sends these, but another client of the API may.
func TestContradictoryRequestsAreRefused(t *testing.T) {
	e, ctx, source := engineForHoldups(t), t.Context(), t.TempDir()
	disktest.Write(t, source, "f=old")
	caller := api.Caller{Config: api.Text(filepath.Join(t.TempDir(), "none.toml"))}
	made, err := e.Create(ctx, api.CreateRequest{Caller: caller, Source: api.Text(source), Strategy: "filesystem_copy"})
	disktest.Must(t, err)
	box := api.Target{Sandbox: made.Name}
	disktest.Write(t, string(made.Path), "f=new")
	trial := func(hold bool, of api.Trial) error {
		return failureOf(e.BeginStep(ctx, api.BeginStepRequest{Target: box, Caller: caller, NoStep: true, Hold: hold, Trial: &of}))
	}
	for _, c := range []struct {
		err, kind error
		words     string
	}{
		{failureOf(e.Commit(ctx, api.CommitRequest{Target: box, Preview: true})), api.ErrInvalid, "of a dry run"},
		{failureOf(e.Commit(ctx, api.CommitRequest{Target: box, Trial: "1", Force: true})), api.ErrInvalid, "takes no paths"},
		{failureOf(e.Commit(ctx, api.CommitRequest{Target: box, Trial: "1"})), api.ErrNotFound, "not open"},
		{trial(false, api.Trial{At: "0"}), api.ErrInvalid, `needs "hold"`},
		{trial(true, api.Trial{At: "0", Commit: &api.CommitRequest{}}), api.ErrInvalid, "either a revision"},
		{failureOf(e.Diff(ctx, api.DiffRequest{Target: box, Listing: api.Listing{Context: new(-1)}})), api.ErrInvalid, "negative"},
		{failureOf(e.Diff(ctx, api.DiffRequest{Target: box, Plan: "p", From: "0"})), api.ErrInvalid, "both of its sides"},
		{failureOf(e.Events(ctx, api.EventsRequest{WaitMS: -1})), api.ErrInvalid, "negative"},
		{failureOf(e.Take(ctx, api.TakeRequest{Target: box})), api.ErrInvalid, "has no name"},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.words) {
			t.Errorf("got %v; want %v, with %q", c.err, c.kind, c.words)
		}
	}
	if log, err := e.Log(ctx, api.LogRequest{Target: box}); len(log) != 1 || err != nil {
		t.Errorf("the history is %+v, %v", log, err)
	}
}
