package strategy

import (
	"maps"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// The built-in strategies.
const (
	// Snapshot, the default, is a FUSE view of the store.
	Snapshot = "snapshot"
	// CopyOnWrite is a plain directory of reflinks, or of copies where the
	// filesystem has none. It needs no FUSE and no privilege.
	CopyOnWrite = "copy_on_write"
	// FilesystemCopy is a full, independent copy.
	FilesystemCopy = "filesystem_copy"
	// Overlay is overlayfs, or fuse-overlayfs for an ordinary user.
	Overlay = "overlay"
	// GitWorktree is a git worktree on a branch of its own.
	GitWorktree = "git_worktree"
	// None is no isolation: writes reach the source at once.
	None = "none"
	// TransactionRollback is a transaction on SQLite or PostgreSQL.
	TransactionRollback = "transaction_rollback"
)

// BuiltIn lists the names of the built-in strategies.
func BuiltIn() []string {
	return []string{Snapshot, CopyOnWrite, FilesystemCopy, Overlay, GitWorktree, None, TransactionRollback}
}

var registry struct {
	sync.Mutex
	strategies map[string]Strategy
}

// Register offers a custom strategy, under a name, to every store that this
// process opens. The name must be new, and not that of a built-in.
func Register(name string, s Strategy) error {
	if err := names.Check("strategy", name); err != nil {
		return err
	}
	if s == nil {
		return api.Errorf(api.ErrInvalid, "cannot register the strategy %s: it is nil", name)
	}
	registry.Lock()
	defer registry.Unlock()
	if registry.strategies[name] != nil || slices.Contains(BuiltIn(), name) {
		return api.Errorf(api.ErrExists, "a strategy named %s exists\nChoose another name.", name)
	}
	if registry.strategies == nil {
		registry.strategies = map[string]Strategy{}
	}
	registry.strategies[name] = s
	return nil
}

// Registered returns the strategies that were registered, by name.
func Registered() map[string]Strategy {
	registry.Lock()
	defer registry.Unlock()
	return maps.Clone(registry.strategies)
}
