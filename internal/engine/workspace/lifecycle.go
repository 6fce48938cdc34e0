package workspace

import (
	"cmp"
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Create makes and attaches the workspace of a record that has just been
// published. Address is the source with any password. If exact, the files must be
// the record's working tree. Otherwise what the strategy makes becomes the base.
func (w *Workspace) Create(ctx context.Context, address string, exact bool) error {
	return w.backend.create(ctx, address, exact)
}

// Restart replaces the first checkpoint of a sandbox that is being made.
func Restart(rec *record.Handle, first snapshot.Checkpoint) error {
	head, err := rec.Trees.Append(nil, first)
	if err != nil {
		return err
	}
	return rec.Update(func(st *record.State) { st.Head, st.Work = head, head.Tree })
}

// Mount makes sure that the workspace is usable. A mount that is not attached
// moves to path.
func (w *Workspace) Mount(ctx context.Context, path string) error {
	if w.dir != nil {
		if err := w.dir.verify(ctx); err != nil {
			return err
		}
	}
	if w.Attached() {
		w.NoteStrays(ctx)
		return nil
	}
	if !w.IsMount() {
		if err := w.backend.attach(ctx); err != nil {
			return err
		}
		return w.rec.Update(func(st *record.State) { st.Mounted = true })
	}
	release, err := w.env.ClaimPath(path)
	if err != nil {
		return err
	}
	defer release()
	if err := w.mountAt(ctx, path); err != nil {
		return err
	}
	w.SetProblem("", nil)
	w.NoteStrays(ctx)
	return nil
}

func (w *Workspace) mountAt(ctx context.Context, path string) error {
	if err := fusefs.ClearDead(path); err != nil {
		return err
	}
	old := w.rec.State()
	moved := path != string(old.Path)
	var place record.Place
	var err error
	if moved {
		place, err = realdir.TakeEmpty(record.Place{Path: api.Text(path)})
		w.covered.Store(nil)
	} else {
		place, err = w.takeMountPoint(ctx)
	}
	if err != nil {
		return err
	}
	// The record comes first, so that a crash leaves no mount that nobody knows of.
	if !old.Mounted || place != old.Place {
		if err := w.rec.Update(func(st *record.State) { st.Place, st.Mounted = place, true }); err != nil {
			return err
		}
	}
	if err := w.backend.attach(ctx); err != nil {
		if moved {
			realdir.Vacate(place)
		}
		return errors.Join(err, w.rec.Update(func(st *record.State) { st.Place, st.Mounted = old.Place, old.Mounted }))
	}
	if moved {
		vacate(ctx, old.Place)
	}
	return nil
}

// takeMountPoint readies the usual place for a mount, and returns it as it is now.
func (w *Workspace) takeMountPoint(ctx context.Context) (record.Place, error) {
	if d := w.dir; d != nil {
		// After a crash, a driver's mount may still stand here, alive or dead.
		if d.mounter.Mounted(d.spec()) {
			return w.rec.State().Place, nil
		}
		if err := d.mounter.Unmount(ctx, d.spec()); err != nil {
			return record.Place{}, err
		}
	}
	place, strays, err := realdir.Take(w.rec.State().Place)
	w.covered.Store(&strays)
	return place, err
}

// NoteStrays names the files that were written to the mount point while nothing
// was mounted on it. They stay where they are, and the mount covers them.
func (w *Workspace) NoteStrays(ctx context.Context) {
	if !w.IsMount() {
		return
	}
	var strays []string
	wayOut := "Move them away, and copy them back once it is mounted."
	if !w.Attached() {
		strays = realdir.Names(w.rec.State().Place)
	} else if covered := w.covered.Load(); covered != nil {
		strays, wayOut = *covered, `They are kept under the mount; "snapfs unmount" uncovers them.`
	}
	if len(strays) > 0 {
		notify.Notef(ctx, "warning: these were put in %s while %s was not mounted, and are not part of it:%s\n%s",
			phrase.Quote(w.rec.Path()), w.rec.Name, phrase.Paths(strays), wayOut)
	}
}

// Unmount saves and detaches the workspace, and records that it is to stay so.
func (w *Workspace) Unmount(ctx context.Context) error {
	var saveErr, detachErr error
	if w.can.OnDisk && w.IsMount() {
		// Layers are read through their mount. A failure loses nothing, since they stay.
		saveErr = w.dir.saveLayers(ctx)
		detachErr = w.backend.detach(ctx)
	} else {
		detachErr = w.backend.detach(ctx)
		_, saveErr = w.Save(ctx)
	}
	if saveErr != nil {
		return errors.Join(detachErr, saveErr)
	}
	return errors.Join(detachErr, w.rec.Update(func(st *record.State) { st.Mounted = detachErr != nil }))
}

// Recover brings the workspace back to where the store's last owner left it. A
// failure becomes the sandbox's problem.
func (w *Workspace) Recover(ctx context.Context) {
	if w.rec.State().Mounted && w.IsMount() && !w.Attached() {
		w.SetProblem("mount the sandbox again", w.mountAt(ctx, w.rec.Path()))
	}
	if w.can.Database {
		// The transaction ended with the last owner's connection. Asking records that loss.
		_, _ = w.delegate.diff(ctx)
	}
}

// Uncommitted lists what removing the workspace would lose.
func (w *Workspace) Uncommitted(ctx context.Context) (paths []string, err error) {
	if w.delegate != nil {
		changes, err := w.delegate.diff(ctx)
		for _, c := range changes {
			paths = append(paths, cmp.Or(c.Path, c.Statement))
		}
		return paths, err
	}
	w.WalkNext("rm")
	present, err := w.Present(ctx)
	if err != nil {
		return nil, err
	}
	if w.dir != nil {
		if err := w.dir.refuseIfUnread(present); err != nil {
			return nil, err
		}
	}
	return changeset.Uncommitted(ctx, w.rec.Trees, w.rec.Head().Base, present)
}

// Detach takes the workspace out of use before its removal, without recording
// that. With save, files that can be read only through the mount are saved first.
func (w *Workspace) Detach(ctx context.Context, save bool) error {
	if save && w.can.OnDisk && w.IsMount() {
		if err := w.dir.saveLayers(ctx); err != nil {
			return err
		}
	}
	return w.backend.detach(ctx)
}

// Reattach undoes Detach.
func (w *Workspace) Reattach(ctx context.Context) error { return w.backend.attach(ctx) }

// Discard deletes a detached workspace, or what a failed Create left. Files that
// the store lacks are deleted only if the user has just asked for the removal.
func (w *Workspace) Discard(ctx context.Context, userAsked bool) error {
	return w.backend.discard(ctx, userAsked)
}

// Vacate removes the empty directory of a removed sandbox, if the engine made it.
func (w *Workspace) Vacate(ctx context.Context) {
	if st := w.rec.State(); !w.can.SelfManaged && !w.rec.InPlace() && st.CopiedFrom == "" {
		vacate(ctx, st.Place)
	}
}

// vacate is [realdir.Vacate], and names the files that stay.
func vacate(ctx context.Context, place record.Place) {
	realdir.Vacate(place)
	if kept := realdir.Names(place); len(kept) > 0 {
		notify.Notef(ctx, "kept in %s, since snapfs cannot be sure that they are its own:%s",
			phrase.Quote(string(place.Path)), phrase.Paths(kept))
	}
}
