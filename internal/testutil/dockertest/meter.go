package dockertest

import (
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// Meter stands before an engine's socket, and counts what the engine sends.
type Meter struct {
	// Host is the value for DOCKER_HOST.
	Host     string
	received atomic.Int64
}

// NewMeter passes connections on to the engine at host until the test ends.
func NewMeter(tb testing.TB, host string) *Meter {
	tb.Helper()
	dir, err := os.MkdirTemp("", "meter")
	disktest.Must(tb, err)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: dir + "/sock"})
	disktest.Must(tb, err)
	tb.Cleanup(func() {
		listener.Close()
		disktest.Must(tb, os.RemoveAll(dir))
	})
	m := &Meter{Host: "unix://" + dir + "/sock"}
	go func() {
		for {
			client, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			go m.relay(client, strings.TrimPrefix(host, "unix://"))
		}
	}()
	return m
}

// Received is the number of bytes that the engine has sent so far.
func (m *Meter) Received() int64 { return m.received.Load() }

// relay shows its failures to the client, as a connection that ends.
func (m *Meter) relay(client *net.UnixConn, socket string) {
	defer client.Close()
	engine, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return
	}
	defer engine.Close()
	go func() {
		_, _ = io.Copy(engine, client)
		_ = engine.CloseWrite()
	}()
	_, _ = io.Copy(client, io.TeeReader(engine, counter{&m.received}))
}

type counter struct{ bytes *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return len(p), nil
}
