// Package client makes calls on the owner of a store, and starts the daemon if
// there is none. It is on the path of every command, so it writes its one HTTP
// request by hand and reads the framed reply that package wire describes.
//
// Notes and progress go to the context's notify.Listener, and a zero Progress
// marks the end of each call. Cancelling the context asks the owner to give up;
// the call still returns what really happened.
package client

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/url"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
)

// ErrNoOwner says that no process serves the store, and none was started.
const ErrNoOwner api.Kind = "no_owner"

// Client calls the owner of one store. It holds no connection.
type Client struct {
	// Store is the store's absolute path.
	Store string
	// NoStart makes a call fail with [ErrNoOwner] rather than start the daemon.
	NoStart bool
	// Waiting tells the user of an owner that keeps a call waiting.
	Waiting Waiting
}

// withoutStart returns a client that starts no daemon.
func (c Client) withoutStart() Client {
	c.NoStart = true
	return c
}

// Do makes a call.
func Do[Request, Result any](ctx context.Context, c Client, call api.Call[Request, Result], req Request) (Result, error) {
	return Download(ctx, c, call, req, io.Discard)
}

// Download makes a call that yields raw content, which it copies to w.
func Download[Request, Result any](ctx context.Context, c Client, call api.Call[Request, Result], req Request, w io.Writer) (Result, error) {
	result, conn, err := open(ctx, c, call, req, w)
	if err == nil {
		_ = conn.Close()
	}
	return result, err
}

// Write replaces one file's content with all that r yields.
func Write(ctx context.Context, c Client, req api.FileRequest, r io.Reader) (api.Change, error) {
	var change api.Change
	query := url.Values{"sandbox": {req.Sandbox}, "cwd": {string(req.Cwd)}, "path": {string(req.Path)}}
	conn, err := c.exchange(ctx, request{
		target: wire.Prefix + string(api.CallWrite) + "?" + query.Encode(),
		upload: r, output: io.Discard, result: &change,
	})
	if err == nil {
		_ = conn.Close()
	}
	return change, err
}

func open[Request, Result any](ctx context.Context, c Client, call api.Call[Request, Result], req Request, w io.Writer) (Result, *net.UnixConn, error) {
	var result Result
	body, err := json.Marshal(req)
	if err != nil {
		return result, nil, err
	}
	conn, err := c.exchange(ctx, request{target: wire.Prefix + string(call), body: body, output: w, result: &result})
	return result, conn, err
}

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
