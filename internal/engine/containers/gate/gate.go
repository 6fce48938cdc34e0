// Package gate stands between the devcontainer program and the container engine
// while a project is made, and corrects each request for one of its containers.
//
// A mount can come from devcontainer.json, runArgs, a Feature, an image's label or
// any Compose file. They all meet in that request, before anything has run.
package gate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/docker/docker/client"

	"github.com/snapfs-go/snapfs/container"
)

// Bind is a path of the host that a container has at Target.
type Bind struct{ Source, Target string }

// Rules say how a project's containers are corrected.
type Rules struct {
	// Project is the name of the [container.Project]. Other containers pass unchanged.
	Project string
	// Redirect returns what a service gets in place of a bind, or refuses it.
	Redirect func(service string, wanted Bind) (Bind, error)
	// Check refuses a mount that a service must not have.
	Check func(service string, m container.Mount) error
	// OwnVolumes names volumes of which the project gets its own.
	OwnVolumes []string
	// Note tells the user of a correction.
	Note func(format string, args ...any)
}

// Gate is a socket that passes the Engine API on.
type Gate struct {
	rules Rules
	// dir holds the gate's socket, and engine is the path of the engine's.
	dir, engine string
	api         *client.Client
	proxy       *httputil.ReverseProxy
	server      *http.Server
	hangUp      context.CancelFunc
	// renamed maps the names that were taken to their replacements. It is guarded by creating.
	renamed map[string]string

	mu      sync.Mutex // guards refusal
	refusal error
}

// creating is held from the search for a free name or port until the container has
// been made, so that forks which start together see each other.
var creating sync.Mutex

// vitalCall matches the calls that make a container or a network, and the one that starts a container.
var vitalCall = regexp.MustCompile(`^(?:/v[\d.]+)?/(?:(containers|networks)/create|containers/([^/]+)/start)$`)

// Open starts a gate to the engine at host, which is a unix:// address.
func Open(ctx context.Context, host string, rules Rules) (_ *Gate, err error) {
	g := &Gate{rules: rules, engine: strings.TrimPrefix(host, "unix://"), renamed: map[string]string{}}
	if g.api, err = client.NewClientWithOpts(client.WithHost(host), client.WithAPIVersionNegotiation()); err != nil {
		return nil, err
	}
	if g.dir, err = os.MkdirTemp("", "snapfs"); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", g.socket())
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w\nStart the daemon with another TMPDIR", err), os.Remove(g.dir))
	}
	quiet := log.New(io.Discard, "", 0) // Clients hang up on streams as a matter of course.
	g.proxy = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", g.engine)
		}},
		FlushInterval: -1, ModifyResponse: g.noteRefusal, ErrorLog: quiet,
	}
	ctx, g.hangUp = context.WithCancel(ctx)
	g.server = &http.Server{Handler: http.HandlerFunc(g.serve), BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: quiet}
	go func() { _ = g.server.Serve(listener) }() // It returns when the gate is closed.
	return g, nil
}

func (g *Gate) socket() string { return filepath.Join(g.dir, "sock") }

// Host is the gate's address, for DOCKER_HOST.
func (g *Gate) Host() string { return "unix://" + g.socket() }

// Unveil replaces the gate's address by the engine's, in a text that will outlive the gate.
func (g *Gate) Unveil(text string) string { return strings.ReplaceAll(text, g.socket(), g.engine) }

// Close ends all connections, and removes the socket.
func (g *Gate) Close() error {
	g.hangUp()
	return errors.Join(g.server.Close(), g.api.Close(), os.RemoveAll(g.dir))
}

// Refusal returns the first reason for which the gate or the engine did not make
// or start one of the project's containers or networks, or nil.
func (g *Gate) Refusal() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusal
}

func (g *Gate) refuse(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusal = cmp.Or(g.refusal, err)
}

// failure is the body of a failed call.
type failure struct {
	Message string `json:"message"`
}

// purposeKey is the key under which a request's context says what it does for the project, as in "start db".
type purposeKey struct{}

func (g *Gate) serve(w http.ResponseWriter, r *http.Request) {
	var purpose string
	var err error
	switch call := vitalCall.FindStringSubmatch(r.URL.Path); {
	case call == nil || r.Method != http.MethodPost:
	case call[1] == "containers":
		creating.Lock()
		defer creating.Unlock()
		purpose, err = g.correct(r)
	case call[1] == "networks":
		purpose, err = g.purposeOfNetwork(r)
	default:
		purpose = g.purposeOfStart(r.Context(), call[2])
	}
	if err != nil {
		g.refuse(err)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).Encode(failure{err.Error()}) // The user hears of it through Refusal.
		return
	}
	g.proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), purposeKey{}, purpose)))
}

// purposeOfNetwork is "" for a network that is not the project's.
func (g *Gate) purposeOfNetwork(r *http.Request) (string, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return "", err
	}
	setBody(r, body)
	var wanted struct {
		Name   string
		Labels map[string]string
	}
	if err := json.Unmarshal(body, &wanted); err != nil || container.ProjectOf(wanted.Labels) != g.rules.Project {
		return "", err
	}
	return "make the network " + strings.TrimPrefix(wanted.Name, g.rules.Project+"_"), nil
}

// purposeOfStart is "" for a container that is not the project's.
func (g *Gate) purposeOfStart(ctx context.Context, id string) string {
	info, err := g.api.ContainerInspect(ctx, id)
	if err != nil || info.Config == nil || container.ProjectOf(info.Config.Labels) != g.rules.Project {
		return ""
	}
	return "start " + container.ServiceOf(info.Config.Labels)
}

func setBody(r *http.Request, body []byte) {
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
}

// noteRefusal keeps the engine's own words, which the programs bury in their logs.
func (g *Gate) noteRefusal(answer *http.Response) error {
	purpose, _ := answer.Request.Context().Value(purposeKey{}).(string)
	// After "not found" a client pulls the image and asks again.
	if purpose == "" || answer.StatusCode < http.StatusBadRequest || answer.StatusCode == http.StatusNotFound {
		return nil
	}
	body, err := io.ReadAll(answer.Body)
	if err := errors.Join(err, answer.Body.Close()); err != nil {
		return err
	}
	answer.Body = io.NopCloser(bytes.NewReader(body))
	var said failure
	if json.Unmarshal(body, &said) != nil {
		said.Message = string(body)
	}
	g.refuse(fmt.Errorf("the engine cannot %s: %s\nMend that and run the command again. "+
		"If a port, an address or a subnet is taken, stop what has it, or take it out of the devcontainer's files", purpose, said.Message))
	return nil
}
