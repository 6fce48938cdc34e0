package server

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

const (
	progressInterval = 100 * time.Millisecond
	maxOutputFrame   = 1 << 20
)

// framedReply answers with the frames of package wire.
type framedReply struct {
	mu      sync.Mutex // guards the next three, and is held while a frame goes out
	w       http.ResponseWriter
	started bool
	ended   bool

	// progressMu is never held during a write, so a client that does not read
	// cannot hold up the work.
	progressMu sync.Mutex
	latest     notify.Progress
	due        bool
}

// send writes a frame. The status counts only for the first.
func (f *framedReply) send(status int, kind wire.Kind, payload []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return io.ErrClosedPipe
	}
	f.ended = kind == wire.Result || kind == wire.Error
	if !f.started {
		f.started = true
		header := f.w.Header()
		header.Set("Content-Type", wire.Framed)
		header.Set("Transfer-Encoding", "identity")
		header["Date"] = nil
		f.w.WriteHeader(status)
	}
	if err := wire.WriteFrame(f.w, kind, payload); err != nil {
		return err
	}
	return http.NewResponseController(f.w).Flush()
}

func (f *framedReply) Write(data []byte) (n int, err error) {
	for part := range slices.Chunk(data, maxOutputFrame) {
		if err := f.send(http.StatusOK, wire.Output, part); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

// A frame that cannot be sent means that the client has gone, which cancels
// the call. So the methods below have no use for the error.

func (f *framedReply) note(text string) { _ = f.send(http.StatusOK, wire.Note, []byte(text)) }

func (f *framedReply) progress(p notify.Progress) {
	f.progressMu.Lock()
	defer f.progressMu.Unlock()
	f.latest = p
	if !f.due {
		f.due = true
		time.AfterFunc(progressInterval, f.sendProgress)
	}
}

func (f *framedReply) sendProgress() {
	f.progressMu.Lock()
	p := f.latest
	f.progressMu.Unlock()
	f.sendJSON(http.StatusOK, wire.Progress, p)
	f.progressMu.Lock()
	f.due = false
	f.progressMu.Unlock()
}

func (f *framedReply) succeed(result any, _ bool) { f.sendJSON(http.StatusOK, wire.Result, result) }

func (f *framedReply) fail(status int, err *api.Error) {
	if status != http.StatusServiceUnavailable {
		status = http.StatusOK
	}
	f.sendJSON(status, wire.Error, err)
}

func (f *framedReply) sendJSON(status int, kind wire.Kind, value any) {
	payload, err := json.Marshal(value)
	if err != nil {
		f.fail(status, asFailure(err))
		return
	}
	_ = f.send(status, kind, payload)
}
