package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Collect frees what no sandbox needs and compacts the rest, beside live sandboxes.
func (e *Engine) Collect(ctx context.Context, req api.CollectRequest) (out api.Collected, err error) {
	out.Pruned, err = call(ctx, e, "give up old checkpoints", func(ctx context.Context) (int, error) {
		if req.OlderThanMS != nil {
			return e.gc.Prune(ctx, *req.OlderThanMS)
		}
		return e.gc.Expire(ctx)
	})
	if err != nil {
		return out, err
	}
	if req.Upgrade {
		if out.Upgraded, err = unpinned(ctx, e, "upgrade the store", "", e.gc.Upgrade); err != nil {
			return out, err
		}
	}
	// With a pin, the collector would wait for its own call.
	out.FreedBytes, err = unpinned(ctx, e, "collect garbage", "", e.gc.Collect)
	out.StoreBytes, out.Format = e.store.Size(), e.store.Format()
	return out, err
}

// Check looks for damage: in the packs, and in all that sandboxes need.
func (e *Engine) Check(ctx context.Context, req api.CheckRequest) (api.Checked, error) {
	return call(ctx, e, "check the store", func(ctx context.Context) (api.Checked, error) { return e.gc.Check(ctx, req) })
}
