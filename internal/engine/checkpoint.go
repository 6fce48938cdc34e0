package engine

import (
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Checkpoint durably saves a sandbox's present state.
func (e *Engine) Checkpoint(ctx context.Context, req api.CheckpointRequest) (api.Checkpoint, error) {
	return reading(ctx, e, "checkpoint", req.Target, func(ctx context.Context, s *sandbox) (api.Checkpoint, error) {
		c, err := s.checkpoint(ctx, req)
		if err != nil {
			return api.Checkpoint{}, err
		}
		// The sync comes after the lock is given up, so that checkpoints that arrive together share one.
		return s.history.Describe(c), e.store.Sync()
	})
}

func (s *sandbox) checkpoint(ctx context.Context, req api.CheckpointRequest) (*snapshot.Checkpoint, error) {
	if err := s.lockForChange(ctx); err != nil {
		return nil, err
	}
	defer s.unlock()
	tags := slices.Compact(slices.Sorted(slices.Values(req.Tags)))
	for _, tag := range tags {
		if err := s.history.CheckNewTag(tag); err != nil {
			return nil, err
		}
	}
	states, err := s.containers.StatesWithImages(ctx)
	if err != nil {
		return nil, err
	}
	return s.work.Checkpoint(ctx, snapshot.KindManual, func(c *snapshot.Checkpoint) {
		c.Message, c.Tags, c.Containers = req.Message, tags, states
	})
}
