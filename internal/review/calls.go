package review

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// maxRequest leaves room for the lines of the largest file that is shown, escaped.
const maxRequest = 8 * maxContent

// project is what the page is about. Its methods are the page's calls.
type project struct {
	client client.Client
	// first is the id of the sandbox that the page opens on, or "" if there was none.
	first  string
	source api.Text
}

// calls lists all that the page can ask for. web/api.js has the same list.
func (p project) calls() map[string]http.Handler {
	return map[string]http.Handler{
		"start":     serve(p.start),
		"sandboxes": serve(p.sandboxes),
		"status":    forward(p.client, api.CallStatus),
		"log":       serve(p.log),
		"turns":     forward(p.client, api.CallTurns),

		"changes":  serve(p.changes),
		"contents": serve(p.contents),
		"colours":  serve(colours),
		"blame":    serve(p.blame),

		"marks":    serve(p.marks),
		"finish":   serve(p.finish),
		"comments": forward(p.client, api.CallComments),
		"comment":  serve(p.comment),
		"withdraw": forward(p.client, api.CallWithdraw),

		"preview":  serve(p.preview),
		"commit":   serve(p.commit),
		"keep":     serve(p.keep),
		"drop":     serve(p.drop),
		"take":     serve(p.take),
		"undo":     serve(p.undo),
		"restore":  serve(p.restore),
		"update":   forward(p.client, api.CallUpdate),
		"conflict": serve(p.conflict),
		"resolve":  serve(p.resolve),
	}
}

// forward serves a call of the API as it is.
func forward[Request, Result any](c client.Client, call api.Call[Request, Result]) http.Handler {
	return serve(func(ctx context.Context, req Request) (Result, error) { return client.Do(ctx, c, call, req) })
}

// serve answers with a result and the notes that came with it, or with an error. Both
// have the status 200, since a refusal is something for the page to show.
func serve[Request, Result any](do func(context.Context, Request) (Result, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req Request
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&req); err != nil {
			http.Error(w, "the request is malformed", http.StatusBadRequest)
			return
		}
		notes := []string{}
		result, err := do(notify.To(r.Context(), notify.Listener{Note: func(note string) { notes = append(notes, note) }}), req)
		reply := map[string]any{"result": result, "notes": notes}
		if err != nil {
			known, ok := errors.AsType[*api.Error](err)
			if !ok {
				known = api.Errorf(api.ErrFailed, "%w", err)
			}
			reply = map[string]any{"error": known}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // A browser that has gone needs no answer.
	})
}

// start starts the daemon, if it is not running.
func (p project) start(ctx context.Context, _ api.Empty) (api.Owner, error) {
	starting := p.client
	starting.NoStart = false
	return client.Do(ctx, starting, api.CallOwner, api.Empty{})
}

// sandboxes lists the project's sandboxes. It finds them by the source once the first
// one has gone.
func (p project) sandboxes(ctx context.Context, _ api.Empty) ([]api.ProjectSandbox, error) {
	all, err := client.Do(ctx, p.client, api.CallProject, api.Target{Sandbox: p.first, Cwd: p.source})
	if errors.Is(err, api.ErrNotFound) {
		return client.Do(ctx, p.client, api.CallProject, api.Target{Cwd: p.source})
	}
	return all, err
}
