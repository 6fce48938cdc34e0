package server

import (
	"net"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
)

// checkPeer lets in the owner's user and root. The socket's mode should have
// kept others out already.
func checkPeer(conn net.Conn, owner int) *api.Error {
	from, err := wire.PeerOf(conn)
	if err != nil {
		return api.Errorf(api.ErrFailed, "cannot tell who is calling: %w", err)
	}
	if from.UID != owner && from.UID != 0 {
		return api.Errorf(api.ErrUnavailable, "the store belongs to user %d, not to user %d; choose another with --store", owner, from.UID)
	}
	return nil
}

// translate has the engine read a request as its sender means it. req is a
// pointer to the request.
func (s *Server) translate(conn net.Conn, req any) error {
	if s.opts.translate == nil {
		return nil
	}
	from, err := wire.PeerOf(conn)
	if err != nil {
		return api.Errorf(api.ErrFailed, "cannot tell who is calling: %w", err)
	}
	return s.opts.translate(from.PID, req)
}
