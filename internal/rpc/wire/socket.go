package wire

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// InsideRun is the environment variable that marks the processes of a run. A
// daemon started by one of them would take the sandbox for the source.
const InsideRun = "SNAPFS_RUN"

const (
	socketName = "daemon.sock"
	// maxAddress is the longest socket path that every system takes.
	maxAddress = 103
)

// Socket returns the path of a store's socket.
func Socket(store string) string { return filepath.Join(store, socketName) }

// Log returns the path of the log of a store's daemon.
func Log(store string) string { return filepath.Join(store, "daemon.log") }

// Complaint returns the error that snapfsd printed, for passing on.
func Complaint(output string) string {
	return strings.TrimPrefix(strings.TrimSpace(output), "snapfs: ")
}

// Dial connects to the owner of a store.
func Dial(store string) (*net.UnixConn, error) {
	return atSocket(store, func(addr *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, addr)
	})
}

// Absent reports whether an error of [Dial] means that nobody listens.
func Absent(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED)
}

// Listen replaces a store's socket. Only the holder of the store's lock may
// call it, and it must remove the socket before it lets the lock go.
func Listen(store string) (*net.UnixListener, error) {
	if err := os.Remove(Socket(store)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	listener, err := atSocket(store, func(addr *net.UnixAddr) (*net.UnixListener, error) {
		return net.ListenUnix("unix", addr)
	})
	if err != nil {
		return nil, err
	}
	// The address may be a short cut that no longer leads there.
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(Socket(store), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func atSocket[T any](store string, use func(*net.UnixAddr) (*T, error)) (*T, error) {
	if len(Socket(store)) > maxAddress {
		short, release, err := shortcut(store)
		if err != nil {
			return nil, err
		}
		defer release()
		store = short
	}
	return use(&net.UnixAddr{Net: "unix", Name: Socket(store)})
}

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
