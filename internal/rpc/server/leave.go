package server

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/version"
)

// Close ends every call and removes the socket. It must precede the engine's
// Close: without the store's lock, the socket may be a successor's.
//
// It does not use [http.Server.Shutdown], which drops a request that it has
// just read. Its client could not tell that from a crash half way through.
func (s *Server) Close() error {
	err := s.drain()
	// A stop takes the socket away first, and may then save for long. Its client
	// must hear how that went.
	if s.stopping.Load() {
		<-s.stopped
	}
	s.http.SetKeepAlivesEnabled(false)
	force := time.AfterFunc(grace, func() { s.hangUp(true) })
	defer force.Stop()
	s.open.Wait()
	return err
}

// Stopped is closed when a client has had Options.Stop called. The owner then
// calls [Server.Close] and exits.
func (s *Server) Stopped() <-chan struct{} { return s.stopped }

// starterPatience is how long the first call is awaited, however short the idle
// time. Whoever started the server may be slow to connect.
const starterPatience = 5 * time.Second

// Retire reports whether no call has run for the given time and idle agrees.
// If so, it admits no more: a client that comes now is told to try again.
func (s *Server) Retire(quiet time.Duration, idle func() bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active > 0 || time.Since(s.lastCall) < quiet || !idle() {
		return false
	}
	s.refusing = true
	return true
}

// Reachable reports whether the server's socket is still in the store.
func (s *Server) Reachable() bool {
	info, err := os.Lstat(wire.Socket(s.store))
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	return os.SameFile(info, s.socket)
}

// endCalls returns when the engine is no longer in use.
func (s *Server) endCalls() error {
	s.mu.Lock()
	s.refusing = true
	s.mu.Unlock()
	s.leave()

	var err error
	if s.Reachable() {
		err = os.Remove(wire.Socket(s.store))
	}
	err = errors.Join(err, s.listener.Close())

	interrupt := time.AfterFunc(grace, s.cancel)
	defer interrupt.Stop()
	// A call can be stuck on a client that does not read, such as one in a pager.
	force := time.AfterFunc(grace+grace/2, func() { s.hangUp(false) })
	defer force.Stop()
	s.calls.Wait()
	s.cancel()
	return err
}

// hangUp closes the connections that bear a call, or all.
func (s *Server) hangUp(all bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn, calling := range s.conns {
		if all || calling {
			_ = conn.Close()
		}
	}
}

func (s *Server) owner(context.Context, api.Empty) (api.Owner, error) {
	owner := api.Owner{
		PID:     os.Getpid(),
		Socket:  api.Text(wire.Socket(s.store)),
		Version: version.String(),
		Linked:  s.opts.Stop == nil,
	}
	if s.opts.watches != nil {
		owner.Watches = s.opts.watches()
	}
	return owner, nil
}

func (s *Server) stopOwner(ctx context.Context, req api.Empty) (api.Owner, error) {
	if s.opts.Stop == nil {
		return api.Owner{}, api.Errorf(api.ErrBusy, "cannot stop the store's owner: it is no daemon, but a program that links snapfs (process %d)\n"+
			"End that program instead.", os.Getpid())
	}
	if s.opts.mayStop != nil {
		if err := s.opts.mayStop(ctx); err != nil {
			return api.Owner{}, err
		}
	}
	if err := s.stop(); err != nil {
		return api.Owner{}, err
	}
	return s.owner(ctx, req)
}

func (s *Server) stopEngine() error {
	s.stopping.Store(true)
	defer close(s.stopped)
	return errors.Join(s.drain(), s.opts.Stop())
}
