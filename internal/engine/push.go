package engine

import (
	"context"
	"os"

	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/remote"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Push sends a sandbox and its history to a remote. The sandbox stays usable
// meanwhile.
func (e *Engine) Push(ctx context.Context, req api.PushRequest) (api.Transfer, error) {
	return reading(ctx, e, "push to "+remoteName(req.Remote), req.Target, func(ctx context.Context, s *sandbox) (out api.Transfer, err error) {
		if err := s.work.RequirePortable(); err != nil {
			return out, err
		}
		r, done, err := e.connect(ctx, req.Remote, s)
		if err != nil {
			return out, err
		}
		defer done()
		r.Encryption.Create = req.Encrypt
		st, err := pushPoint(ctx, s)
		if err != nil {
			return out, err
		}
		moved, advanced, err := r.Push(ctx, remote.Push{
			Name: s.name, Trace: gc.TraceHistory(ctx, st.PrunedBefore),
			Head: remote.Head{
				ID: st.Head.ID, Number: st.Head.Number, GivenUp: st.PrunedBefore, LastIno: s.rec.LastIno(),
				Users: append([]uint32{uint32(os.Geteuid()), st.Head.Tree.UID}, st.RemoteUsers...),
			},
			Secrets: func(paths []string) {
				notify.Notef(ctx, "warning: sending files that may hold secrets, from the sandbox or its history:%s\n"+
					"Whoever can read the remote can read them. A new remote can be encrypted, with \"snapfs push --encrypt URL\", "+
					"and \"snapfs mount --exclude PATTERN\" keeps files out of a new sandbox.", phrase.Paths(paths))
			},
		})
		out = api.Transfer{Sandbox: s.describe(), UpToDate: !advanced, Objects: moved.Objects, Bytes: moved.Bytes}
		out.Head = st.Head.Number
		return out, err
	})
}

// pushPoint makes unsaved work a checkpoint, and returns the state to send. It
// is durable first, or a crash here would leave the remote with a head that
// this store could never follow.
func pushPoint(ctx context.Context, s *sandbox) (*record.State, error) {
	if err := s.lockForChange(ctx); err != nil {
		return nil, err
	}
	defer s.unlock()
	s.work.FlushMappings(ctx)
	if len(s.e.steps.Open(s.rec)) > 0 {
		notify.Notef(ctx, "a step is running in %s; what it has changed is left for a later push", s.name)
		return s.rec.State(), s.e.store.Sync()
	}
	if err := s.containers.SaveUnsaved(ctx, "a push"); err != nil {
		return nil, err
	}
	if err := s.work.SaveUnsaved(ctx, "a push"); err != nil {
		return nil, err
	}
	return s.rec.State(), s.e.store.Sync()
}
