// Package overlay is the strategy overlay: the kernel's overlayfs for root, and
// fuse-overlayfs for an ordinary user.
//
// The lower layer is written from the store and never changes. It cannot be the
// source, since an overlay is undefined once its lower layer is edited.
//
// A runner chooses it by name.
package overlay

import (
	"context"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Directories in the sandbox's private one.
const (
	lowerDir = "lower"
	upperDir = "upper"
	workDir  = "work"
)

// New returns the strategy's driver. Runners choose it by name instead.
func New() workdir.Driver { return newMounter() }

// layers makes and removes what either kind of overlay is mounted from.
type layers struct{}

func (layers) Create(ctx context.Context, spec workdir.Spec, tree snapshot.Entry) error {
	upper, _, err := hardToCopyUp(spec.Trees, tree)
	if err != nil {
		return err
	}
	if err := workdir.Fill(ctx, spec, filepath.Join(spec.Private, lowerDir), tree, nil); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(spec.Private, workDir), 0o700); err != nil {
		return err
	}
	// The upper layer's root also gives the mount's its mode.
	return workdir.Fill(ctx, spec, filepath.Join(spec.Private, upperDir), upper, nil)
}

func (layers) Remove(_ context.Context, spec workdir.Spec) error { return workdir.Clear(spec.Private) }

// hardToCopyUp returns the part of dir that begins in the upper layer, and
// whether there is any. Copying up can part a file from its other names, and
// fuse-overlayfs cannot copy up a read-only directory at all.
func hardToCopyUp(trees *snapshot.Store, dir snapshot.Entry) (part snapshot.Entry, found bool, err error) {
	entries, err := trees.List(dir)
	if err != nil {
		return dir, false, err
	}
	kept := map[string]snapshot.Entry{}
	for _, e := range entries {
		keep := e.Link != 0
		if e.IsDir() {
			if e, keep, err = hardToCopyUp(trees, e); err != nil {
				return dir, false, err
			}
		}
		if keep {
			kept[e.Name] = e
		}
	}
	dir.Content, dir.Subdirs, dir.HasLinks = cas.Hash{}, 0, false
	part, err = trees.Edit(dir, kept)
	part.Name = dir.Name
	return part, len(kept) > 0 || dir.Perm&0o700 != 0o700, err
}
