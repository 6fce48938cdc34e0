package client

import (
	"context"
	"encoding/json"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
)

// Post sends a call and does not wait for its result. The call is lost if the owner is
// shutting down.
func Post[Request, Result any](ctx context.Context, c Client, call api.Call[Request, Result], req Request) error {
	body, err := json.Marshal(req)
	if err != nil {
		return err
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write(request{target: wire.Prefix + string(call), body: body}.encode())
	return err
}
