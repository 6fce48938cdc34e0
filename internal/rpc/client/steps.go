package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Step begins and ends one step. In between it holds a connection, so that the
// owner records the step even if this process is killed.
type Step struct {
	Client Client
	held   *net.UnixConn
}

// BeginStep opens the step.
func (s *Step) BeginStep(ctx context.Context, req api.BeginStepRequest) (api.Step, error) {
	req.Hold = true
	step, conn, err := open(ctx, s.Client, api.CallBeginStep, req, io.Discard)
	s.held = conn
	return step, err
}

// Started tells the owner which process keeps the step's command.
func (s *Step) Started(keeper int) {
	if s.held != nil {
		_, _ = fmt.Fprintln(s.held, os.Getpid(), keeper) // EndStep will tell if the owner has gone
	}
}

// EndStep records the step that BeginStep opened.
func (s *Step) EndStep(ctx context.Context, req api.EndStepRequest) (api.Checkpoint, error) {
	defer s.held.Close()
	// A new daemon would know nothing of it.
	checkpoint, err := Do(ctx, s.Client.withoutStart(), api.CallEndStep, req)
	if errors.Is(err, ErrNoOwner) {
		err = api.Errorf(api.ErrClosed, "the daemon went away while the command ran, so its last changes may be lost\n"+
			"Run \"snapfs status\" to bring the sandbox back and see what it holds.")
	}
	return checkpoint, err
}
