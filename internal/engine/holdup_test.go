package engine

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
)

// finishesMeanwhile fails unless fn returns while the test holds something else up.
func finishesMeanwhile(t *testing.T, what string, fn func() error) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- fn() }()
	select {
	case err := <-done:
		if err != nil {
			t.Errorf("%s: %v", what, err)
		}
	case <-time.After(15 * time.Second):
		t.Errorf("%s is held up", what)
	}
}

func engineForHoldups(t *testing.T) *Engine {
	e, err := Open(t.TempDir(), Options{})
	disktest.Must(t, err)
	t.Cleanup(func() { disktest.Must(t, e.Close()) })
	return e
}

// mountedForHoldups returns a sandbox that holds the file "cold", which nobody
// has read, and a way to run scripts in it.
func mountedForHoldups(t *testing.T, maxSize int64) (s *sandbox, script func(string) func() error) {
	testenv.FUSE(t)
	source := t.TempDir()
	disktest.Must(t, os.WriteFile(source+"/cold", []byte("cold"), 0o644))
	disktest.Must(t, os.WriteFile(source+"/other", nil, 0o644))
	e := engineForHoldups(t)
	_, err := e.Create(t.Context(), api.CreateRequest{
		Caller: api.Caller{Config: api.Text(filepath.Join(t.TempDir(), "none.toml"))},
		Source: api.Text(source), Strategy: "snapshot", MaxSize: maxSize,
	})
	disktest.Must(t, err)
	s = e.sandboxes.all()[0]
	return s, func(text string) func() error {
		return exec.Command("/bin/sh", "-ec", `cd "$0"; `+text, s.rec.Path()).Run
	}
}

func TestSlowUpdateHoldsUpNoReader(t *testing.T) {
	s, script := mountedForHoldups(t, 0)
	plans := 0
	done, err := s.rewrite(t.Context(), snapshot.KindUpdate, func(*snapshot.Checkpoint) error {
		if plans++; plans == 1 {
			// While a file is made, the kernel lets nobody look up a name beside it.
			finishesMeanwhile(t, "a change and a read", script("chmod 600 other; echo new >new; cat cold"))
		}
		return nil
	})
	disktest.Must(t, err)
	if made, err := s.rec.Trees.Find(done.Tree, "new"); err != nil || made.Size != 4 {
		t.Errorf("the update did not keep what was written meanwhile: %+v, %v", made, err)
	}
}

func TestUpdateEndsBesideAConstantWriter(t *testing.T) {
	s, script := mountedForHoldups(t, 0)
	var writers sync.WaitGroup
	plans := 0
	_, err := s.rewrite(t.Context(), snapshot.KindUpdate, func(*snapshot.Checkpoint) error {
		write := script("printf x >>other")
		if plans++; plans <= 2 {
			finishesMeanwhile(t, "a write", write)
		} else {
			writers.Go(func() { _ = write() }) // the size of the file tells
		}
		return nil
	})
	disktest.Must(t, err)
	writers.Wait()
	finishesMeanwhile(t, "finding all three writes", script(`test "$(cat other)" = xxx`))
}

func TestWriterAtItsAllowanceHoldsUpNoReader(t *testing.T) {
	s, script := mountedForHoldups(t, 1000)
	locked := s.rec.Lock() // Counting waits for this, as if it took long.
	refused := make(chan error)
	go func() { refused <- script("head -c 4096 /dev/zero >>other")() }()
	finishesMeanwhile(t, "the start of the count", func() error { return awaitCall(t.Context(), "(*Quota).recount") })
	finishesMeanwhile(t, "a read", script("cat cold"))
	locked.Unlock()
	if <-refused == nil {
		t.Error("the write was not refused")
	}
}

// awaitCall returns once some goroutine is in the function of that name.
func awaitCall(ctx context.Context, name string) error {
	stacks := make([]byte, 1<<20)
	for ctx.Err() == nil && !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte(name)) {
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}
