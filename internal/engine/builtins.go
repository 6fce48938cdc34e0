package engine

import (
	"path/filepath"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/run/plugin"
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/strategy"
	"github.com/snapfs-go/snapfs/strategy/copyonwrite"
	"github.com/snapfs-go/snapfs/strategy/database"
	"github.com/snapfs-go/snapfs/strategy/fullcopy"
	"github.com/snapfs-go/snapfs/strategy/gitworktree"
	"github.com/snapfs-go/snapfs/strategy/none"
	"github.com/snapfs-go/snapfs/strategy/overlay"
)

func newCatalog(store string) *catalog {
	directory := func(name, description string, driver workdir.Driver) builtIn {
		return builtIn{name: name, description: description, available: driver.Available, driver: driver}
	}
	// No sandbox's name begins with a dot.
	return &catalog{dir: filepath.Join(store, privateDir, ".plugins"), plugins: map[pluginKey]*plugin.Plugin{}, builtIns: []builtIn{
		{name: strategy.Snapshot, description: "a FUSE view; checkpoints cost what changed", available: fusefs.Available},
		directory(strategy.CopyOnWrite, "a plain directory of reflinks, or of copies; needs no FUSE and no privilege", copyonwrite.New()),
		directory(strategy.FilesystemCopy, "a full, independent copy", fullcopy.New()),
		directory(strategy.Overlay, "overlayfs, or fuse-overlayfs for an ordinary user", overlay.New()),
		directory(strategy.GitWorktree, "a git worktree on a branch of its own", gitworktree.New()),
		directory(strategy.None, "no isolation: writes reach the source at once", none.New()),
		{
			name: strategy.TransactionRollback, description: "a transaction on SQLite or PostgreSQL",
			available: func() error { return nil }, impl: database.New(),
		},
	}}
}
