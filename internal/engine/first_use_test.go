package engine

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// firstCall makes the sandbox of a project, if that has none yet.
type firstCall func(ctx context.Context, e *Engine, project api.Target) error

func firstRun(ctx context.Context, e *Engine, project api.Target) error {
	_, err := e.BeginStep(ctx, api.BeginStepRequest{Target: project, Create: true, NoStep: true})
	return err
}

// firstHook goes past the queue of events, which would not pass ctx on.
func firstHook(ctx context.Context, e *Engine, project api.Target) error {
	_, err := e.agentSandbox(ctx, api.HookRequest{Target: project, Event: api.HookPrepare})
	return err
}

func firstMCPCall(ctx context.Context, e *Engine, project api.Target) error {
	_, err := e.Hook(ctx, api.HookRequest{Target: project, Event: api.HookPrepare})
	return err
}

func TestFirstImportHoldsUpOnlyItsProject(t *testing.T) {
	testenv.FUSE(t)
	for name, c := range map[string]struct{ slow, other firstCall }{
		"run":  {firstRun, firstRun},
		"hook": {firstHook, firstHook},
		"mcp":  {firstHook, firstMCPCall},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			disktest.Write(t, dir, "large/f=1", "small/f=1")
			large, small := api.Target{Cwd: api.Text(dir + "/large")}, api.Target{Cwd: api.Text(dir + "/small")}
			e, err := Open(dir+"/store", Options{})
			disktest.Must(t, err)
			defer func() { disktest.Must(t, e.Close()) }()

			// The import stands still as long as its report of progress does.
			importing, resume := make(chan struct{}), make(chan struct{})
			pause := sync.OnceFunc(func() {
				close(importing)
				<-resume
			})
			paused := notify.To(t.Context(), notify.Listener{Progress: func(notify.Progress) { pause() }})
			results := make(chan error, 2)
			go func() { results <- c.slow(paused, e, large) }()
			select {
			case <-importing:
			case err := <-results:
				t.Fatalf("the import reported no progress: %v", err)
			}
			go func() { results <- c.other(t.Context(), e, large) }()
			time.Sleep(50 * time.Millisecond) // Were it too short, the test would only prove less.

			limit := time.AfterFunc(10*time.Second, func() { close(resume) })
			disktest.Must(t, c.other(t.Context(), e, small))
			if !limit.Stop() {
				t.Fatal("the small project waited for the large one's import")
			}
			close(resume)
			disktest.Must(t, <-results)
			disktest.Must(t, <-results)
			if got := len(e.sandboxes.all()); got != 2 {
				t.Errorf("there are %d sandboxes, want one for each project", got)
			}
		})
	}
}
