package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/snapshot"
)

// saveDelay is how long a change that nobody synced may stay unsaved.
const saveDelay = time.Second

// view is the backend of the snapshot strategy: a tree in memory, served through FUSE.
type view struct {
	w     *Workspace
	rec   *record.Handle
	fs    *fusefs.View
	mount atomic.Pointer[fusefs.Mounted]
	// saveDue says that a timer is set to save the working tree.
	saveDue atomic.Bool
	// swapped may be nil.
	swapped func(before, after snapshot.Entry)
}

// OnSwap names the function to call whenever a view has been moved from one tree to
// another. It must be named before the workspace is used. Other kinds never call it.
func (w *Workspace) OnSwap(swapped func(before, after snapshot.Entry)) {
	if w.view != nil {
		w.view.swapped = swapped
	}
}

func newView(w *Workspace) *view {
	rec := w.rec
	v := &view{w: w, rec: rec}
	v.fs = fusefs.NewView(rec.Trees, rec.State().Work, fusefs.Options{
		Budget: w.env.Budget, NewIno: rec.NewIno, Pin: rec.Store.Pin, StatDir: rec.Dir,
		Sync: v.sync, Dirtied: v.saveSoon, Admit: v.admit, Owner: v.owner,
		CompressedLater: func() bool { return rec.Store.Format() > 1 },
	})
	return v
}

func (v *view) create(ctx context.Context, _ string, _ bool) error { return v.attach(ctx) }
func (v *view) discard(context.Context, bool) error                { return nil }
func (v *view) attached() bool                                     { return v.mount.Load() != nil }

func (v *view) read(context.Context, *realdir.Locked) (snapshot.Entry, error) { return v.fs.Cut() }

func (v *view) attach(context.Context) error {
	st := v.rec.State()
	m, err := fusefs.Mount(v.fs, v.rec.Path(), fusefs.MountOptions{
		Name:       mounttab.Label{Sandbox: v.rec.Name, Store: v.rec.Dir}.Source(),
		AllowOther: st.AllowOther, NoDevices: st.FromRemote, Watchdog: v.w.env.Linked,
	})
	if err != nil {
		return err
	}
	v.mount.Store(m)
	go v.watch(m)
	return nil
}

// watch saves the sandbox and records it as unmounted if someone else ends the mount.
func (v *view) watch(m *fusefs.Mounted) {
	<-m.Done()
	leave, err := v.w.env.Enter()
	if err != nil {
		return
	}
	defer leave()
	ctx, unlock, err := v.w.env.Lock()
	if err != nil {
		return
	}
	defer unlock()
	if v.mount.Load() == m {
		v.w.env.BeforeUnmount(ctx)
		v.w.SetProblem("save the sandbox", v.w.Unmount(ctx))
	}
}

func (v *view) detach(context.Context) error {
	m := v.mount.Load()
	if m == nil {
		return nil
	}
	if err := m.Close(); err != nil {
		return fmt.Errorf("unmount %s: %w", v.rec.Path(), err)
	}
	v.mount.Store(nil)
	return nil
}

func (v *view) replace(_ context.Context, plan Plan) error {
	var before, after snapshot.Entry
	swapped, err := v.swap(func(present snapshot.Entry) (record.Transition, error) {
		t, err := plan(present)
		before, after = present, t.Tree
		return t, err
	})
	// This waits for the kernel, so it must come after the record's lock is released.
	if swapped != nil {
		swapped.Invalidate()
		if v.swapped != nil {
			v.swapped(before, after)
		}
	}
	if err != nil {
		return err
	}
	return v.rec.Store.Sync()
}

func (v *view) swap(plan Plan) (*fusefs.Swapped, error) {
	locked := v.rec.Lock()
	defer locked.Unlock()
	swapped, err := v.fs.Swap(func(present snapshot.Entry) (snapshot.Entry, error) {
		t, err := plan(present)
		if err != nil {
			return snapshot.Entry{}, err
		}
		// This publishes t.Before too, since that is the parent of t.After.
		locked.Head, locked.Work = t.After, t.Tree
		return t.Tree, locked.Publish()
	})
	if err != nil {
		// The view now counts its changes as saved, and would not set the timer for them.
		v.saveSoon()
	}
	return swapped, err
}

// owner shows the files of the sandbox's users on other machines as this user's.
func (v *view) owner(uid, gid uint32) (uint32, uint32) {
	if slices.Contains(v.rec.State().RemoteUsers, uid) {
		return uint32(os.Geteuid()), uint32(os.Getegid())
	}
	return uid, gid
}

// admit holds a write to the quota. If it seems not to fit, the sandbox is counted
// anew. That is slow, so the mount is first told to go on serving others.
func (v *view) admit(unsaved int64) error {
	if v.w.env.Fits(unsaved) {
		return nil
	}
	v.fs.Relieve()
	return v.w.env.Admit(unsaved)
}

// sync makes the working tree durable. It serves fsync.
func (v *view) sync() error {
	defer v.rec.Store.Pin()()
	if _, err := v.w.Save(context.Background()); err != nil {
		return err
	}
	return v.rec.Store.Sync()
}

func (v *view) saveSoon() {
	if v.saveDue.CompareAndSwap(false, true) {
		time.AfterFunc(saveDelay, v.saveNow)
	}
}

func (v *view) saveNow() {
	leave, err := v.w.env.Enter()
	if err != nil {
		return // The engine saves every sandbox as it closes.
	}
	defer leave()
	v.saveDue.Store(false)
	err = v.sync()
	if errors.Is(err, fusefs.ErrClosed) {
		return // The sandbox has been removed.
	}
	v.w.SetProblem("save the sandbox", err)
	if err != nil {
		v.saveSoon()
	}
}
