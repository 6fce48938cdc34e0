package snapfs

import (
	"context"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// CollectOptions adjust a collection.
type CollectOptions struct {
	// OlderThan, unless nil, also gives up the file contents of the untagged
	// checkpoints that are older than that.
	OlderThan *time.Duration
	// Upgrade first moves the store to the newest format, which older releases
	// of snapfs, and runners built with them, then refuse.
	Upgrade bool
}

// Collected is what a collection did.
type Collected struct {
	FreedBytes, StoreBytes int64
	// Pruned counts the checkpoints that gave up their contents.
	Pruned int
	// Format is the number of the store's format.
	Format int
}

// Collect frees what no sandbox needs and compresses the rest, as "snapfs gc"
// does. The sandboxes stay in use meanwhile.
func (s *Store) Collect(ctx context.Context, opts CollectOptions) (Collected, error) {
	req := api.CollectRequest{Upgrade: opts.Upgrade}
	if opts.OlderThan != nil {
		req.OlderThanMS = new(opts.OlderThan.Milliseconds())
	}
	done, err := s.engine.Collect(ctx, req)
	return Collected{FreedBytes: done.FreedBytes, StoreBytes: done.StoreBytes, Pruned: done.Pruned, Format: done.Format}, err
}
