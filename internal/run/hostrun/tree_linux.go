package hostrun

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/run/hostrun/keeper"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

// Tree is the processes of a command that another process runs. It stays safe
// to use after their ids have been reused. The zero Tree has already ended.
type Tree struct{ root procs.Status }

// FindTree takes the id that Spec.Started was given, and should be called
// before Started returns. It refuses any other process.
func FindTree(pid int) (Tree, error) {
	root, err := procs.Stat(pid)
	if err != nil {
		return Tree{}, fmt.Errorf("find the command's processes: %w", err)
	}
	if !keeper.Is(pid) {
		return Tree{}, fmt.Errorf("process %d (%s) does not run a command for snapfs", pid, root.Name)
	}
	return Tree{root}, nil
}

// EndTree ends the command's processes, as a time-out does, and returns when
// they have gone. If the command is over already, what it left behind stays.
func EndTree(ctx context.Context, t Tree) error {
	for t.root.Running() {
		// Repeated, because a keeper that is still starting does not listen yet.
		_ = syscall.Kill(t.root.PID, keeper.EndSignal)
		_ = syscall.Kill(t.root.PID, syscall.SIGCONT)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}
