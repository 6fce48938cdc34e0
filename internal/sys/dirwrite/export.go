package dirwrite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/snapshot"
)

// ExportOptions adjusts [Export].
type ExportOptions struct {
	// Skipped is told, at the end and in order, what could not be written as it is.
	Skipped func(path, why string)
	// Clone may fill the new, empty file dst by quicker means, such as a
	// reflink. It is called concurrently.
	Clone func(path string, e snapshot.Entry, dst *os.File) (done bool)
	// Sync makes all that is written durable.
	Sync bool
}

// Export writes a tree into dir, which is new or empty; if it is not, the error
// is [fs.ErrExist]. It keeps modes, times, extended attributes, hard links and
// holes, and for root owners and devices. It leaves out git's lock files. A
// failure leaves nothing behind.
func Export(ctx context.Context, trees *snapshot.Store, root snapshot.Entry, dir string, opts ExportOptions) error {
	w := &writer{ctx: ctx, trees: trees, pool: fanout.New(fanout.DiskWorkers()), euid: os.Geteuid(), clone: opts.Clone}
	w.devices = w.euid == 0
	if opts.Sync {
		w.sync = &syncer{}
	}
	if !root.IsDir() {
		return fmt.Errorf("export to %s: the tree's root: %w", dir, snapshot.ErrNotDir)
	}
	err := os.Mkdir(dir, 0o700)
	if made := err == nil; made || errors.Is(err, fs.ErrExist) {
		if err = w.export(dir, &root); err != nil && made {
			err = errors.Join(err, os.Remove(dir))
		}
	}
	if err != nil {
		return fmt.Errorf("export to %s: %w", dir, err)
	}
	if opts.Skipped != nil {
		for _, s := range snapshot.SortWarnings(w.skipped) {
			opts.Skipped(s.Path, s.Reason)
		}
	}
	return nil
}

func (w *writer) export(dir string, root *snapshot.Entry) (err error) {
	if w.root, err = dirfd.OpenRoot(dir); err != nil {
		return err
	}
	defer w.root.Close()
	names, err := list(w.root, "")
	if err != nil {
		return err
	}
	if len(names) > 0 {
		return fmt.Errorf("it is not empty (%w); choose a new or empty directory", fs.ErrExist)
	}
	if err = w.fill(w.root, "", "", root); err == nil {
		err = w.finishLinks()
	}
	if err == nil {
		err = w.sealRoot(root)
	}
	if err = w.sync.wait(err); err == nil {
		return nil
	}
	// By name, so that what another program has put there meanwhile stays.
	entries, _ := w.trees.List(*root) // if this fails, it did before anything was written
	for _, e := range entries {
		err = errors.Join(err, w.discard(placeIn(w.root, "", e.Name)))
	}
	return err
}

func (w *writer) sealRoot(root *snapshot.Entry) error {
	if st, err := w.root.Stat(); err == nil && !w.owns(st.Uid) {
		w.skip("", "the directory is another user's, and keeps its mode and times")
		return w.sync.add(w.root, w.root, "")
	}
	return w.seal(place{w.root, ".", ""}, w.root, root)
}

func (w *writer) owns(uid uint32) bool { return w.euid == 0 || int(uid) == w.euid }
