package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
)

// endPatience bounds the wait for an abandoned command's processes.
const endPatience = 10 * time.Second

// stepper is the part of the engine that a held step needs.
type stepper interface {
	BeginStep(context.Context, api.BeginStepRequest) (api.Step, error)
	HoldStep(ctx context.Context, id string)
}

// holding serves the start of a step, and tells the engine when a client that
// asked to hold it goes away.
func holding(name api.Call[api.BeginStepRequest, api.Step], steps stepper) route {
	return decoding(name, func(ctx context.Context, c *call, req api.BeginStepRequest) error {
		step, err := steps.BeginStep(ctx, req)
		if err != nil {
			return err
		}
		c.reply.succeed(step, false)
		if !req.Hold {
			return nil
		}
		controller := http.NewResponseController(c.w)
		_ = controller.Flush() // a failure cancels ctx
		if _, framed := c.reply.(*framedReply); framed {
			if conn, in, err := controller.Hijack(); err == nil {
				defer conn.Close()
				// Hijacking may end ctx, and the step must stay open until the command has gone too.
				ctx = watchCommand(context.WithoutCancel(ctx), conn, in)
			}
		}
		held, release := context.WithCancel(ctx)
		defer release()
		defer context.AfterFunc(c.leaving, release)()
		steps.HoldStep(held, step.ID)
		return nil
	})
}

// watchCommand returns a context that ends when the client has gone, and
// with it the command that it said it runs, whose last writes belong to the step.
func watchCommand(parent context.Context, conn net.Conn, in io.Reader) context.Context {
	present, gone := context.WithCancel(parent)
	go func() {
		defer gone()
		var tree hostrun.Tree
		var client, keeper int
		if _, err := fmt.Fscanln(in, &client, &keeper); err == nil {
			// From another namespace, the numbers would mean other processes.
			if from, err := wire.PeerOf(conn); err == nil && from.PID == client {
				tree, _ = hostrun.FindTree(keeper) // it may be over already
			}
		}
		// An error means that we closed the connection, and the command is not ours to end.
		if _, err := io.Copy(io.Discard, in); err == nil {
			ctx, cancel := context.WithTimeout(context.Background(), endPatience)
			defer cancel()
			_ = hostrun.EndTree(ctx, tree)
		}
	}()
	return present
}
