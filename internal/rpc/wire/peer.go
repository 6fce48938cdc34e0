package wire

import (
	"errors"
	"net"
)

// Peer is the process at the other end of a connection, as the kernel tells it.
// PID is zero for one that this process's PID namespace does not show.
type Peer struct{ UID, PID int }

// PeerOf asks the kernel who is at the other end of a unix socket.
func PeerOf(conn net.Conn) (p Peer, _ error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return p, errors.ErrUnsupported
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return p, err
	}
	controlErr := raw.Control(func(fd uintptr) { p, err = socketPeer(int(fd)) })
	return p, errors.Join(controlErr, err)
}
