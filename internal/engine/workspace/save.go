package workspace

import (
	"context"
	"errors"
	"io/fs"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Save publishes the present tree as the working tree, without syncing. It needs
// no lock.
func (w *Workspace) Save(ctx context.Context) (snapshot.Entry, error) { return w.save(ctx, nil) }

// Present is FlushMappings and then Save.
func (w *Workspace) Present(ctx context.Context) (snapshot.Entry, error) {
	w.FlushMappings(ctx)
	return w.Save(ctx)
}

// FlushMappings brings in what running programs have stored through shared
// mappings of the files, which until then only the kernel knows. Unless a mount is
// known to have it all, that takes reading the mappings of every process, so
// checkpoints and steps do without it.
//
// Only a client's call may use it, and never with the record's lock held. Other
// work may be serving a request of the mount, and the flush would wait for that.
func (w *Workspace) FlushMappings(ctx context.Context) {
	if w.rec.Path() == "" || !w.Attached() {
		return
	}
	if w.view != nil {
		if m := w.view.mount.Load(); m != nil && m.Clean() {
			return
		}
	}
	writable, err := procs.FlushMappings(w.rec.Path())
	if w.dir != nil && len(writable) > 0 {
		// A store to a page that is already dirty leaves the file's times as they are.
		err = w.dir.readAgain(ctx, writable)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		notify.Notef(ctx, "what a running program has stored through a mapping may be left out: %v", err)
	}
}

// WalkNext has the next read of a real directory look at every file, for a command
// that must not miss what its watches report late.
func (w *Workspace) WalkNext(command string) {
	w.env.Dirs.Watches.Distrust(w.rec.Path(), command+" always walks")
}

// save is Save. If extend is not nil, it may add to the history in the same update.
func (w *Workspace) save(ctx context.Context, extend func(*record.State) error) (snapshot.Entry, error) {
	if !w.can.OnDisk && (!w.can.SelfManaged || w.rec.Path() == "") {
		return w.saveLocked(ctx, nil, extend)
	}
	dir, err := w.env.Dirs.Lock(ctx, w.rec.Path())
	if err != nil {
		return snapshot.Entry{}, err
	}
	defer dir.Unlock()
	return w.saveLocked(ctx, dir, extend)
}

// saveLocked is save for a caller that has locked the real directory, if there is one.
func (w *Workspace) saveLocked(ctx context.Context, dir *realdir.Locked, extend func(*record.State) error,
) (tree snapshot.Entry, err error) {
	locked := w.rec.Lock()
	defer locked.Unlock()
	old := w.rec.State()
	// The files that are missing from a half-made sandbox are not deletions.
	if !old.Incomplete {
		if locked.Work, err = w.backend.read(ctx, dir); err != nil {
			return tree, err
		}
	}
	if extend != nil {
		if err := extend(&locked.State); err != nil {
			return tree, err
		}
	}
	if locked.Unsaved() || locked.Work != old.Work || locked.Head != old.Head {
		err = locked.Publish()
	}
	return locked.Work, err
}

// Checkpoint adds the present state to the history, without syncing. Fill
// completes the checkpoint's draft.
func (w *Workspace) Checkpoint(ctx context.Context, kind snapshot.Kind, fill func(*snapshot.Checkpoint),
) (*snapshot.Checkpoint, error) {
	_, err := w.save(ctx, func(st *record.State) (err error) {
		c := record.Next(st.Head, kind, st.Work)
		fill(&c)
		st.Head, err = w.storeCheckpoint(ctx, st.Head, c)
		return err
	})
	return w.rec.Head(), err
}

// storeCheckpoint stores c, which holds the present state, after parent.
func (w *Workspace) storeCheckpoint(ctx context.Context, parent *snapshot.Checkpoint, c snapshot.Checkpoint,
) (_ *snapshot.Checkpoint, err error) {
	if w.delegate != nil {
		if c.Handle, err = w.delegate.checkpoint(ctx); err != nil {
			return nil, err
		}
	}
	return w.rec.Trees.Append(parent, c)
}

// SaveUnsaved adds unsaved work, if there is any, to the history without syncing.
// Before completes the message "unsaved work before ...".
func (w *Workspace) SaveUnsaved(ctx context.Context, before string) error {
	_, err := w.save(ctx, func(st *record.State) (err error) {
		st.Head, err = w.WithUnsaved(ctx, st.Head, st.Work, before)
		return err
	})
	return err
}

// WithUnsaved returns a checkpoint that holds present. That is head, or if there
// is unsaved work a new one after it, which is stored but not published.
func (w *Workspace) WithUnsaved(ctx context.Context, head *snapshot.Checkpoint, present snapshot.Entry, before string,
) (*snapshot.Checkpoint, error) {
	unsaved, err := changeset.Differs(ctx, w.rec.Trees, head.Tree, present, nil)
	if err != nil || !unsaved {
		return head, err
	}
	return w.storeCheckpoint(ctx, head, unsavedWork(head, present, before))
}

// WithUnsavedFor is WithUnsaved before the files are replaced by a change of that kind.
func (w *Workspace) WithUnsavedFor(ctx context.Context, head *snapshot.Checkpoint, present snapshot.Entry,
	kind snapshot.Kind,
) (*snapshot.Checkpoint, error) {
	c, err := w.WithUnsaved(ctx, head, present, string(kind))
	// The restore of a view also rewinds owners, times and links, which no diff lists.
	if err == nil && c == head && w.can.Served && kind == snapshot.KindRestore && present != head.Tree {
		return w.storeCheckpoint(ctx, head, unsavedWork(head, present, string(kind)))
	}
	return c, err
}

func unsavedWork(head *snapshot.Checkpoint, present snapshot.Entry, before string) snapshot.Checkpoint {
	c := record.Next(head, snapshot.KindAuto, present)
	c.Message = "unsaved work before " + before
	return c
}
