// Package server serves an engine's calls as HTTP on a unix socket in its
// store. The daemon uses it, and so does a runner that links the engine.
//
// A call is POST /v1/NAME with a JSON body. The reply is plain JSON or raw
// content, unless the request accepts the frames of package wire.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	// grace is how long calls may go on, and replies drain, once the server closes.
	grace         = 2 * time.Second
	headerTimeout = time.Minute
)

// Options adjusts a server.
type Options struct {
	// Stop closes the engine when a client asks for that, after the other
	// calls have ended. Without it the owner is a linked runner, and refuses.
	Stop func() error
	// mayStop, unless nil, can refuse that.
	mayStop func(context.Context) error
	// watches, unless nil, describes the watched directories.
	watches func() []api.Watch
	// translate, unless nil, adjusts or refuses each request of the process pid.
	translate func(pid int, req any) error
	// Log hears of panics and broken connections. It may be nil.
	Log *slog.Logger
}

// Server serves one store.
type Server struct {
	store    string
	opts     Options
	routes   map[string]handler
	listener *net.UnixListener
	socket   os.FileInfo
	http     http.Server
	cancel   context.CancelFunc // interrupts every call

	calls    sync.WaitGroup  // admitted calls
	open     sync.WaitGroup  // the accepting loop and every connection
	leaving  context.Context // ends when the server begins to close
	leave    context.CancelFunc
	stopping atomic.Bool
	stopped  chan struct{}
	drain    func() error
	stop     func() error

	// mu makes admitting a call and deciding to leave exclude each other.
	mu       sync.Mutex
	refusing bool
	active   int
	lastCall time.Time
	conns    map[net.Conn]bool // true while it bears an admitted call
}

type connKey struct{}

func listen(store string, routes []route, opts Options) (*Server, error) {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	if opts.translate == nil {
		opts.translate = func(int, any) error { return nil }
	}
	s := &Server{
		store: store, opts: opts, routes: map[string]handler{}, conns: map[net.Conn]bool{},
		stopped: make(chan struct{}), lastCall: time.Now().Add(starterPatience),
	}
	for _, r := range append(routes, plain(api.CallOwner, s.owner), plain(api.CallStop, s.stopOwner)) {
		s.routes[wire.Prefix+r.name] = r.handler
	}
	s.leaving, s.leave = context.WithCancel(context.Background())
	s.drain, s.stop = sync.OnceValue(s.endCalls), sync.OnceValue(s.stopEngine)

	var err error
	if s.listener, err = wire.Listen(store); err != nil {
		return nil, api.Errorf(api.ErrUnavailable, "cannot listen at %s: %w", phrase.Quote(wire.Socket(store)), err)
	}
	if s.socket, err = os.Lstat(wire.Socket(store)); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.http = http.Server{
		Handler:           http.HandlerFunc(s.serve),
		ReadHeaderTimeout: headerTimeout,
		ErrorLog:          slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		ConnState:         s.track,
	}
	s.open.Go(func() {
		if err := s.http.Serve(s.listener); !errors.Is(err, net.ErrClosed) {
			opts.Log.Error("no longer accepting calls", "error", err)
		}
	})
	return s, nil
}

func (s *Server) track(conn net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch state {
	case http.StateNew:
		s.open.Add(1)
		s.conns[conn] = false
	case http.StateClosed, http.StateHijacked:
		delete(s.conns, conn)
		s.open.Done()
	default:
	}
}

// admit counts a call in, unless the server is leaving.
func (s *Server) admit(conn net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusing {
		return false
	}
	s.calls.Add(1)
	s.active++
	s.conns[conn] = true
	return true
}

func (s *Server) dismiss(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls.Done()
	s.active--
	if s.conns[conn] {
		s.conns[conn] = false
	}
	s.lastCall = time.Now()
}
