package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// serveRoutes starts a server in a store whose path is too long for a socket's address.
func serveRoutes(t *testing.T, opts Options, routes ...route) (*Server, client.Client) {
	t.Helper()
	store := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	if err := os.Mkdir(store, 0o700); err != nil {
		t.Fatal(err)
	}
	s, err := listen(store, routes, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s, client.Client{Store: store, NoStart: true}
}

func locate(do func(context.Context, api.Target) error) route {
	return plain(api.CallLocate, func(ctx context.Context, req api.Target) (api.Sandbox, error) {
		return api.Sandbox{Name: req.Sandbox, Path: req.Cwd}, do(ctx, req)
	})
}

// reading yields content, and then fails if the request names the path "bad".
func reading(content []byte) route {
	return download(api.CallRead, func(ctx context.Context, req api.FileRequest, w io.Writer) (api.Empty, error) {
		_, err := w.Write(content)
		notify.Notef(ctx, "late")
		if req.Path == "bad" {
			err = api.Errorf(api.ErrDamaged, "a block is damaged")
		}
		return api.Empty{}, err
	})
}

func TestResultNotesAndProgressArrive(t *testing.T) {
	heard := make(chan struct{})
	_, c := serveRoutes(t, Options{}, locate(func(ctx context.Context, _ api.Target) error {
		notify.Notef(ctx, "two\nlines \xff")
		for n := range int64(10000) {
			notify.Advance(ctx, notify.Progress{Action: "importing", Files: n + 1})
		}
		<-heard
		return nil
	}))
	var notes []string
	var frames int
	hear := sync.OnceFunc(func() { close(heard) })
	ctx := notify.To(t.Context(), notify.Listener{
		Note:     func(text string) { notes = append(notes, text) },
		Progress: func(notify.Progress) { frames++; hear() },
	})
	got, err := client.Do(ctx, c, api.CallLocate, api.Target{Sandbox: "a", Cwd: "/\xff"})
	if err != nil || got.Name != "a" || got.Path != "/\xff" {
		t.Errorf("got %+v, %v", got, err)
	}
	if len(notes) != 1 || notes[0] != "two\nlines \xff" || frames > 1000 {
		t.Errorf("heard %q and %d frames of progress", notes, frames)
	}
	if info, err := os.Stat(wire.Socket(c.Store)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
}

func TestErrorKeepsItsKindAndPanicFailsOneCall(t *testing.T) {
	_, c := serveRoutes(t, Options{}, locate(func(_ context.Context, req api.Target) error {
		if req.Sandbox == "panic" {
			panic("oops")
		}
		return &api.Error{Kind: api.ErrConflict, Message: "both", Conflicts: []api.Conflict{{Path: "f"}}}
	}))
	if _, err := client.Do(t.Context(), c, api.CallLocate, api.Target{Sandbox: "panic"}); !errors.Is(err, api.ErrFailed) {
		t.Errorf("a panic gave %v", err)
	}
	_, err := client.Do(t.Context(), c, api.CallLocate, api.Target{})
	if failure, ok := errors.AsType[*api.Error](err); !ok || failure.Kind != api.ErrConflict || len(failure.Conflicts) != 1 {
		t.Errorf("got %#v", err)
	}
}

func TestNewerClientIsToldToStopTheDaemon(t *testing.T) {
	_, c := serveRoutes(t, Options{}, locate(func(context.Context, api.Target) error {
		t.Error("the call was carried out")
		return nil
	}))
	for _, name := range []api.Call[api.CommitRequest, api.Empty]{"locate", "unknown"} {
		_, err := client.Do(t.Context(), c, name, api.CommitRequest{DryRun: true})
		if err == nil || !strings.Contains(err.Error(), "snapfs daemon stop") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOversizedRequestIsRefused(t *testing.T) {
	_, c := serveRoutes(t, Options{}, locate(func(context.Context, api.Target) error { return nil }))
	_, err := client.Do(t.Context(), c, api.CallLocate, api.Target{Sandbox: strings.Repeat("x", maxRequest+1<<20)})
	if !errors.Is(err, api.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestDownloadIsExactOrFails(t *testing.T) {
	content := bytes.Repeat([]byte("\x00\r\n\xffe"), 600_000)
	_, c := serveRoutes(t, Options{}, reading(content))
	var got bytes.Buffer
	if _, err := client.Download(t.Context(), c, api.CallRead, api.FileRequest{}, &got); err != nil || !bytes.Equal(got.Bytes(), content) {
		t.Errorf("got %d bytes, %v", got.Len(), err)
	}
	if _, err := client.Download(t.Context(), c, api.CallRead, api.FileRequest{Path: "bad"}, io.Discard); !errors.Is(err, api.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestUploadIsWholeOrSeenToBeCut(t *testing.T) {
	type arrival struct {
		req     api.FileRequest
		content []byte
		err     error
	}
	arrived := make(chan arrival, 1)
	_, c := serveRoutes(t, Options{}, upload(api.CallWrite, func(ctx context.Context, req api.FileRequest, r io.Reader) (api.Change, error) {
		if req.Path == "refused" {
			return api.Change{}, api.Errorf(api.ErrNotFound, "no")
		}
		notify.Notef(ctx, "an early note")
		content, err := io.ReadAll(r)
		arrived <- arrival{req, content, err}
		return api.Change{}, err
	}))
	content := bytes.Repeat([]byte("0\r\n\r\n"), 200_000)
	req := api.FileRequest{Target: api.Target{Sandbox: "s", Cwd: "/a b"}, Path: "\xff&;\n+"}
	if _, err := client.Write(t.Context(), c, req, bytes.NewReader(content)); err != nil {
		t.Fatal(err)
	}
	if got := <-arrived; got.req != req || !bytes.Equal(got.content, content) {
		t.Errorf("%d bytes arrived for %+v", len(got.content), got.req)
	}

	broken := errors.New("broken input")
	if _, err := client.Write(t.Context(), c, req, io.MultiReader(bytes.NewReader(content), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	if got := <-arrived; got.err == nil {
		t.Error("a cut upload looked whole")
	}

	silent, w := io.Pipe()
	defer w.Close()
	for _, r := range []io.Reader{silent, bytes.NewReader(content)} {
		if _, err := client.Write(t.Context(), c, api.FileRequest{Path: "refused"}, r); !errors.Is(err, api.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCancelledCallTellsItsRealOutcome(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, c := serveRoutes(t, Options{}, locate(func(ctx context.Context, _ api.Target) error {
		cancel()
		<-ctx.Done()
		return nil
	}))
	if got, err := client.Do(ctx, c, api.CallLocate, api.Target{Sandbox: "done"}); err != nil || got.Name != "done" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCutConnectionIsNeverRetried(t *testing.T) {
	var calls atomic.Int32
	_, c := serveRoutes(t, Options{}, locate(func(ctx context.Context, _ api.Target) error {
		calls.Add(1)
		return ctx.Value(connKey{}).(io.Closer).Close()
	}))
	if _, err := client.Do(t.Context(), c, api.CallLocate, api.Target{}); !errors.Is(err, api.ErrClosed) || calls.Load() != 1 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}

// Each call that races with Close is either answered, or known not to have run.
func TestCloseLeavesNoCallInDoubt(t *testing.T) {
	for range 30 {
		var ran, answered atomic.Int32
		busy := make(chan struct{})
		s, c := serveRoutes(t, Options{}, locate(func(context.Context, api.Target) error {
			if ran.Add(1) == 10 {
				close(busy)
			}
			return nil
		}))
		var callers sync.WaitGroup
		for range 6 {
			callers.Go(func() {
				for {
					if _, err := client.Do(t.Context(), c, api.CallLocate, api.Target{}); err != nil {
						if !errors.Is(err, client.ErrNoOwner) {
							t.Error(err)
						}
						return
					}
					answered.Add(1)
				}
			})
		}
		<-busy
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		callers.Wait()
		if ran.Load() != answered.Load() {
			t.Fatalf("%d calls ran, and %d were answered", ran.Load(), answered.Load())
		}
	}
}

func TestCloseEndsACallWhoseClientDoesNotRead(t *testing.T) {
	t.Parallel()
	s, c := serveRoutes(t, Options{}, reading(make([]byte, 16<<20)))
	r, w := io.Pipe()
	failed := make(chan error)
	go func() {
		_, err := client.Download(t.Context(), c, api.CallRead, api.FileRequest{}, w)
		failed <- errors.Join(err, w.Close())
	}()
	if _, err := r.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(io.Discard, r) }()
	if err := <-failed; !errors.Is(err, api.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestRetireWaitsForCalls(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	s, c := serveRoutes(t, Options{}, locate(func(context.Context, api.Target) error {
		close(entered)
		<-release
		return nil
	}))
	if s.Retire(0, func() bool { return false }) {
		t.Error("retired with something open")
	}
	done := make(chan error)
	go func() {
		_, err := client.Do(t.Context(), c, api.CallLocate, api.Target{})
		done <- err
	}()
	<-entered
	if s.Retire(0, func() bool { return true }) {
		t.Error("retired during a call")
	}
	close(release)
	if err := <-done; err != nil {
		t.Error(err)
	}
}

// On a busy machine, time passes between refusing calls and removing the socket.
func TestCallOutwaitsAnOwnerThatIsSlowToLeave(t *testing.T) {
	t.Parallel()
	s, c := serveRoutes(t, Options{}, locate(func(context.Context, api.Target) error {
		t.Error("the call was carried out")
		return nil
	}))
	s.mu.Lock()
	s.refusing = true
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := client.Do(ctx, c, api.CallLocate, api.Target{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a call that ran out of time gave %v", err)
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = s.Close() })
	if _, err := client.Do(t.Context(), c, api.CallLocate, api.Target{}); !errors.Is(err, client.ErrNoOwner) {
		t.Errorf("a patient call gave %v", err)
	}
}

// The daemon closes its server as soon as it misses the socket.
func TestSlowStopIsAnswered(t *testing.T) {
	t.Parallel()
	servers := make(chan *Server, 1)
	s, c := serveRoutes(t, Options{Stop: func() error {
		closed := make(chan error, 1)
		go func() { closed <- (<-servers).Close() }()
		select {
		case <-closed:
		case <-time.After(grace + grace/4):
		}
		return nil
	}})
	servers <- s
	if _, err := client.Stop(t.Context(), c); err != nil {
		t.Error(err)
	}
}

func TestStop(t *testing.T) {
	_, linked := serveRoutes(t, Options{})
	if _, err := client.Stop(t.Context(), linked); !errors.Is(err, api.ErrBusy) {
		t.Errorf("a linked owner gave %v", err)
	}
	if owner, err := client.Do(t.Context(), linked, api.CallOwner, api.Empty{}); err != nil || !owner.Linked || owner.PID != os.Getpid() {
		t.Errorf("got %+v, %v", owner, err)
	}

	s, c := serveRoutes(t, Options{Stop: func() error { return api.Errorf(api.ErrNoSpace, "cannot save") }})
	if _, err := client.Stop(t.Context(), c); !errors.Is(err, api.ErrNoSpace) {
		t.Errorf("a failure to save gave %v", err)
	}
	<-s.Stopped()
	if _, err := client.Stop(t.Context(), c); !errors.Is(err, client.ErrNoOwner) {
		t.Errorf("a second stop gave %v", err)
	}
}
