package remote

import (
	"errors"
	"net"
	"strconv"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// reservePort returns a loopback port that Linux hands to nobody else until the
// test ends, even while the port's server is down. A socket stays bound to it
// without listening, and SO_REUSEADDR lets the server bind beside that.
func reservePort(t testing.TB) string {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	disktest.Must(t, err)
	syscall.CloseOnExec(fd)
	t.Cleanup(func() { _ = syscall.Close(fd) })
	disktest.Must(t, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	disktest.Must(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	disktest.Must(t, err)
	return strconv.Itoa(bound.(*syscall.SockaddrInet4).Port)
}

func TestReservedPortIsOnlyForItsServer(t *testing.T) {
	address := "127.0.0.1:" + reservePort(t)
	if _, err := net.Dial("tcp", address); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("with no server, a client got %v", err)
	}
	for range 20000 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		disktest.Must(t, err)
		if l.Close(); l.Addr().String() == address {
			t.Fatal("the port was handed out again")
		}
	}
	l, err := net.Listen("tcp", address)
	disktest.Must(t, err)
	l.Close()
}
