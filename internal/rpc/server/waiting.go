package server

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// waiting serves a call that waits for something to happen. When the server begins to
// close, the call's context ends at once, so that no such call delays a stop.
func waiting[Request, Result any](name api.Call[Request, Result], do func(context.Context, Request) (Result, error)) route {
	served := plain(name, do)
	return route{served.name, func(ctx context.Context, c *call) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.leaving, cancel)()
		return served.handler(ctx, c)
	}}
}
