package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// olderDaemon ends the errors that a newer client meets.
const olderDaemon = "If snapfs was upgraded, the daemon is older than the client: run \"snapfs daemon stop\" and try again."

// reply is the answer to one request, in the form that it asked for. Notes and
// progress may come from any goroutine, and are dropped after the end.
type reply interface {
	// Write sends raw content.
	Write(p []byte) (int, error)
	note(text string)
	progress(p notify.Progress)
	// succeed and fail end the reply; only the first of them counts. raw says
	// that the content was the point, even if there was none.
	succeed(result any, raw bool)
	fail(status int, err *api.Error)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var out reply = &plainReply{w: w}
	if strings.Contains(r.Header.Get("Accept"), wire.Framed) {
		out = &framedReply{w: w}
	}
	conn, _ := r.Context().Value(connKey{}).(net.Conn)
	from, refusal := checkPeer(conn, os.Geteuid())
	if refusal != nil {
		out.fail(http.StatusForbidden, refusal)
		return
	}
	handle, ok := s.routes[r.URL.Path]
	if !ok {
		out.fail(http.StatusNotFound, api.Errorf(api.ErrNotFound, "there is no call %s\n%s", phrase.Quote(r.URL.Path), olderDaemon))
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		out.fail(http.StatusMethodNotAllowed, api.Errorf(api.ErrInvalid, "every call is a POST"))
		return
	}
	// The call to stop waits for all that are counted, so it cannot be one.
	if r.URL.Path != wire.Prefix+string(api.CallStop) {
		if !s.admit(conn) {
			w.Header().Set("Retry-After", "0")
			out.fail(http.StatusServiceUnavailable, api.Errorf(api.ErrClosed, "the store's owner is leaving and did nothing; try again"))
			return
		}
		defer s.dismiss(conn)
	}

	ctx := notify.To(r.Context(), notify.Listener{Note: out.note, Progress: out.progress})
	c := &call{w: w, r: r, reply: out, leaving: s.leaving}
	c.translate = func(req any) error { return s.opts.translate(from.PID, req) }
	if err := s.guard(ctx, handle, c); err != nil {
		failure := asFailure(err)
		out.fail(statusOf(failure.Kind), failure)
	}
}

// guard turns a panic into an error, so that it takes no mount down.
func (s *Server) guard(ctx context.Context, handle handler, c *call) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.opts.Log.Error("a call panicked", "call", c.r.URL.Path, "panic", cause, "stack", string(debug.Stack()))
			err = api.Errorf(api.ErrFailed, "internal error: %v\nThis is a fault in snapfs. The owner's log has the details.", cause)
		}
	}()
	return handle(ctx, c)
}

func asFailure(err error) *api.Error {
	failure := api.Error{Kind: api.ErrFailed}
	if known, ok := errors.AsType[*api.Error](err); ok {
		failure = *known
	}
	failure.Message = err.Error()
	return &failure
}

// statusOf never gives 503, which promises that nothing was done.
func statusOf(kind api.Kind) int {
	switch kind {
	case api.ErrInvalid, api.ErrAmbiguous:
		return http.StatusBadRequest
	case api.ErrNotFound:
		return http.StatusNotFound
	case api.ErrExists, api.ErrConflict, api.ErrNeedsForce, api.ErrBusy:
		return http.StatusConflict
	case api.ErrLost:
		return http.StatusGone
	case api.ErrUnsupported, api.ErrUnavailable:
		return http.StatusNotImplemented
	case api.ErrNoSpace:
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}

// checkPeer returns who is calling, and refuses all but the owner's user and root.
// The socket's mode should have kept others out already.
func checkPeer(conn net.Conn, owner int) (wire.Peer, *api.Error) {
	from, err := wire.PeerOf(conn)
	if err != nil {
		return from, api.Errorf(api.ErrFailed, "cannot tell who is calling: %w", err)
	}
	if from.UID != owner && from.UID != 0 {
		return from, api.Errorf(api.ErrUnavailable, "the store belongs to user %d, not to user %d; choose another with --store", owner, from.UID)
	}
	return from, nil
}
