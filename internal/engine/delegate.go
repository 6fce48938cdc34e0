package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/snapfs-go/snapfs/internal/config/sourceurl"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// delegate is the workspace of a strategy that keeps the sandbox's state
// itself, behind the nine methods: a custom one, or a database's.
//
// The history is still the engine's. Each checkpoint holds the strategy's id
// for that state, and a tree that says what the state was: the sandbox's
// directory if it has one, and otherwise a ledger of its changes.
type delegate struct {
	elsewhere
	s *sandbox
	// mu makes calls to the strategy one after another, as its contract promises.
	mu sync.Mutex
	// lost holds the strategy's word that the sandbox is gone, until a call succeeds.
	lost atomic.Pointer[error]
}

// delegate returns the sandbox's workspace if it is a delegate.
func (s *sandbox) delegate() *delegate {
	d, _ := s.space.(*delegate)
	return d
}

// ownsState fails for a call that needs the engine to hold the sandbox's state.
func (s *sandbox) ownsState(what string) error {
	if s.delegate() == nil {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "the strategy %s has no %s\n\"snapfs strategies\" shows what each can do.", s.now().Strategy, what)
}

// ask makes one call to the strategy. A panic in it fails only that call.
func (d *delegate) ask(ctx context.Context, fn func(strategy.Strategy, strategy.SandboxRef) error) (err error) {
	if err := d.s.refuseIfCopied(); err != nil {
		return err
	}
	st := d.s.now()
	impl, err := d.s.e.catalog.implementation(ctx, st.setup)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			d.s.e.opts.Log.Error("a strategy panicked", "strategy", st.Strategy, "stack", string(debug.Stack()))
			err = fmt.Errorf("the strategy %s panicked: %v", st.Strategy, cause)
		}
	}()
	var ref strategy.SandboxRef
	if st.Ref != nil {
		ref = *st.Ref
	}
	if err = fn(impl, ref); errors.Is(err, api.ErrLost) {
		d.lost.Store(new(err))
	} else if err == nil {
		d.lost.Store(nil)
	}
	return err
}

// loss says why the sandbox is gone or out of reach, if that is known.
func (s *sandbox) loss() error {
	if d := s.delegate(); d != nil {
		if err := d.lost.Load(); err != nil {
			return *err
		}
	}
	return s.refuseIfCopied()
}

func (d *delegate) isMount() bool                { return false }
func (d *delegate) attached() bool               { return d.s.now().Mounted && d.s.loss() == nil }
func (d *delegate) attach(context.Context) error { return d.s.loss() }
func (d *delegate) detach(context.Context) error { return nil }

func (d *delegate) hold(ctx context.Context) (context.Context, func(), error) {
	if d.s.path() == "" {
		return ctx, func() {}, nil
	}
	return d.s.e.holdDir(ctx, d.s.path())
}

func (d *delegate) replace(context.Context, func(snapshot.Entry) (transition, error)) error {
	return d.s.ownsState("way to replace its files")
}

func (d *delegate) create(ctx context.Context, _ bool) error {
	s := d.s
	var ref strategy.SandboxRef
	err := d.ask(ctx, func(impl strategy.Strategy, _ strategy.SandboxRef) (err error) {
		ref, err = impl.Create(ctx, s.now().ResourceID, s.secretSource)
		return err
	})
	s.secretSource = ""
	if err != nil {
		return err
	}
	// A strategy is to see to that itself, but returning its source comes naturally.
	ref.Source = sourceurl.WithoutPassword(ref.Source)
	path := ""
	if ref.Path != "" {
		if path, _, err = s.e.hostPath("", api.Text(filepath.Clean(ref.Path))); err != nil {
			err = fmt.Errorf("the strategy %s gave a bad path: %w", s.now().Strategy, err)
		}
	}
	// Recorded whatever follows, so that Cleanup can be called.
	err = errors.Join(err, s.amend(func(st *state) {
		if st.Ref, st.Path = &ref, api.Text(path); st.Source == "" {
			st.Source = api.Text(ref.Source)
		}
	}))
	if err != nil {
		return err
	}
	first := *s.head()
	if first.Tree, err = d.observe(ctx); err != nil {
		return err
	}
	first.Base = first.Tree
	if err := s.seal(ctx, &first); err != nil {
		return err
	}
	return s.restart(first)
}

func (d *delegate) discard(ctx context.Context) error {
	if st := d.s.now(); st.Ref == nil || st.CopiedFrom != "" {
		return nil
	}
	return d.ask(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) error { return impl.Cleanup(ctx, ref) })
}

func (d *delegate) cut(ctx context.Context) (snapshot.Entry, error) {
	if st := d.s.now(); st.Doomed {
		return st.Work, nil
	}
	if err := d.s.refuseIfCopied(); err != nil {
		return snapshot.Entry{}, err
	}
	return d.observe(ctx)
}

func (d *delegate) observe(ctx context.Context) (snapshot.Entry, error) {
	s := d.s
	if s.path() != "" {
		tree, err := s.e.importDir(ctx, s.path(), nil)
		if err != nil {
			err = fmt.Errorf("read the sandbox's directory %s: %w", phrase.Quote(s.path()), err)
		}
		return tree, err
	}
	changes, err := d.diff(ctx)
	if err != nil {
		return snapshot.Entry{}, err
	}
	return s.writeLedger(changes)
}

func (d *delegate) diff(ctx context.Context) (changes []strategy.Change, err error) {
	err = d.ask(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) error {
		view, err := impl.Diff(ctx, ref)
		changes = view.Changes
		return err
	})
	return changes, err
}

// seal completes the draft of a checkpoint of the present state.
func (s *sandbox) seal(ctx context.Context, c *snapshot.Checkpoint) error {
	d := s.delegate()
	if d == nil {
		return nil
	}
	return d.ask(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) (err error) {
		c.Handle, err = impl.Checkpoint(ctx, ref)
		return err
	})
}
