// Package engine owns a store: its sandboxes, their mounts and their history.
// The daemon and linked runners are both thin shells around it.
//
// [Engine] has one method for each call of package api, in a file named after the
// command. All are safe for concurrent use, return only [api.Error] values, and
// speak to the user through package notify. The engine never does I/O on its own
// mounts.
//
// This package has the registry, a sandbox's life and the commands. All else is
// in the packages beneath it; docs/architecture.md has the map and the order of
// the locks.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/events"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/steps"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirwatch"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/snapshot"
)

// dirtyBudget is the memory that all mounts together may fill with blocks that
// are not yet in the store.
const dirtyBudget = 64 << 20

// Options configure an engine.
type Options struct {
	// Linked says that this process is a runner, which may use its own mounts.
	Linked bool
	// Log hears of failures that no caller waits for. Nil discards them.
	Log *slog.Logger
	// Settings is the file of the user's settings for the sandboxes that name none.
	Settings string
	// Store configures the object store.
	Store cas.Options
}

// Engine is an open store.
type Engine struct {
	dir string
	// advisedStore is how suggested commands name the store: dir, or "" for the default one.
	advisedStore string
	opts         Options
	store        *cas.Store
	trees        *snapshot.Store
	budget       *fusefs.Budget

	sandboxes  *registry
	catalog    *workspace.Catalog
	dirs       *realdir.Dirs
	watcher    *dirwatch.Watcher
	escapes    escapeFinder
	gc         *gc.Collector
	steps      *steps.Table
	events     *events.Feed
	containers *containers.Engines
	// firstUse lets one of several first runs or hooks in a project make its sandbox.
	// A project inside another waits for that one, as its import would in any case.
	firstUse realdir.Locks

	// life ends when Close begins, and calls counts the work that Close must wait
	// for. admitting keeps a call from being counted after life has ended.
	life      context.Context
	end       context.CancelFunc
	calls     sync.WaitGroup
	admitting sync.Mutex
	closing   sync.Once
	closeErr  error
}

// Open takes the store at dir, making it if need be. It completes interrupted
// commits and brings back the sandboxes that were mounted at a crash.
func Open(dir string, opts Options) (*Engine, error) {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	store, err := cas.Open(dir, opts.Store)
	if err != nil {
		return nil, explain("use the store", err)
	}
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, explain("open the store", errors.Join(err, store.Close()))
	}
	e := &Engine{
		dir: dir, advisedStore: advice.StoreUnlessDefault(dir), opts: opts, store: store, trees: snapshot.NewStore(store),
		budget: fusefs.NewBudget(dirtyBudget), sandboxes: newRegistry(dir), catalog: workspace.NewCatalog(dir),
		watcher: dirwatch.New(0),
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.connectParts()
	e.loadSandboxes()
	sweepNotes(e)
	e.calls.Go(func() { e.gc.Run(e.life) })
	e.calls.Go(func() { e.dirs.Watches.Run(e.life) })
	return e, nil
}

// Dir is the store's directory.
func (e *Engine) Dir() string { return e.dir }

// Idle reports whether the process could leave without anyone noticing.
func (e *Engine) Idle() bool {
	return e.steps.Idle() && !e.gc.Busy() && !e.dirs.Watches.Needed() &&
		!slices.ContainsFunc(e.sandboxes.withTrials(), (*sandbox).needsOwner)
}

// DropCache gives up the memory of what can be read from the store again.
func (e *Engine) DropCache() { e.trees.DropCache() }

// Watches says how each real directory that was read lately is watched.
func (e *Engine) Watches() []api.Watch { return e.dirs.Watches.Describe() }

// ReadyToClose fails if Close would lose changes that wait for room on the disk.
// Other failures may never pass, so they are left for Close to report.
func (e *Engine) ReadyToClose(ctx context.Context) error {
	leave, err := e.enterBackground()
	if err != nil {
		return nil //nolint:nilerr // It is closing already.
	}
	defer leave()
	if err = e.gc.SaveMounts(ctx); !gc.IsFull(err) {
		err = e.store.SyncUrgently()
	}
	if !gc.IsFull(err) {
		return nil
	}
	return api.Errorf(api.ErrNoSpace, "%w\nThe daemon goes on, since it holds changes that are not saved. \"kill %d\" ends it and loses them.",
		explain("stop the daemon", err), os.Getpid())
}

// Close interrupts running calls, records open steps as incomplete, and saves
// and unmounts every sandbox.
func (e *Engine) Close() error {
	e.closing.Do(func() {
		e.admitting.Lock()
		e.end()
		e.admitting.Unlock()
		e.calls.Wait()
		_ = e.gc.SaveMounts(context.Background()) // shutDown meets any failure again
		var errs []error
		for _, s := range e.sandboxes.withTrials() {
			errs = append(errs, s.shutDown())
		}
		e.watcher.Close()
		err := errors.Join(append(errs, e.catalog.Close(), e.containers.Close(), e.store.Close())...)
		if gc.IsFull(err) {
			// It is too late for the usual advice to try again.
			err = api.Errorf(api.ErrNoSpace, "%w\nThe changes that were waiting for room on the disk are lost.", err)
		}
		e.closeErr = explain("close the store", err)
	})
	return e.closeErr
}
