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

// registry holds the custom strategies. A name is in at most one of its maps.
var registry = struct {
	sync.Mutex
	strategies map[string]Strategy
	drivers    map[string]Driver
}{strategies: map[string]Strategy{}, drivers: map[string]Driver{}}

// Register offers a custom strategy, under a name, to every store that this
// process opens. The name must be new, and not that of a built-in.
func Register(name string, s Strategy) error { return register(registry.strategies, name, s) }

// RegisterDriver is [Register] for a strategy that only makes directories.
func RegisterDriver(name string, d Driver) error { return register(registry.drivers, name, d) }

func register[T any](into map[string]T, name string, value T) error {
	if err := names.Check("strategy", name); err != nil {
		return err
	}
	if any(value) == nil {
		return api.Errorf(api.ErrInvalid, "cannot register the strategy %s: it is nil", name)
	}
	registry.Lock()
	defer registry.Unlock()
	if registry.strategies[name] != nil || registry.drivers[name] != nil || slices.Contains(BuiltIn(), name) {
		return api.Errorf(api.ErrExists, "a strategy named %s exists\nChoose another name.", name)
	}
	into[name] = value
	return nil
}

// Registered returns the strategies that were given to [Register], by name.
func Registered() map[string]Strategy {
	registry.Lock()
	defer registry.Unlock()
	return maps.Clone(registry.strategies)
}

// RegisteredDrivers returns the drivers that were given to [RegisterDriver], by name.
func RegisteredDrivers() map[string]Driver {
	registry.Lock()
	defer registry.Unlock()
	return maps.Clone(registry.drivers)
}
