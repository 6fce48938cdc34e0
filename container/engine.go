package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/client"
)

var (
	// ErrUnreachable reports that there is no engine, or that it stopped answering.
	ErrUnreachable = errors.New("the container engine cannot be reached")
	// ErrGone reports a container that does not exist.
	ErrGone = errors.New("no such container")
	// ErrPaused reports a container that is paused.
	ErrPaused = errors.New("the container is paused")
	// ErrNoImage reports an image that is not there and cannot be pulled.
	ErrNoImage = errors.New("cannot get the image")
)

const (
	startAnEngine = `Start Docker, or Podman's socket ("systemctl --user start podman.socket"), or set DOCKER_HOST`
	// answerTime is how long an engine gets to show that it is there.
	answerTime = 20 * time.Second
)

// Options adjust [Connect].
type Options struct {
	// Store marks what is made, so that stores never remove each other's
	// containers and images. It is a few lower-case letters and digits.
	Store string
	// APIOnly leaves the engine's directories alone even if they can be read.
	APIOnly bool
}

// Engine is a connection to Docker or Podman. It is safe for concurrent use.
type Engine struct {
	api      *client.Client
	endpoint Endpoint
	store    string
	arch     string
	podman   bool
	// direct says that the engine's directories may be ours to read, and that
	// they would show owners as containers see them.
	direct bool
	// apiOnly says that they are not to be read at all.
	apiOnly bool
	// driver is the name of the engine's storage driver.
	driver string
	// rootless says that the engine runs in a user namespace, and remapped that its containers do.
	rootless, remapped bool
	// readers is a pointer so that an Engine stays comparable, as it was released.
	readers *readerPool
}

// Connect reaches an engine.
func Connect(ctx context.Context, at Endpoint, opts Options) (*Engine, error) {
	if !at.Local() && !strings.HasPrefix(at.Host, "tcp://") {
		return nil, fmt.Errorf("%w at %q: only unix:// and tcp:// are spoken\nForward its socket (\"ssh -L\") and set DOCKER_HOST to that", ErrUnreachable, at.Host)
	}
	with := []client.Opt{client.WithHost(at.Host), client.WithAPIVersionNegotiation()}
	if at.Certs != "" {
		with = append(with, client.WithTLSClientConfig(
			filepath.Join(at.Certs, "ca.pem"), filepath.Join(at.Certs, "cert.pem"), filepath.Join(at.Certs, "key.pem")))
	}
	e := &Engine{endpoint: at, store: opts.Store, apiOnly: opts.APIOnly}
	e.readers = &readerPool{e: e}
	var err error
	if e.api, err = client.NewClientWithOpts(with...); err != nil {
		return nil, e.unreachable(err)
	}
	if err := e.ping(ctx); err != nil {
		return nil, err
	}
	// These have no such limit: Podman runs a dozen programs for each answer.
	version, err := e.api.ServerVersion(ctx)
	if err != nil {
		return nil, e.unreachable(err)
	}
	e.arch = version.Arch
	e.podman = slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return strings.HasPrefix(c.Name, "Podman") })
	if opts.APIOnly {
		return e, nil
	}
	info, err := e.api.Info(ctx)
	if err != nil {
		return nil, e.unreachable(err)
	}
	e.driver = info.Driver
	e.rootless = slices.Contains(info.SecurityOptions, "name=rootless") || slices.Contains(info.DriverStatus, [2]string{"userxattr", "true"})
	e.remapped = slices.Contains(info.SecurityOptions, "name=userns")
	e.direct = at.Local() && os.Geteuid() == 0 && !e.rootless
	return e, nil
}

// Close ends the connection. Containers keep running, but for those that read layers.
func (e *Engine) Close() error {
	e.readers.stopAll()
	return e.api.Close()
}

func (e *Engine) unreachable(cause error) error {
	return fmt.Errorf("%w at %s: %w\n%s", ErrUnreachable, e.endpoint.Host, cause, startAnEngine)
}

func (e *Engine) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	if _, err := e.api.Ping(ctx); err != nil {
		return e.unreachable(err)
	}
	return nil
}

// explain gives a failure its kind. An engine that dies shows as a broken
// stream of any sort, so it is asked whether it is still there.
func (e *Engine) explain(ctx context.Context, doing string, err error) error {
	if err == nil || errors.Is(err, ErrUnreachable) {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := e.ping(ctx); err != nil {
		return err
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// unlessMissing passes on any error but that of a thing which is not there.
func unlessMissing(err error) error {
	if cerrdefs.IsNotFound(err) {
		return nil
	}
	return err
}
