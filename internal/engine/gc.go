package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Collect frees what no sandbox needs, beside live ones.
func (e *Engine) Collect(ctx context.Context, req api.CollectRequest) (out api.Collected, err error) {
	if req.OlderThanMS != nil {
		out.Pruned, err = call(ctx, e, "give up old checkpoints", func(ctx context.Context) (int, error) {
			return e.gc.Prune(ctx, *req.OlderThanMS)
		})
		if err != nil {
			return out, err
		}
	}
	// With a pin, the collector would wait for its own call.
	out.FreedBytes, err = unpinned(ctx, e, "collect garbage", "", e.gc.Collect)
	out.StoreBytes = e.store.Size()
	return out, err
}

// Check looks for damage: in the packs, and in all that sandboxes need.
func (e *Engine) Check(ctx context.Context, req api.CheckRequest) (api.Checked, error) {
	return call(ctx, e, "check the store", func(ctx context.Context) (api.Checked, error) { return e.gc.Check(ctx, req) })
}
