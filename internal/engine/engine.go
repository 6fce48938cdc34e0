// Package engine owns a store: its sandboxes, their mounts and their history.
// The daemon and linked runners are both thin shells around it.
//
// It has one method for each call of package api. All are safe for concurrent
// use, return only [api.Error] values, and speak through package notify. The
// engine never does I/O on its own mounts.
//
// Locks are taken in this order: sandbox.op, a hold on a real directory,
// sandbox.pub, a view's own locks, Engine.mu. The kernel is only notified with none but sandbox.op held.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/snapshot"
)

// dirtyBudget is the memory that all views together may fill with blocks that
// are not yet in the store.
const dirtyBudget = 64 << 20

// Options configure an engine.
type Options struct {
	// Linked says that this process is a runner, which may use its own mounts.
	Linked bool
	// Log hears of failures that no caller waits for. Nil discards them.
	Log *slog.Logger
	// Store configures the object store.
	Store cas.Options
}

// Engine is an open store.
type Engine struct {
	dir string
	// named is the store as advice must name it: dir, or "" for the default one.
	named   string
	opts    Options
	store   *cas.Store
	trees   *snapshot.Store
	budget  *fusefs.Budget
	catalog *catalog
	upkeep  upkeep
	uses    uses
	vouched vouched

	// life ends when Close begins; calls counts what Close must wait for.
	life    context.Context
	end     context.CancelFunc
	calls   sync.WaitGroup
	closing sync.Once
	closed  error

	// adopting lets one of several first runs or hooks in a project make its sandbox.
	adopting projectLocks
	docks    docks
	hooks    hookState

	mu        sync.Mutex // guards the fields below
	sandboxes map[string]*sandbox
	claims    map[*claim]struct{}
	holds     map[*hold]struct{}
	steps     map[string]*step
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
		dir: dir, opts: opts, store: store, trees: snapshot.NewStore(store), budget: fusefs.NewBudget(dirtyBudget), catalog: newCatalog(dir),
		sandboxes: map[string]*sandbox{}, claims: map[*claim]struct{}{}, holds: map[*hold]struct{}{}, steps: map[string]*step{},
	}
	e.named = advice.StoreUnlessDefault(dir)
	e.life, e.end = context.WithCancel(context.Background())
	e.recover()
	e.startUpkeep()
	return e, nil
}

// Dir is the store's directory.
func (e *Engine) Dir() string { return e.dir }

// Idle reports whether the process could leave without anyone noticing.
func (e *Engine) Idle() bool {
	e.mu.Lock()
	steps := len(e.steps)
	e.mu.Unlock()
	return steps == 0 && !e.hooks.pending() && !e.upkeep.busy() && !slices.ContainsFunc(e.all(), (*sandbox).needsOwner)
}

// Close interrupts running calls, records open steps as incomplete, and saves
// and unmounts every sandbox.
func (e *Engine) Close() error {
	e.closing.Do(func() {
		e.mu.Lock()
		e.end()
		e.mu.Unlock()
		e.calls.Wait()
		_ = e.saveViews(context.Background()) // shutDown meets any failure again
		var errs []error
		for _, s := range e.all() {
			errs = append(errs, s.shutDown())
		}
		e.closed = explainClose(errors.Join(append(errs, e.catalog.close(), e.docks.close(), e.store.Close())...))
	})
	return e.closed
}

// all lists the sandboxes by name.
func (e *Engine) all() []*sandbox {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Values(e.sandboxes), func(a, b *sandbox) int { return strings.Compare(a.name, b.name) })
}

// enter admits a call or a piece of background work, unless the engine is
// closing. Until leave is called, the collector spares what it uses.
func (e *Engine) enter() (leave func(), err error) {
	if err := e.admit(); err != nil {
		return nil, err
	}
	unpin := e.store.Pin()
	return func() {
		unpin()
		e.calls.Done()
	}, nil
}

// admit adds one to e.calls, unless the engine is closing.
func (e *Engine) admit() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() != nil {
		return api.Errorf(api.ErrClosed, "the store has been closed")
	}
	e.calls.Add(1)
	return nil
}

// bound returns a context that also ends when the engine closes.
func (e *Engine) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(e.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// call runs one API call. The verb completes "cannot ..." in its errors.
func call[R any](ctx context.Context, e *Engine, verb string, fn func(context.Context) (R, error)) (result R, err error) {
	ctx, advise := advising(ctx, advice.Scope{Store: e.named})
	defer advise(&err)
	ctx, leave, err := e.enterCall(ctx, verb)
	if err != nil {
		return result, explain(verb, err)
	}
	defer leave()
	ctx, cancel := e.bound(ctx)
	defer cancel()
	if err = ctx.Err(); err == nil {
		result, err = fn(ctx)
	}
	return result, explain(verb, err)
}

// choosing runs a call on the sandbox that t means, whatever state it is in.
func choosing[R any](ctx context.Context, e *Engine, verb string, t api.Target, fn func(context.Context, *sandbox) (R, error)) (_ R, err error) {
	ctx, advise := advising(ctx, scopeOf(t))
	defer advise(&err)
	return call(ctx, e, verb, func(ctx context.Context) (result R, err error) {
		s, err := e.choose(t)
		if err != nil {
			return result, err
		}
		return fn(ctx, s)
	})
}

// reading runs a call that only looks at one sandbox, beside any others.
func reading[R any](ctx context.Context, e *Engine, verb string, t api.Target, fn func(context.Context, *sandbox) (R, error)) (R, error) {
	return choosing(ctx, e, verb, t, func(ctx context.Context, s *sandbox) (result R, err error) {
		// A record that may be out of date would give wrong answers.
		if err := cmp.Or(s.unreadable, e.store.Doubt()); err != nil {
			return result, err
		}
		if s.now().Doomed {
			return result, api.Errorf(api.ErrBusy, "the sandbox %s is being made or removed\nIf that failed, \"snapfs rm -s %[1]s\" clears it away.", s.name)
		}
		return fn(ctx, s)
	})
}

// changing runs a call that has one sandbox's history to itself.
func changing[R any](ctx context.Context, e *Engine, verb string, t api.Target, fn func(context.Context, *sandbox) (R, error)) (R, error) {
	return reading(ctx, e, verb, t, func(ctx context.Context, s *sandbox) (result R, err error) {
		if err := s.begin(ctx); err != nil {
			return result, err
		}
		defer s.unlock()
		return fn(ctx, s)
	})
}
