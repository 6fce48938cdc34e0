package engine

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/snapshot"
)

// sandbox is one named view of a source.
type sandbox struct {
	e     *Engine
	name  string
	space workspace
	// trees counts what is written through it against the allowance.
	trees *snapshot.Store
	// unreadable is why its record could not be loaded. It can only be removed.
	unreadable error
	// secretSource is the source with any password, until a strategy has had it.
	secretSource string

	// op is held, by sending, through each call that changes history, the
	// source or the mount. It is a channel so that waiting can be cancelled.
	op chan struct{}
	// pub is held from taking a cut until it is published, so that the ref
	// never goes back to an older one. fsync takes it, so it is never held
	// while waiting for the disk or the kernel.
	pub sync.Mutex
	// behind says that the ref lags state. Guarded by pub.
	behind bool
	// removed is set with both op and pub held.
	removed bool
	// condemned is set, with op held, while the sandbox is removed at a user's
	// word. Only then may files go that the store lacks.
	condemned bool

	state   atomic.Pointer[state]
	lastIno atomic.Uint64
	added   atomic.Int64
	credit  atomic.Int64
	problem atomic.Pointer[string]
	covered atomic.Pointer[[]string] // the strays under its mount
	tags    tagIndex
	fleet   fleet
	counted recounts
}

func (e *Engine) newSandbox(name string, st state) *sandbox {
	s := &sandbox{e: e, name: name, op: make(chan struct{}, 1)}
	s.state.Store(&st)
	s.lastIno.Store(max(st.LastIno, firstIno))
	s.added.Store(st.Added)
	s.trees = e.trees.Via(meter{e.store, &s.added, &s.credit})
	switch b, _ := e.catalog.builtIn(st.Strategy); {
	case st.isContainer():
		s.space = noSpace{s: s}
	case b.driver != nil:
		s.space = newDirSpace(s, b.driver)
	case e.delegates(st.Strategy):
		s.space = &delegate{s: s}
	default:
		s.space = newViewSpace(s)
	}
	return s
}

func (s *sandbox) now() *state                { return s.state.Load() }
func (s *sandbox) head() *snapshot.Checkpoint { return s.now().head }
func (s *sandbox) path() string               { return string(s.now().Path) }
func (s *sandbox) source() string             { return string(s.now().Source) }
func (s *sandbox) newIno() uint64             { return s.lastIno.Add(1) }

// id is a name that no later sandbox gets, so that a runner's stale handle
// cannot reach, or remove, a namesake.
func (s *sandbox) id() string {
	return s.name + idMark + strconv.FormatInt(s.now().Created.UnixNano(), 36)
}

// idMark stands in no name.
const idMark = "@"

// inPlace reports whether the sandbox is its source.
func (s *sandbox) inPlace() bool { return s.path() != "" && s.path() == s.source() }

func (s *sandbox) isMounted() bool { return s.space.isMount() && s.space.attached() }

// needsOwner reports whether the sandbox would suffer if this process left.
func (s *sandbox) needsOwner() bool {
	return s.isMounted() || s.hasLedger() && s.unreadable == nil && s.loss() == nil
}

func (s *sandbox) merger() changeset.Merger {
	return changeset.Merger{
		Trees: s.trees, NewIno: s.newIno, Now: time.Now(),
		TempDir: filepath.Join(s.e.dir, scratchDir), Name: s.name, InPlace: s.inPlace(),
	}
}

func (s *sandbox) lock(ctx context.Context) error {
	select {
	case s.op <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.removed {
		s.unlock()
		return api.Errorf(api.ErrNotFound, "the sandbox %s has been removed", s.name)
	}
	return nil
}

func (s *sandbox) unlock() { <-s.op }

// begin is lock for a call that builds on the history, which an interrupted
// landing must first complete.
func (s *sandbox) begin(ctx context.Context) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	err := s.resume(ctx)
	if err != nil {
		s.unlock()
	}
	return err
}

// resume completes an interrupted landing. One in the sandbox's own directory
// must not go to whatever else has that path now.
func (s *sandbox) resume(ctx context.Context) error {
	if l := s.now().Landing; l != nil && string(l.Dir) == s.path() && !s.inPlace() {
		if err := s.mountAt(ctx, s.path()); err != nil {
			return err
		}
	}
	return s.resumeLanding(ctx)
}

// publish makes st the sandbox's state. It is durable at the next sync. The
// caller holds pub.
func (s *sandbox) publish(st state) error {
	if s.removed {
		return nil
	}
	st.Head, st.LastIno, st.Added = st.head.ID, s.lastIno.Load(), s.added.Load()
	if err := s.putRecord(&st); err != nil {
		return err
	}
	s.state.Store(&st)
	s.behind = false
	return nil
}

// insist is publish for a state that is already a fact. If the store refuses
// it, it stands all the same, and the next save tries again.
func (s *sandbox) insist(st state) error {
	err := s.publish(st)
	if err != nil {
		s.state.Store(&st)
		s.behind = true
	}
	return err
}

// amend durably publishes a change that needs no new cut.
func (s *sandbox) amend(change func(*state)) error {
	s.pub.Lock()
	st := *s.now()
	change(&st)
	err := s.publish(st)
	s.pub.Unlock()
	if err != nil {
		return err
	}
	return s.e.store.SyncUrgently()
}

// save takes a cut and publishes it as the working tree, without syncing. If
// extend is not nil, it may add to the history in the same breath.
func (s *sandbox) save(ctx context.Context, extend func(*state) error) (snapshot.Entry, error) {
	ctx, release, err := s.space.hold(ctx)
	if err != nil {
		return snapshot.Entry{}, err
	}
	defer release()
	s.pub.Lock()
	defer s.pub.Unlock()
	old := s.now()
	st := *old
	if st.Work, err = s.space.cut(ctx); err == nil && extend != nil {
		err = extend(&st)
	}
	if err == nil && (s.behind || st.Work != old.Work || st.head != old.head) {
		err = s.publish(st)
	}
	return st.Work, err
}

// present returns the sandbox's tree as it is now.
func (s *sandbox) present(ctx context.Context) (snapshot.Entry, error) {
	s.flushMappings(ctx)
	return s.save(ctx, nil)
}

// flush makes the working tree durable.
func (s *sandbox) flush(ctx context.Context) error {
	if _, err := s.present(ctx); err != nil {
		return err
	}
	return s.e.store.Sync()
}

// setProblem keeps a failure that no caller heard of for ls and status, or
// clears it.
func (s *sandbox) setProblem(verb string, err error) {
	if err == nil {
		s.problem.Store(nil)
		return
	}
	text := explain(verb, err).Error()
	if old := s.problem.Swap(&text); old == nil || *old != text {
		s.e.opts.Log.Error(text, "sandbox", s.name)
	}
}

func (s *sandbox) describe() api.Sandbox {
	st := s.now()
	out := api.Sandbox{
		Name: s.name, ID: s.id(), Source: st.Source, Path: st.Path, Strategy: st.Strategy, Type: st.Type,
		Created: st.Created, ResourceID: st.ResourceID, Mounted: s.space.attached(),
	}
	if st.head != nil {
		out.Head = st.head.Number
	}
	if problem := s.problem.Load(); problem != nil {
		out.Problem = *problem
	} else if err := s.loss(); err != nil {
		out.Problem = err.Error()
	}
	out.Problem = advice.Scope{Store: s.e.named, Sandbox: s.name}.Complete(out.Problem)
	return out
}

// shutDown leaves the sandbox saved and unmounted, when the engine closes.
func (s *sandbox) shutDown() error {
	ctx := context.Background()
	if s.unreadable != nil || s.lock(ctx) != nil {
		return nil
	}
	defer s.unlock()
	var errs []error
	for _, st := range s.e.stepsOf(s) {
		_, err := s.recordStep(ctx, st, api.EndStepRequest{Incomplete: true})
		errs = append(errs, err)
	}
	if s.isMounted() {
		errs = append(errs, s.unmount(ctx))
	}
	s.space.close()
	return errors.Join(errs...)
}
