package engine

import (
	"context"
	"os"

	"github.com/snapfs-go/snapfs/internal/engine/remote"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// Push sends a sandbox and its history to a remote. The sandbox stays usable
// meanwhile.
func (e *Engine) Push(ctx context.Context, req api.PushRequest) (api.Transfer, error) {
	return reading(ctx, e, "push to "+remoteName(req.Remote), req.Target, func(ctx context.Context, s *sandbox) (out api.Transfer, err error) {
		if err := s.travels(); err != nil {
			return out, err
		}
		r, done, err := e.connect(ctx, req.Remote, s)
		if err != nil {
			return out, err
		}
		defer done()
		st, err := s.pushPoint(ctx)
		if err != nil {
			return out, err
		}
		moved, advanced, err := r.Push(ctx, remote.Push{
			Name: s.name, Trace: tracing(ctx, st.GivenUp),
			Head: remote.Head{
				ID: st.head.ID, Number: st.head.Number, GivenUp: st.GivenUp, LastIno: s.lastIno.Load(),
				Users: append([]uint32{uint32(os.Geteuid()), st.head.Tree.UID}, st.Strangers...),
			},
			Secrets: func(paths []string) {
				notify.Notef(ctx, "warning: sending files that may hold secrets, from the sandbox or its history:%s\n"+
					"Whoever can read the remote can read them. \"snapfs mount --exclude PATTERN\" keeps files out of a new sandbox.", bullets(quoteAll(paths)))
			},
		})
		out = api.Transfer{Sandbox: s.describe(), UpToDate: !advanced, Objects: moved.Objects, Bytes: moved.Bytes}
		out.Head = st.head.Number
		return out, err
	})
}

// pushPoint makes unsaved work a checkpoint, and returns the state to send. It
// is durable first, or a crash here would leave the remote with a head that
// this store could never follow.
func (s *sandbox) pushPoint(ctx context.Context) (*state, error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	defer s.unlock()
	s.flushMappings(ctx)
	if len(s.e.stepsOf(s)) > 0 {
		notify.Notef(ctx, "a step is running in %s; what it has changed is left for a later push", s.name)
	} else if _, err := s.saveContainers(ctx, survey{}, "a push"); err != nil {
		return nil, err
	} else if err := s.saveStray(ctx, "a push"); err != nil {
		return nil, err
	}
	return s.now(), s.e.store.Sync()
}
