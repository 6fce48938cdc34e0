package server

import (
	"encoding/json"
	"net/http"
	"net/url"
	"sync"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	noteHeader = "Snapfs-Note"
	// maxNotes stays below the 100 headers that Python's client takes.
	maxNotes = 64
)

// plainReply answers as any HTTP client expects. It is written by the
// handler's goroutine alone; notes wait for the header or the trailer.
type plainReply struct {
	w       http.ResponseWriter
	started bool
	ended   bool

	mu    sync.Mutex // guards notes
	notes []string
}

func (p *plainReply) note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notes = append(p.notes, text)
}

func (p *plainReply) progress(notify.Progress) {}

func (p *plainReply) sendNotes(header string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if more := len(p.notes) - maxNotes; more > 0 {
		p.notes = append(p.notes[:maxNotes], "and "+phrase.Count(more, "more note"))
	}
	for _, text := range p.notes {
		p.w.Header().Add(header, url.PathEscape(text))
	}
	p.notes = nil
}

func (p *plainReply) start(status int, contentType string) {
	if !p.started {
		p.started = true
		p.sendNotes(noteHeader)
		p.w.Header().Set("Content-Type", contentType)
		p.w.WriteHeader(status)
	}
}

func (p *plainReply) Write(data []byte) (int, error) {
	p.start(http.StatusOK, "application/octet-stream")
	n, err := p.w.Write(data)
	if err == nil {
		// This settles on chunks, which can be seen to be cut and have a trailer.
		err = http.NewResponseController(p.w).Flush()
	}
	return n, err
}

func (p *plainReply) succeed(result any, raw bool) {
	if !raw {
		p.end(http.StatusOK, result)
		return
	}
	p.start(http.StatusOK, "application/octet-stream")
	p.sendNotes(http.TrailerPrefix + noteHeader)
	p.ended = true
}

func (p *plainReply) fail(status int, err *api.Error) {
	if p.started && !p.ended {
		// The status has gone out. Only a broken stream can say that the content is not whole.
		panic(http.ErrAbortHandler)
	}
	p.end(status, map[string]*api.Error{"error": err})
}

func (p *plainReply) end(status int, value any) {
	if p.ended {
		return
	}
	body, err := json.Marshal(value)
	if err != nil {
		p.fail(http.StatusInternalServerError, asFailure(err))
		return
	}
	p.ended = true
	p.start(status, "application/json")
	_, _ = p.w.Write(append(body, '\n')) // a client that has gone needs no answer
}
