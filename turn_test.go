package snapfs_test

import (
	"errors"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestTurnsOfAnAgentWhoseHooksCallTheRunner(t *testing.T) {
	ctx, source, dir := t.Context(), t.TempDir(), t.TempDir()
	store := must(snapfs.Open(dir, snapfs.Options{}))
	defer store.Close()
	box := must(store.CreateSandbox(ctx, "res-1", source, "none", snapfs.CreateOptions{}))
	expect(t, errors.Is(failure(box.UndoTurn(ctx, snapfs.LastTurn)), snapfs.ErrNotFound), true)

	report := func(event api.HookEvent, details api.HookDetails) {
		req := api.HookRequest{Target: api.Target{Cwd: api.Text(source)}, Event: event, Tool: "edit", HookDetails: details}
		must(client.Do(ctx, client.Client{Store: dir, NoStart: true}, api.CallHook, req))
	}
	report(api.HookSettle, api.HookDetails{Agent: "claude", Prompted: true, Prompt: "add b"})
	report(api.HookBegin, api.HookDetails{})
	disktest.Write(t, source, "b=new")
	report(api.HookEnd, api.HookDetails{})

	expect(t, must(box.Turns(ctx)), []snapfs.Turn{{Number: 1, Agent: "claude", Prompt: "add b", First: 1, Last: 1}})
	expect(t, must(box.Log(ctx))[1].Step.Turn, 1)
	expect(t, must(box.Diff(ctx, snapfs.DiffOptions{Turn: "1"})).Changes[0].Path, "b")
	expect(t, must(box.UndoTurn(ctx, snapfs.LastTurn)).Changes[0].Path, "b")
	expect(t, len(must(box.Diff(ctx, snapfs.DiffOptions{})).Changes), 0)
}
