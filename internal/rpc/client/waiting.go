package client

import (
	"fmt"
	"net"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// pollInterval is how often a waiting call checks whether the owner is suspended.
const pollInterval = 2 * time.Second

// Waiting configures the message about a slow owner. The zero value shows none.
type Waiting struct {
	// Say is called from another goroutine than the call's.
	Say func(text string)
	// Patience delays the message, unless the owner is suspended.
	Patience time.Duration
}

// watch calls reason at intervals until done is called, and passes the first text that
// is not empty to Say.
func (w Waiting) watch(reason func(patient bool) string) (done func()) {
	if w.Say == nil {
		return func() {}
	}
	over, began := make(chan struct{}), time.Now()
	timer := time.AfterFunc(pollInterval, func() {
		for {
			if text := reason(time.Since(began) < w.Patience); text != "" {
				w.Say(text)
				return
			}
			select {
			case <-over:
				return
			case <-time.After(pollInterval):
			}
		}
	})
	return func() {
		timer.Stop()
		close(over)
	}
}

func (c Client) awaitStart() (done func()) {
	return c.Waiting.watch(func(patient bool) string {
		if patient {
			return ""
		}
		return fmt.Sprintf("waiting for the daemon of %s to start", phrase.Quote(c.Store))
	})
}

// watchedConn is a connection to the owner that tells when it is kept waiting.
type watchedConn struct {
	conn   net.Conn
	client Client
}

func (w watchedConn) Read(p []byte) (int, error) {
	defer w.client.Waiting.watch(w.reason)()
	return w.conn.Read(p)
}

func (w watchedConn) Write(p []byte) (int, error) {
	defer w.client.Waiting.watch(w.reason)()
	return w.conn.Write(p)
}

func (w watchedConn) reason(patient bool) string {
	owner, _ := wire.PeerOf(w.conn)    // the id is only a help
	status, _ := procs.Stat(owner.PID) // not every system has /proc
	who := fmt.Sprintf("the daemon of %s (process %d)", phrase.Quote(w.client.Store), owner.PID)
	switch {
	case status.State == 'T':
		return fmt.Sprintf("waiting for %s, which is stopped; \"kill -CONT %d\" lets it go on", who, owner.PID)
	case patient:
		return ""
	}
	return fmt.Sprintf("waiting for %s to answer", who)
}
