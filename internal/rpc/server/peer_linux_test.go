package server

import (
	"net"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// connectionFrom returns a connection whose other end a user made.
func connectionFrom(t *testing.T, uid uintptr) net.Conn {
	t.Helper()
	var fds [2]int
	made := make(chan error)
	go func() {
		// The raw call changes this thread alone, and it ends with the goroutine.
		runtime.LockOSThread()
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, 0, uid, 0); errno != 0 {
			made <- errno
			return
		}
		var err error
		fds, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, 0, 0, 0)
		made <- err
	}()
	if err := <-made; err != nil {
		t.Fatal(err)
	}
	_ = unix.Close(fds[1])
	file := os.NewFile(uintptr(fds[0]), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestOnlyTheOwnerAndRootMayCall(t *testing.T) {
	testenv.Root(t)
	const owner = 1000
	for uid, allowed := range map[uintptr]bool{0: true, owner: true, owner + 1: false} {
		if _, err := checkPeer(connectionFrom(t, uid), owner); (err == nil) != allowed {
			t.Errorf("user %d: got %v", uid, err)
		}
	}
}
