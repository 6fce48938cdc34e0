package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// directory is the backend of a strategy whose driver makes a real directory. It
// is read by imports, and changed by landings.
type directory struct {
	w      *Workspace
	rec    *record.Handle
	dirs   *realdir.Dirs
	driver strategy.Driver
	// plain says that the files lie in a directory of their own, which is neither a
	// mount nor the source. registered says that the driver is not built in.
	plain, registered bool

	// mounter is the driver if its directory is a mount; see layers.go.
	mounter strategy.Mounter
	// mounted says that the mount is meant to stand. Someone else may have ended it.
	mounted atomic.Bool
	// mountMu is held while the mount is made, ended or read.
	mountMu sync.Mutex
}

func newDirectory(w *Workspace, k kind) *directory {
	mounter, _ := k.driver.(strategy.Mounter)
	return &directory{
		w: w, rec: w.rec, dirs: w.env.Dirs, driver: k.driver, mounter: mounter,
		plain: mounter == nil && !k.can.InSource, registered: !k.builtIn,
	}
}

func (d *directory) spec() strategy.DirSpec {
	rec, st := d.rec, d.rec.State()
	return strategy.DirSpec{
		Name: rec.Name, Source: rec.Source(), Path: rec.Path(), Private: filepath.Join(rec.Dir, PrivateDir, rec.Name),
		Made: st.Made, AllowOther: st.AllowOther, Trees: rec.Trees,
	}
}

func (d *directory) attached() bool {
	if d.mounter != nil {
		return d.mounted.Load()
	}
	return d.rec.State().Mounted
}

func (d *directory) create(ctx context.Context, _ string, exact bool) error {
	first := *d.rec.Head()
	replaced, err := d.callCreate(ctx, first.Tree, exact)
	if err != nil {
		return err
	}
	if err := d.attach(ctx); err != nil {
		return err
	}
	dir, err := d.dirs.Lock(ctx, d.rec.Path())
	if err != nil {
		return err
	}
	defer dir.Unlock()
	made, err := d.importFiles(ctx, dir)
	if err != nil {
		return err
	}
	// A driver may make more than the tree if it keeps files of its own, or if it
	// puts a snapshot of the source in the directory's place.
	if _, ownFiles := d.driver.(strategy.Excluder); d.plain && !ownFiles && !replaced {
		if err := d.refuseAdditions("", first.Tree, made); err != nil {
			return err
		}
	}
	if exact {
		return dir.Land(ctx, d.rec, record.Landing{From: made, To: first.Tree, Exact: true}, d.rec.Head())
	}
	first.Tree, first.Base = made, made
	return Restart(d.rec, first)
}

// callCreate has the driver make the directory, and reports whether it put a new
// directory in place of the empty one.
func (d *directory) callCreate(ctx context.Context, tree snapshot.Entry, fork bool) (replaced bool, err error) {
	spec := d.spec()
	// An earlier sandbox of this name may have left things here, if it was removed by force.
	if err := realdir.Clear(spec.Private); err != nil {
		return false, err
	}
	if err := os.MkdirAll(spec.Private, 0o700); err != nil {
		return false, err
	}
	if fork {
		// What a driver has to say of the source does not hold for a fork.
		ctx = notify.Silenced(ctx)
	}
	createErr := d.driver.Create(ctx, spec, tree)
	// No built-in driver replaces the directory, so there a new one is someone else's.
	if !d.registered || !d.plain || !spec.Made {
		return false, createErr
	}
	// The new identity is recorded after a failure too, so that the directory can be removed.
	if id, err := realdir.Identify(spec.Path); err == nil && id != d.rec.State().DirID {
		return true, errors.Join(createErr, d.rec.Update(func(st *record.State) { st.DirID = id }))
	}
	return false, createErr
}

// refuseAdditions fails if someone put a file in the directory while it was being
// filled. As a part of the base, that file would never be listed as a change.
func (d *directory) refuseAdditions(dir string, wanted, made snapshot.Entry) error {
	return d.rec.Trees.DiffDir(wanted, made, func(a, b snapshot.Entry) error {
		path := snapshot.Join(dir, b.Name)
		if !a.Exists() {
			return api.Errorf(api.ErrExists, "%s appeared while the directory was being filled\n"+
				"Choose a directory that nothing else writes to.", phrase.Quote(filepath.Join(d.rec.Path(), path)))
		}
		if a.IsDir() && b.IsDir() {
			return d.refuseAdditions(path, a, b)
		}
		return nil
	})
}

func (d *directory) read(ctx context.Context, dir *realdir.Locked) (snapshot.Entry, error) {
	if d.mounter != nil {
		return d.readLayers(ctx, dir)
	}
	return d.importFiles(ctx, dir)
}

func (d *directory) importFiles(ctx context.Context, dir *realdir.Locked) (snapshot.Entry, error) {
	if err := d.checkIdentity(); err != nil {
		return snapshot.Entry{}, err
	}
	tree, err := dir.Import(ctx, d.rec.State().Filter)
	if err != nil {
		return tree, d.explainGone(err)
	}
	// The directory may have been replaced just before the import opened it.
	return tree, d.checkIdentity()
}

// readAgain has the next import read the files at paths, whatever their times say.
func (d *directory) readAgain(ctx context.Context, paths []string) error {
	dir, err := d.dirs.Lock(ctx, d.rec.Path())
	if err != nil {
		return err
	}
	defer dir.Unlock()
	return dir.Doubt(d.rec.State().Filter, paths)
}

// verify makes sure that a sandbox which seems to be at its path really is.
func (d *directory) verify(ctx context.Context) error {
	if d.mounter == nil {
		return d.checkIdentity()
	}
	d.mountMu.Lock()
	defer d.mountMu.Unlock()
	return d.remount(ctx)
}

// checkIdentity fails unless the directory at the sandbox's path is the sandbox's.
func (d *directory) checkIdentity() error {
	if !d.plain {
		return nil
	}
	if err := refuseIfCopied(d.rec, d.w.can); err != nil {
		return err
	}
	err := realdir.Check(d.rec.State().Place)
	if errors.Is(err, realdir.ErrReplaced) || errors.Is(err, syscall.ENOTDIR) {
		return api.Errorf(api.ErrLost, "%s is not the directory that held the sandbox\n"+
			"Put that one back, or leave an empty one there, which \"snapfs restore %d\" fills.",
			phrase.Quote(d.rec.Path()), d.rec.Head().Number)
	}
	return d.explainGone(err)
}

func (d *directory) explainGone(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return api.Errorf(api.ErrLost, "the sandbox's directory %s is gone\n"+
		"If it was moved, move it back. Otherwise make it again, empty, and \"snapfs restore %d\" fills it.",
		phrase.Quote(d.rec.Path()), d.rec.Head().Number)
}

func (d *directory) replace(ctx context.Context, plan Plan) (err error) {
	if d.mounter != nil && !d.attached() {
		if err := d.w.Mount(ctx, d.rec.Path()); err != nil {
			return err
		}
		defer func() {
			ctx := context.WithoutCancel(ctx)
			d.w.env.BeforeUnmount(ctx)
			err = errors.Join(err, d.w.Unmount(ctx))
		}()
	}
	// Any caller may flush a real directory, since this process does not serve it.
	d.w.FlushMappings(ctx)
	dir, err := d.dirs.Lock(ctx, d.rec.Path())
	if err != nil {
		return err
	}
	defer dir.Unlock()
	if err := d.refill(ctx); err != nil {
		return err
	}
	present, err := d.w.saveLocked(ctx, dir, nil)
	if err != nil {
		return err
	}
	t, err := plan(present)
	if err != nil {
		return err
	}
	return dir.Land(ctx, d.rec, record.Landing{From: present, To: t.Tree, Exact: true}, t.After)
}

// refill takes an empty directory that stands in place of the sandbox's, and
// fills it with the files as they were last saved.
func (d *directory) refill(ctx context.Context) error {
	st := d.rec.State()
	if !d.plain || st.CopiedFrom != "" || !errors.Is(realdir.Check(st.Place), realdir.ErrReplaced) {
		return nil
	}
	place, names, err := realdir.Take(st.Place)
	if err != nil || len(names) > 0 {
		return err
	}
	if err := d.spec().Fill(ctx, d.rec.Path(), st.Work, nil); err != nil {
		return err
	}
	notify.Notef(ctx, "%s is a new directory, and was filled with the sandbox as it was last saved",
		phrase.Quote(d.rec.Path()))
	return d.rec.Update(func(st *record.State) { st.Place = place })
}

// refuseIfUnread fails if the tree lacks a path because that could not be read.
func (d *directory) refuseIfUnread(tree snapshot.Entry) error {
	skip := d.dirs.Skip(d.rec.Path(), d.rec.State().Filter)
	return d.rec.Trees.Walk(tree, "", func(path string, e snapshot.Entry) error {
		if e.Type != snapshot.TypeOpaque || skip != nil && (skip(path, true) || skip(path, false)) {
			return nil
		}
		return api.Errorf(api.ErrNeedsForce, "%s cannot be read\nMake it readable, and try again.",
			phrase.Quote(filepath.Join(d.rec.Path(), path)))
	})
}

func (d *directory) discard(ctx context.Context, userAsked bool) (err error) {
	spec := d.spec()
	if d.rec.State().CopiedFrom == "" {
		if spec.Proven, err = d.deleteFiles(ctx, userAsked); err != nil {
			return err
		}
		if err := d.driver.Remove(ctx, spec); err != nil {
			return err
		}
	}
	if err := realdir.Clear(spec.Private); err != nil {
		return err
	}
	return os.RemoveAll(spec.Private)
}

// deleteFiles empties a plain directory if the user asked for that and it is known
// to be the sandbox's, which it reports. Otherwise it deletes only stored files.
func (d *directory) deleteFiles(ctx context.Context, userAsked bool) (proven bool, err error) {
	if !d.plain {
		return userAsked, nil
	}
	st, path := d.rec.State(), d.rec.Path()
	switch err := realdir.Check(st.Place); {
	case errors.Is(err, fs.ErrNotExist):
		return userAsked, nil
	case errors.Is(err, realdir.ErrReplaced), errors.Is(err, syscall.ENOTDIR):
		notify.Notef(ctx, "%s is not the directory that held %s, so it was left alone", phrase.Quote(path), d.rec.Name)
		return false, nil
	case err != nil:
		return false, err
	}
	known := st.DirID != ""
	if known && userAsked {
		return true, realdir.Clear(path)
	}
	// Every read saves what it finds as the working tree, even in someone else's
	// directory. So without an identity, only the files of the last checkpoint go.
	tree := st.Work
	if !known && st.Head != nil {
		tree = st.Head.Tree
	}
	return false, realdir.Pruner{Trees: d.rec.Trees, Unfinished: known}.Prune(ctx, path, tree)
}
