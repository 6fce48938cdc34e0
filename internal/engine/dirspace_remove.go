package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/workdir"
)

func (d *dirSpace) discard(ctx context.Context) error {
	spec := d.spec()
	if d.s.now().CopiedFrom == "" {
		var err error
		if spec.Proven, err = d.empty(ctx); err != nil {
			return err
		}
		if err := d.driver.Remove(ctx, spec); err != nil {
			return err
		}
	}
	if err := workdir.Clear(spec.Private); err != nil {
		return err
	}
	return os.RemoveAll(spec.Private)
}

// empty deletes the sandbox's files from a plain directory. It deletes
// everything only if the user has just asked for that, and the directory is
// known to be the sandbox's. It reports whether that was so.
func (d *dirSpace) empty(ctx context.Context) (proven bool, err error) {
	s, st := d.s, d.s.now()
	if !d.isPlain() {
		return s.condemned, nil
	}
	switch err := st.Check(); {
	case errors.Is(err, fs.ErrNotExist):
		return s.condemned, nil
	case errors.Is(err, workdir.ErrReplaced), errors.Is(err, syscall.ENOTDIR):
		notify.Notef(ctx, "%s is not the directory that held %s, so it was left alone", phrase.Quote(s.path()), s.name)
		return false, nil
	case err != nil:
		return false, err
	}
	known := st.DirID != ""
	if known && s.condemned {
		return true, workdir.Clear(s.path())
	}
	// Any look at the directory saves what is there as the working tree, even a
	// stranger's files. A checkpoint is more deliberate.
	tree := st.Work
	if !known && st.head != nil {
		tree = st.head.Tree
	}
	return false, workdir.Pruner{Trees: s.trees, Unfinished: known}.Prune(ctx, s.path(), tree)
}
