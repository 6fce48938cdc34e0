package server

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// send makes a request as any HTTP client would.
func send(t *testing.T, c client.Client, method, name, body string) *http.Response {
	t.Helper()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return wire.Dial(c.Store) }}
	req, err := http.NewRequest(method, "http://snapfs/v1/"+name, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = resp.Body.Close() })
	return resp
}

func TestEveryCallIsInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/http-api.md")
	disktest.Must(t, err)
	e, err := engine.Open(t.TempDir(), engine.Options{})
	disktest.Must(t, err)
	defer e.Close()
	s, err := Start(e, Options{})
	disktest.Must(t, err)
	defer s.Close()
	for path := range s.routes {
		if name := strings.TrimPrefix(path, wire.Prefix); !regexp.MustCompile("(?m)^\\|[^|]*`" + name + "`").Match(page) {
			t.Errorf("no row begins with the call %s", name)
		}
	}
}

func TestPlainReplies(t *testing.T) {
	_, c := serveRoutes(t, Options{}, reading([]byte("raw")), locate(func(ctx context.Context, req api.Target) error {
		notify.Notef(ctx, "a+b\n100%%")
		if req.Sandbox == "none" {
			return api.Errorf(api.ErrNotFound, "no such sandbox")
		}
		return nil
	}))
	for _, tc := range []struct {
		method, name, body string
		status             int
		want               string
	}{
		{"POST", "locate", `{"sandbox":"a"}`, 200, `{"name":"a",`},
		{"POST", "locate", ``, 200, `{"name":"",`},
		{"POST", "locate", `{"sandbox":"none"}`, 404, `{"error":{"kind":"not_found","message":"no such sandbox"}}`},
		{"POST", "locate", `{"sandbox":1}`, 400, `malformed`},
		{"POST", "locate", `{} {}`, 400, `malformed`},
		{"POST", "locate", `{"new":1}`, 400, `older than the client`},
		{"GET", "locate", ``, 405, `"invalid"`},
		{"POST", "nothing", ``, 404, `"not_found"`},
		{"POST", "read", `{}`, 200, `raw`},
		{"POST", "read", `{"path":"bad"}`, 500, `"damaged"`},
	} {
		resp := send(t, c, tc.method, tc.name, tc.body)
		body, err := io.ReadAll(resp.Body)
		if err != nil || resp.StatusCode != tc.status || !strings.Contains(string(body), tc.want) {
			t.Errorf("%s %s %s: got %d %s, %v", tc.method, tc.name, tc.body, resp.StatusCode, body, err)
		}
	}
	if note, _ := url.PathUnescape(send(t, c, "POST", "locate", "").Header.Get(noteHeader)); note != "a+b\n100%" {
		t.Errorf("the note is %q", note)
	}
}

func TestPlainContentIsSeenToBeCut(t *testing.T) {
	_, c := serveRoutes(t, Options{}, reading(make([]byte, 3*outputBuffer)))
	if _, err := io.ReadAll(send(t, c, "POST", "read", `{"path":"bad"}`).Body); err == nil {
		t.Error("a failure in mid-stream looked like the end")
	}
	resp := send(t, c, "POST", "read", `{}`)
	if body, err := io.ReadAll(resp.Body); err != nil || len(body) != 3*outputBuffer || resp.Trailer.Get(noteHeader) != "late" {
		t.Errorf("got %d bytes, %v, and the trailer %v", len(body), err, resp.Trailer)
	}
}

// oneStep records how its one step ended.
type oneStep struct {
	done  chan struct{}
	ended chan api.EndStepRequest
}

func serveStep(t *testing.T) (*Server, client.Client, *oneStep) {
	steps := &oneStep{make(chan struct{}), make(chan api.EndStepRequest, 2)}
	s, c := serveRoutes(t, Options{}, holding(api.CallBeginStep, steps), plain(api.CallEndStep, steps.EndStep))
	return s, c, steps
}

func (s *oneStep) BeginStep(context.Context, api.BeginStepRequest) (api.Step, error) {
	return api.Step{ID: "id"}, nil
}

func (s *oneStep) EndStep(_ context.Context, req api.EndStepRequest) (api.Checkpoint, error) {
	select {
	case <-s.done:
		return api.Checkpoint{}, api.Errorf(api.ErrNotFound, "not open")
	default:
	}
	s.ended <- req
	close(s.done)
	return api.Checkpoint{}, nil
}

func (s *oneStep) HoldStep(ctx context.Context, id string) {
	select {
	case <-s.done:
	case <-ctx.Done():
		_, _ = s.EndStep(ctx, api.EndStepRequest{ID: id, Incomplete: true})
	}
}

func TestHeldStep(t *testing.T) {
	hold := func(t *testing.T, c client.Client) io.ReadCloser {
		body := send(t, c, "POST", "begin-step", `{"hold":true}`).Body
		line, err := bufio.NewReader(body).ReadBytes('\n')
		var step api.Step
		if err != nil || json.Unmarshal(line, &step) != nil || step.ID != "id" {
			t.Fatalf("got %s, %v", line, err)
		}
		return body
	}
	t.Run("ended", func(t *testing.T) {
		_, c, steps := serveStep(t)
		body := hold(t, c)
		send(t, c, "POST", "end-step", `{"id":"id","exit_code":3}`)
		if _, err := io.ReadAll(body); err != nil {
			t.Error(err)
		}
		if end := <-steps.ended; end.Incomplete || end.ExitCode != 3 {
			t.Errorf("got %+v", end)
		}
	})
	t.Run("dropped", func(t *testing.T) {
		_, c, steps := serveStep(t)
		_ = hold(t, c).Close()
		if end := <-steps.ended; !end.Incomplete || end.ID != "id" {
			t.Errorf("got %+v", end)
		}
	})
	t.Run("the owner leaves", func(t *testing.T) {
		s, c, steps := serveStep(t)
		step := &client.Step{Client: c}
		if _, err := step.BeginStep(t.Context(), api.BeginStepRequest{}); err != nil {
			t.Fatal(err)
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		if end := <-steps.ended; !end.Incomplete {
			t.Errorf("got %+v", end)
		}
		if _, err := step.EndStep(t.Context(), api.EndStepRequest{ID: "id"}); err == nil {
			t.Error("the step ended with no owner")
		}
	})
}
