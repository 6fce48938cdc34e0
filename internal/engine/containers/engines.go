// Package containers runs a sandbox's commands in containers, and keeps the
// containers' files in step with the sandbox's history.
//
// [Engines] holds a store's connections to container engines, and a [Set] holds
// the containers of one sandbox. The plain functions work on the states that
// checkpoints store, in which no states at all stand for the base.
package containers

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

// privateDir, in the store, holds enginesFile and a file for each sandbox that has
// containers. Those may hold secrets, so they are not objects, which a push sends.
const (
	privateDir  = "containers"
	enginesFile = "engines"
)

// Engines is the container engines that a store has used. It is safe for concurrent use.
type Engines struct {
	storeDir string
	sets     func() []*Set
	resolve  func(path string) (string, error)

	// sweeping is held for reading while containers or images may be made, and for
	// writing by the sweep. The sweep never waits for it, so readers may nest.
	sweeping sync.RWMutex

	// mu guards open, seed and enginesFile. It is never held while waiting for an engine.
	mu   sync.Mutex
	open map[container.Endpoint]*container.Engine
	// seed is the one in enginesFile, or the one that the file will get.
	seed string
}

// usedEngines is the content of enginesFile.
type usedEngines struct {
	// Seed goes into the label that marks the store's containers and images.
	Seed      string               `json:"seed"`
	Endpoints []container.Endpoint `json:"endpoints"`
}

// NewEngines returns the engines of the store in storeDir. The function sets lists
// the Set of every sandbox, and resolve follows the symlinks of a path on the host.
func NewEngines(storeDir string, sets func() []*Set, resolve func(path string) (string, error)) *Engines {
	return &Engines{storeDir: storeDir, sets: sets, resolve: resolve, open: map[container.Endpoint]*container.Engine{}}
}

// Close ends the connections. No other call may be running.
func (e *Engines) Close() (err error) {
	for _, engine := range e.open {
		err = errors.Join(err, engine.Close())
	}
	return err
}

func (e *Engines) path(name string) string { return filepath.Join(e.storeDir, privateDir, name) }

func (e *Engines) readUsed() (used usedEngines, err error) {
	err = readPrivate(e.path(enginesFile), &used)
	return used, err
}

// connect returns the connection to an engine, which it makes on first use.
func (e *Engines) connect(ctx context.Context, at container.Endpoint) (*container.Engine, error) {
	known, seed, err := e.lookup(at)
	if known != nil || err != nil {
		return known, err
	}
	// The path is part of the label, so that a copy of a store never sweeps the original's containers.
	engine, err := container.Connect(ctx, at, container.Options{Store: shortHash(seed + e.storeDir)})
	if err != nil {
		return nil, err
	}
	kept, err := e.add(at, engine)
	if kept != engine {
		err = errors.Join(err, engine.Close())
	}
	return kept, err
}

// lookup returns an open connection, or else the seed for a new one.
func (e *Engines) lookup(at container.Endpoint) (known *container.Engine, seed string, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.seed == "" {
		used, err := e.readUsed()
		if err != nil {
			return nil, "", err
		}
		e.seed = cmp.Or(used.Seed, rand.Text())
	}
	return e.open[at], e.seed, nil
}

// add records a new connection and returns it, or returns the one that another
// call has made meanwhile.
func (e *Engines) add(at container.Endpoint, engine *container.Engine) (*container.Engine, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if known := e.open[at]; known != nil {
		return known, nil
	}
	used, err := e.readUsed()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(used.Endpoints, at) {
		data, err := json.Marshal(usedEngines{Seed: e.seed, Endpoints: append(used.Endpoints, at)})
		if err != nil {
			return nil, err
		}
		if err := writePrivate(e.path(enginesFile), data); err != nil {
			return nil, err
		}
	}
	e.open[at] = engine
	return engine, nil
}

func shortHash(text string) string { return cas.Sum([]byte(text)).String()[:10] }

// readPrivate decodes a file into v, unless the file is missing.
func readPrivate(file string, v any) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s is malformed: %w\nDelete it; snapfs then makes new containers from the checkpoints", file, err)
	}
	return nil
}

// writePrivate durably replaces a file that only this user may read.
func writePrivate(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	temp := strings.TrimSuffix(file, ".json") + ".new"
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return vfs.Publish(f, data, file)
}
