package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/container"
)

// docks is the container engines that a store has used.
type docks struct {
	// working is held for reading while containers or images may be made, and
	// for writing while those that nothing names are swept away.
	working sync.RWMutex

	// mu guards the fields below and the record. It is never held while an
	// engine is waited for.
	mu   sync.Mutex
	open map[container.Endpoint]*container.Engine
	// seed is the record's, or the one that it will get.
	seed string
}

type docksRecord struct {
	Seed      string               `json:"seed"`
	Endpoints []container.Endpoint `json:"endpoints"`
}

func (e *Engine) readDocks() (rec docksRecord, err error) {
	err = readPrivate(filepath.Join(e.dir, containersDir, docksFile), &rec)
	return rec, err
}

// dock returns the connection to a container engine.
func (e *Engine) dock(ctx context.Context, at container.Endpoint) (*container.Engine, error) {
	known, seed, err := e.knownDock(at)
	if known != nil || err != nil {
		return known, err
	}
	// With the path in it, a copy of a store does not sweep for the original.
	dock, err := container.Connect(ctx, at, container.Options{Store: shortHash(seed + e.dir)})
	if err != nil {
		return nil, err
	}
	kept, err := e.keepDock(at, dock)
	if kept != dock {
		err = errors.Join(err, dock.Close())
	}
	return kept, err
}

// dockAll returns the connections that can be made, and why the others cannot.
func (e *Engine) dockAll(ctx context.Context, endpoints []container.Endpoint) (reached []*container.Engine, err error) {
	for _, at := range endpoints {
		dock, failure := e.dock(ctx, at)
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		reached = append(reached, dock)
	}
	return reached, err
}

// knownDock returns an open connection, or else the seed for a new one.
func (e *Engine) knownDock(at container.Endpoint) (known *container.Engine, seed string, err error) {
	e.docks.mu.Lock()
	defer e.docks.mu.Unlock()
	if e.docks.seed == "" {
		rec, err := e.readDocks()
		if err != nil {
			return nil, "", err
		}
		e.docks.seed = cmp.Or(rec.Seed, rand.Text())
	}
	return e.docks.open[at], e.docks.seed, nil
}

// keepDock records a new connection and returns it, or returns the one that
// another call has made meanwhile.
func (e *Engine) keepDock(at container.Endpoint, dock *container.Engine) (*container.Engine, error) {
	e.docks.mu.Lock()
	defer e.docks.mu.Unlock()
	if known := e.docks.open[at]; known != nil {
		return known, nil
	}
	rec, err := e.readDocks()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(rec.Endpoints, at) {
		data, err := json.Marshal(docksRecord{Seed: e.docks.seed, Endpoints: append(rec.Endpoints, at)})
		if err != nil {
			return nil, err
		}
		if err := writePrivate(filepath.Join(e.dir, containersDir, docksFile), data); err != nil {
			return nil, err
		}
	}
	if e.docks.open == nil {
		e.docks.open = map[container.Endpoint]*container.Engine{}
	}
	e.docks.open[at] = dock
	return dock, nil
}

func (d *docks) close() (err error) {
	for _, dock := range d.open {
		err = errors.Join(err, dock.Close())
	}
	return err
}

func shortHash(text string) string { return cas.Sum([]byte(text)).String()[:10] }
