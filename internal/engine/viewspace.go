package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/snapshot"
)

// saveDelay is how long a change that nobody synced may stay unsaved.
const saveDelay = time.Second

// viewSpace is the workspace of the snapshot strategy: a view in memory,
// mounted through FUSE.
type viewSpace struct {
	s     *sandbox
	view  *fusefs.View
	mount atomic.Pointer[fusefs.Mounted]
	// saveDue says that a timer is set to save the working tree.
	saveDue atomic.Bool
}

func newViewSpace(s *sandbox) *viewSpace {
	v := &viewSpace{s: s}
	v.view = fusefs.NewView(s.trees, s.now().Work, fusefs.Options{
		Budget: s.e.budget, NewIno: s.newIno, Pin: s.e.store.Pin, StatDir: s.e.dir,
		Sync: v.sync, Dirtied: v.saveSoon, Admit: v.admit, Owner: s.owner,
	})
	return v
}

func (v *viewSpace) attached() bool { return v.mount.Load() != nil }
func (v *viewSpace) isMount() bool  { return true }
func (v *viewSpace) close()         { v.view.Close() }

func (v *viewSpace) live(entry func(snapshot.Entry), block func(cas.Hash)) { v.view.Live(entry, block) }

func (v *viewSpace) create(ctx context.Context, _ bool) error { return v.attach(ctx) }
func (v *viewSpace) discard(context.Context) error            { return nil }

func (v *viewSpace) hold(ctx context.Context) (context.Context, func(), error) {
	return ctx, func() {}, nil
}

func (v *viewSpace) attach(context.Context) error {
	s := v.s
	m, err := fusefs.Mount(v.view, s.path(), fusefs.MountOptions{
		Name:       mounttab.Label{Sandbox: s.name, Store: s.e.dir}.Source(),
		AllowOther: s.now().AllowOther, NoDevices: s.now().Travelled, Watchdog: s.e.opts.Linked,
	})
	if err != nil {
		return err
	}
	v.mount.Store(m)
	go v.watch(m)
	return nil
}

// watch notices that someone else unmounted the sandbox.
func (v *viewSpace) watch(m *fusefs.Mounted) {
	<-m.Done()
	leave, err := v.s.e.enter()
	if err != nil {
		return
	}
	defer leave()
	ctx := v.s.e.life
	if v.s.lock(ctx) != nil {
		return
	}
	defer v.s.unlock()
	if v.mount.Load() == m {
		v.s.setProblem("save the sandbox", v.s.unmount(ctx))
	}
}

func (v *viewSpace) detach(context.Context) error {
	m := v.mount.Load()
	if m == nil {
		return nil
	}
	if err := m.Close(); err != nil {
		return fmt.Errorf("unmount %s: %w", v.s.path(), err)
	}
	v.mount.Store(nil)
	return nil
}

func (v *viewSpace) cut(context.Context) (snapshot.Entry, error) { return v.view.Cut() }

func (v *viewSpace) replace(_ context.Context, plan func(snapshot.Entry) (transition, error)) error {
	swapped, err := v.swap(plan)
	if swapped != nil {
		swapped.Invalidate()
	}
	if err != nil {
		return err
	}
	return v.s.e.store.Sync()
}

// replacerFor returns the workspace's replace for a checkpoint of that kind.
// Updates and undos merge, which may take long and may run git.
func (s *sandbox) replacerFor(kind snapshot.Kind) func(context.Context, func(snapshot.Entry) (transition, error)) error {
	if v, ok := s.space.(*viewSpace); ok && (kind == snapshot.KindUpdate || kind == snapshot.KindUndo) {
		return v.replaceUnfrozen
	}
	return s.space.replace
}

// errOutdated says that the sandbox changed while a plan was made.
var errOutdated = errors.New("the plan is out of date")

// replaceUnfrozen is replace for a plan that may be slow and can be repeated.
// Programs go on writing while it runs, and if one does, it runs again. So that
// a constant writer cannot put it off for ever, the last run holds them up.
func (v *viewSpace) replaceUnfrozen(ctx context.Context, plan func(snapshot.Entry) (transition, error)) error {
	const unfrozenRuns = 2
	for range unfrozenRuns {
		planned, err := v.s.present(ctx)
		if err != nil {
			return err
		}
		t, err := plan(planned)
		if err != nil {
			return err
		}
		err = v.replace(ctx, func(present snapshot.Entry) (transition, error) {
			if present != planned {
				return transition{}, errOutdated
			}
			return t, nil
		})
		if !errors.Is(err, errOutdated) {
			return err
		}
	}
	return v.replace(ctx, plan)
}

func (v *viewSpace) swap(plan func(snapshot.Entry) (transition, error)) (*fusefs.Swapped, error) {
	s := v.s
	s.pub.Lock()
	defer s.pub.Unlock()
	st := *s.now()
	swapped, err := v.view.Swap(func(present snapshot.Entry) (snapshot.Entry, error) {
		t, err := plan(present)
		if err != nil {
			return snapshot.Entry{}, err
		}
		// One ref update covers both: t.after has t.before as its parent.
		st.head, st.Work = t.after, t.tree
		return t.tree, s.publish(st)
	})
	if err != nil {
		// The cut was taken, so no write will set the timer for what it holds.
		v.saveSoon()
	}
	return swapped, err
}

// admit serves a write. One that seems not to fit has the sandbox counted anew,
// which is slow.
func (v *viewSpace) admit(unsaved int64) error {
	if v.s.fits(unsaved) {
		return nil
	}
	v.view.Relieve()
	return v.s.admit(unsaved)
}

// sync serves fsync.
func (v *viewSpace) sync() error {
	defer v.s.e.store.Pin()()
	return v.s.flush(context.Background())
}

func (v *viewSpace) saveSoon() {
	if v.saveDue.CompareAndSwap(false, true) {
		time.AfterFunc(saveDelay, v.saveNow)
	}
}

func (v *viewSpace) saveNow() {
	leave, err := v.s.e.enter()
	if err != nil {
		return // closing saves
	}
	defer leave()
	v.saveDue.Store(false)
	err = v.s.flush(context.Background())
	if errors.Is(err, fusefs.ErrClosed) {
		return // the sandbox has been removed
	}
	if v.s.setProblem("save the sandbox", err); err != nil {
		v.saveSoon()
	}
}
