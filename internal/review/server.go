package review

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

//go:embed web/*.html web/*.css web/*.js web/*.svg
var embedded embed.FS

// Server serves the page for one project.
type Server struct {
	listener net.Listener
	secret   string
	project  project
}

// Listen finds the project that target means, and takes a port of the loopback
// address: any free one if port is zero. The project need not have a sandbox yet.
func Listen(ctx context.Context, c client.Client, target api.Target, port uint16) (*Server, error) {
	first, err := firstSandbox(notify.Silenced(ctx), c, target)
	if err != nil {
		return nil, err
	}
	address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
	listener, err := net.Listen("tcp", address.String())
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, api.Errorf(api.ErrUnavailable, "cannot listen on %s: %w\nChoose another --port, or leave it out.", address, errno)
	} else if err != nil {
		return nil, err
	}
	// A daemon that the user stops is to stay stopped, until they ask for it on the page.
	c.NoStart = true
	return &Server{listener: listener, secret: rand.Text(), project: project{client: c, first: first.ID, source: cmp.Or(first.Source, target.Cwd)}}, nil
}

// firstSandbox returns the sandbox that the page opens on: the one that target means,
// or else the project's newest. It is zero if the project has none.
func firstSandbox(ctx context.Context, c client.Client, target api.Target) (api.Sandbox, error) {
	sandbox, err := client.Do(ctx, c, api.CallLocate, target)
	if err == nil || target.Sandbox != "" {
		return sandbox, err
	}
	all, err := client.Do(ctx, c, api.CallProject, target)
	if err != nil || len(all) == 0 {
		return api.Sandbox{}, err
	}
	return slices.MaxFunc(all, func(a, b api.ProjectSandbox) int { return a.Created.Compare(b.Created) }).Sandbox, nil
}

// Address is where the page is. It holds the secret.
func (s *Server) Address() string {
	return "http://" + s.listener.Addr().String() + "/" + s.secret + "/"
}

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	handler, err := s.handler()
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           guard(s.listener.Addr().String(), s.secret, handler),
		ConnContext:       withPeerCheck,
		ReadHeaderTimeout: 30 * time.Second,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) handler() (http.Handler, error) {
	web, err := fs.Sub(embedded, "web")
	if err != nil {
		return nil, err
	}
	index, err := template.ParseFS(web, "index.html")
	if err != nil {
		return nil, err
	}
	// The page names every module, so that the browser fetches them all at once.
	modules, err := fs.Glob(web, "*.js")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		// A browser that has gone needs no answer.
		_ = index.Execute(w, map[string]any{"Modules": modules, "Sandbox": s.project.first, "Source": shortened(string(s.project.source))})
	})
	mux.Handle("GET /{file}", http.FileServerFS(web))
	mux.HandleFunc("GET /events", s.project.relayEvents)
	for name, handler := range s.project.calls() {
		mux.Handle("POST /call/"+name, handler)
	}
	return mux, nil
}

// shortened writes a path in the home directory with a tilde.
func shortened(path string) string {
	if below, ok := abspath.Below(os.Getenv("HOME"), path); ok {
		return "~/" + below
	}
	return path
}
