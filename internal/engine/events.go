package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Events returns the store's next events. If ctx ends while it waits, it returns none.
func (e *Engine) Events(ctx context.Context, req api.EventsRequest) (api.Events, error) {
	// A pin would hold the collector up for as long as the wait lasts.
	return unpinned(context.WithoutCancel(ctx), e, "read the events", "", func(open context.Context) (api.Events, error) {
		if req.WaitMS < 0 {
			return api.Events{}, api.Errorf(api.ErrInvalid, "the time to wait is negative")
		}
		waiting, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(open, stop)()
		return e.events.Read(waiting, req), nil
	})
}
