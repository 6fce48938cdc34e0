package steps

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func (f *fixture) locate(ctx context.Context, _ api.HookRequest, act Action) (api.Sandbox, error) {
	f.op.Lock()
	defer f.op.Unlock()
	return api.Sandbox{Name: f.rec.Name}, act(ctx, f.sandbox(), "")
}

// send reports an event. Unless req has an id for the call, its tool serves as that.
func (f *fixture) send(event api.HookEvent, req api.HookRequest) {
	f.t.Helper()
	req.Event = event
	if req.Call == "" {
		req.Call = req.Tool
	}
	_, err := f.Hook(f.t.Context(), req, f.locate)
	disktest.Must(f.t, err)
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestHookEvents(t *testing.T) {
	type event struct {
		kind api.HookEvent
		req  api.HookRequest
	}
	edit, past := api.HookRequest{Tool: "edit"}, time.Now().Add(-time.Second)
	begin, end := event{api.HookBegin, edit}, event{api.HookEnd, api.HookRequest{Tool: "edit", ExitCode: 1}}
	// The file "a" is written before the last event.
	for name, tc := range map[string]struct {
		events []event
		want   []string
		open   int
	}{
		"a call":       {[]event{begin, end}, []string{"edit 1 a"}, 0},
		"begun twice":  {[]event{begin, begin, end}, []string{"edit 1 a"}, 0},
		"denied":       {[]event{begin, {api.HookDenied, edit}}, nil, 0},
		"an end alone": {[]event{end}, []string{"edit -1 incomplete a"}, 0},
		"a look":       {[]event{{api.HookLook, api.HookRequest{Tool: "read", ExitCode: 1}}}, []string{"read 1"}, 0},
		"prepare":      {[]event{{api.HookPrepare, edit}}, nil, 0},
		"a late begin": {
			[]event{{api.HookBegin, api.HookRequest{Tool: "edit", Deadline: past}}, end}, []string{"edit -1 incomplete a"}, 0,
		},
		"a late end": {
			[]event{begin, {api.HookEnd, api.HookRequest{Tool: "edit", Deadline: past}}}, []string{"edit -1 incomplete a"}, 0,
		},
		"a wrong guess": {[]event{
			{api.HookBegin, api.HookRequest{Tool: "other"}}, begin, {api.HookBegin, api.HookRequest{Tool: "edit", Call: "2"}},
			{api.HookEnd, api.HookRequest{Tool: "edit", Call: "rewritten", Guessed: true}},
		}, []string{"edit 0 overlaps a"}, 2},
		"a worker settles": {[]event{
			begin, {api.HookBegin, api.HookRequest{Tool: "sub", Worker: "w"}}, {api.HookSettle, api.HookRequest{Worker: "w"}},
		}, []string{"sub -1 incomplete overlaps a"}, 1},
		"a session quits": {[]event{
			begin, {api.HookBegin, api.HookRequest{Tool: "sub", Session: "s", Worker: "w"}},
			{api.HookQuit, api.HookRequest{Session: "s"}},
		}, []string{"sub -1 incomplete overlaps a"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for i, e := range tc.events {
				if i == len(tc.events)-1 {
					f.write("a")
				}
				f.send(e.kind, e.req)
			}
			f.wantHistory(tc.want...)
			if open := len(f.Open(f.rec)); open != tc.open {
				t.Errorf("%d steps are open, want %d", open, tc.open)
			}
		})
	}
}

func TestUnknownEventIsRefused(t *testing.T) {
	f := newFixture(t)
	if _, err := f.Hook(t.Context(), api.HookRequest{Event: "dance"}, f.locate); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestLookAtADelegatedSandboxGoesThroughItsStrategy(t *testing.T) {
	f := newFixture(t)
	f.delegated = true
	f.write("a")
	f.send(api.HookLook, api.HookRequest{Tool: "read"})
	f.wantHistory("read 0 a")
}

func TestCallExpires(t *testing.T) {
	f := newFixture(t)
	f.send(api.HookBegin, api.HookRequest{Tool: "edit", ExpiresMS: 1})
	await(t, "the call to expire", f.Idle)
	f.wantHistory("edit -1 incomplete")
}

func TestAbandonCallsLeavesRuns(t *testing.T) {
	f := newFixture(t)
	f.send(api.HookBegin, api.HookRequest{Tool: "edit"})
	id := f.run("make")
	disktest.Must(t, f.AbandonCalls(t.Context(), f.rec))
	f.finish(id, 0)
	f.wantHistory("edit -1 incomplete overlaps", "make 0 overlaps")
}

func TestEventsTakeEffectInOrderAfterTheAgentHasLeft(t *testing.T) {
	f := newFixture(t)
	// Only a store that has been served gets a log of hooks.
	disktest.Must(t, os.WriteFile(wire.Log(f.rec.Dir), nil, 0o600))
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	f.op.Lock()
	for _, event := range []api.HookEvent{api.HookBegin, api.HookEnd, "dance"} {
		req := api.HookRequest{Event: event, Session: "s", Tool: "edit"}
		if _, err := f.Hook(gone, req, f.locate); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", event, err)
		}
	}
	if f.Idle() {
		t.Error("the table is idle while events wait")
	}
	// Another session does not wait for this one.
	f.send(api.HookQuit, api.HookRequest{Session: "other"})
	f.op.Unlock()
	await(t, "the failure to be logged", func() bool {
		failures := hooklog.Recent(f.rec.Dir)
		return len(failures) == 1 && strings.Contains(failures[0].Message, "dance")
	})
	f.wantHistory("edit 0")
}
