package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// dirSpace is the workspace of a strategy that makes a real directory. Its
// changes are found by a cached import, and it is changed by landings.
type dirSpace struct {
	elsewhere
	s      *sandbox
	driver workdir.Driver
	// mounter is the driver, if its directory is a mount; up says that it is mounted.
	mounter workdir.Mounter
	up      atomic.Bool
	// mounting is held while the mount is made, ended or read.
	mounting sync.Mutex
}

func newDirSpace(s *sandbox, driver workdir.Driver) *dirSpace {
	mounter, _ := driver.(workdir.Mounter)
	return &dirSpace{s: s, driver: driver, mounter: mounter}
}

func (d *dirSpace) spec() workdir.Spec {
	s := d.s
	return workdir.Spec{
		Name: s.name, Source: s.source(), Path: s.path(), Private: filepath.Join(s.e.dir, privateDir, s.name),
		Made: s.now().Made, AllowOther: s.now().AllowOther, Trees: s.trees,
	}
}

func (d *dirSpace) isMount() bool { return d.mounter != nil }

// isPlain reports whether the sandbox's files lie in a directory of their own.
func (d *dirSpace) isPlain() bool { return !d.isMount() && d.s.now().Strategy != strategy.None }

func (d *dirSpace) attached() bool {
	if d.isMount() {
		return d.up.Load()
	}
	return d.s.now().Mounted
}

func (d *dirSpace) create(ctx context.Context, exact bool) error {
	s, spec := d.s, d.spec()
	first := *s.head()
	// A namesake that was removed by force may have left things there.
	if err := workdir.Clear(spec.Private); err != nil {
		return err
	}
	if err := os.MkdirAll(spec.Private, 0o700); err != nil {
		return err
	}
	making := ctx
	if exact { // what a driver has to say of the source does not hold for a fork
		making = notify.To(ctx, notify.Listener{})
	}
	if err := d.driver.Create(making, spec, first.Tree); err != nil {
		return err
	}
	if err := d.attach(ctx); err != nil {
		return err
	}
	ctx, release, err := d.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	made, err := d.read(ctx)
	if err != nil {
		return err
	}
	// A driver that keeps files of its own is not bound to the tree.
	if _, free := d.driver.(workdir.Excluder); d.isPlain() && !free {
		if err := d.refuseAdditions("", first.Tree, made); err != nil {
			return err
		}
	}
	if exact {
		return s.land(ctx, landing{Dir: s.now().Path, From: made, To: first.Tree, Exact: true}, s.head())
	}
	first.Tree, first.Base = made, made
	return s.restart(first)
}

func (d *dirSpace) attach(ctx context.Context) error {
	if !d.isMount() {
		return nil
	}
	d.mounting.Lock()
	defer d.mounting.Unlock()
	err := d.mount(ctx)
	d.up.Store(err == nil)
	return err
}

func (d *dirSpace) mount(ctx context.Context) error {
	if err := d.endPeek(ctx); err != nil {
		return err
	}
	return d.mounter.Mount(ctx, d.spec())
}

func (d *dirSpace) detach(ctx context.Context) error {
	if !d.isMount() {
		return nil
	}
	// Not under an import, which would take the bare mount point for the sandbox.
	ctx, release, err := d.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	wasMounted, err := d.unmount(ctx)
	if err != nil || !wasMounted || !d.s.now().Made || d.s.unreadable != nil {
		return err
	}
	// The driver may have replaced a mount point that snapfs made.
	id, _ := workdir.Identify(d.s.path())
	d.s.pub.Lock()
	defer d.s.pub.Unlock()
	st := *d.s.now()
	st.DirID = id
	_ = d.s.insist(st) // The next save tries again.
	return nil
}

func (d *dirSpace) unmount(ctx context.Context) (wasMounted bool, err error) {
	d.mounting.Lock()
	defer d.mounting.Unlock()
	if err := d.endPeek(ctx); err != nil {
		return false, err
	}
	wasMounted = d.mounter.Mounted(d.spec())
	if err := d.mounter.Unmount(ctx, d.spec()); err != nil {
		return wasMounted, err
	}
	d.up.Store(false)
	return wasMounted, nil
}

func (d *dirSpace) hold(ctx context.Context) (context.Context, func(), error) {
	return d.s.e.holdDir(ctx, d.s.path())
}

func (d *dirSpace) cut(ctx context.Context) (snapshot.Entry, error) {
	if st := d.s.now(); st.Doomed {
		return st.Work, nil
	}
	if d.isMount() {
		return d.cutLayers(ctx)
	}
	return d.read(ctx)
}

func (d *dirSpace) read(ctx context.Context) (snapshot.Entry, error) {
	if err := d.check(); err != nil {
		return snapshot.Entry{}, err
	}
	tree, err := d.s.e.importDir(ctx, d.s.path(), d.s.now().Exclude)
	if err != nil {
		return tree, d.explainGone(err)
	}
	// Again, since it may have been replaced just before the import opened it.
	return tree, d.check()
}

func (d *dirSpace) replace(ctx context.Context, plan func(snapshot.Entry) (transition, error)) (err error) {
	s := d.s
	if d.isMount() && !d.attached() {
		if err := s.mountAt(ctx, s.path()); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.unmount(context.WithoutCancel(ctx))) }()
	}
	ctx, release, err := d.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := d.refill(ctx); err != nil {
		return err
	}
	present, err := s.present(ctx)
	if err != nil {
		return err
	}
	t, err := plan(present)
	if err != nil {
		return err
	}
	return s.land(ctx, landing{Dir: s.now().Path, From: present, To: t.tree, Exact: true}, t.after)
}
