package review

import (
	"fmt"
	"net/http"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

const (
	eventWait = 30 * time.Second
	// retryPause is the time between two looks for a daemon that has gone.
	retryPause = 500 * time.Millisecond
)

// relayEvents tells the page what to read again, as server-sent events:
//
//	ready   anything may have changed
//	change  the sandbox whose id follows has changed
//	gone    the daemon does not answer
func (p project) relayEvents(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event, data string) { fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data) }
	req := api.EventsRequest{WaitMS: eventWait.Milliseconds()}
	for ctx.Err() == nil {
		got, err := client.Do(ctx, p.client, api.CallEvents, req)
		req.After = got.Cursor
		if err != nil {
			send("gone", "")
		} else if got.Reset {
			send("ready", "")
		}
		told := map[string]bool{}
		for _, event := range got.Events {
			if !told[event.SandboxID] {
				told[event.SandboxID] = true
				send("change", event.SandboxID)
			}
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		if err != nil {
			time.Sleep(retryPause)
		}
	}
}
