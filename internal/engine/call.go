package engine

import (
	"cmp"
	"context"
	"strings"

	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// A command's method is one of these wrappers around a function. Each takes a verb,
// which completes "cannot ..." in the call's error.
//
//	call      about the store as a whole
//	reading   looks at one sandbox, beside any other call
//	streaming the same, and writes to a client that may be slow
//	changing  has one sandbox's history, source and mount to itself

func call[R any](ctx context.Context, e *Engine, verb string, fn func(context.Context) (R, error)) (R, error) {
	return pinned(ctx, e, verb, "", func(ctx context.Context, _ *gc.Pin) (R, error) { return fn(ctx) })
}

func reading[R any](ctx context.Context, e *Engine, verb string, t api.Target, fn func(context.Context, *sandbox) (R, error)) (R, error) {
	return streaming(ctx, e, verb, t, func(ctx context.Context, s *sandbox, _ *gc.Pin) (R, error) { return fn(ctx, s) })
}

// streaming hands fn the call's pin. Before it writes, fn narrows that to the trees
// it reads, so that a slow client does not hold up the collector.
func streaming[R any](ctx context.Context, e *Engine, verb string, t api.Target, fn func(context.Context, *sandbox, *gc.Pin) (R, error)) (R, error) {
	return pinned(ctx, e, verb, t.Sandbox, func(ctx context.Context, pin *gc.Pin) (result R, err error) {
		s, err := e.sandboxes.choose(t)
		if err != nil {
			return result, err
		}
		// A record that may be out of date would give wrong answers.
		if err := cmp.Or(s.unreadable, e.store.Doubt()); err != nil {
			return result, err
		}
		if s.rec.State().Incomplete {
			return result, api.Errorf(api.ErrBusy,
				"the sandbox %s is being made or removed\nIf that failed, \"snapfs rm -s %[1]s\" clears it away.", s.name)
		}
		return fn(ctx, s, pin)
	})
}

func changing[R any](ctx context.Context, e *Engine, verb string, t api.Target, fn func(context.Context, *sandbox) (R, error)) (R, error) {
	return reading(ctx, e, verb, t, func(ctx context.Context, s *sandbox) (result R, err error) {
		if err := s.lockForChange(ctx); err != nil {
			return result, err
		}
		defer s.unlock()
		defer s.containers.Settle(ctx)
		return fn(ctx, s)
	})
}

// pinned runs a call that the collector must wait for, since it may use any object.
func pinned[R any](ctx context.Context, e *Engine, verb, sandbox string, fn func(context.Context, *gc.Pin) (R, error)) (R, error) {
	return unpinned(ctx, e, verb, sandbox, func(ctx context.Context) (R, error) {
		pin := e.gc.Pin(verb)
		defer pin.Release()
		return fn(ctx, pin)
	})
}

// unpinned runs any call, until it ends or the engine closes. The commands that its
// notes and its error suggest get the flags --store and -s, if the caller needed them.
func unpinned[R any](ctx context.Context, e *Engine, verb, sandbox string, fn func(context.Context) (R, error)) (result R, err error) {
	name, _, _ := strings.Cut(sandbox, record.IDMark)
	scope := advice.Scope{Store: e.advisedStore, Sandbox: name}
	if err := e.admit(); err != nil {
		return result, explain(verb, err)
	}
	defer e.calls.Done()
	ctx, cancel := context.WithCancel(notify.Rewording(ctx, scope.Complete))
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	if err = ctx.Err(); err == nil {
		result, err = fn(ctx)
	}
	return result, api.Reword(explain(verb, err), scope.Complete)
}

// admit adds one to e.calls, unless the engine is closing.
func (e *Engine) admit() error {
	e.admitting.Lock()
	defer e.admitting.Unlock()
	if e.life.Err() != nil {
		return api.Errorf(api.ErrClosed, "the store has been closed")
	}
	e.calls.Add(1)
	return nil
}

// enterBackground admits work that no client asked for. Until leave is called,
// the engine stays open and the collector spares what that work uses.
func (e *Engine) enterBackground() (leave func(), err error) {
	if err := e.admit(); err != nil {
		return nil, err
	}
	unpin := e.store.Pin()
	return func() {
		unpin()
		e.calls.Done()
	}, nil
}
