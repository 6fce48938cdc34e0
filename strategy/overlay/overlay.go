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
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// Directories in the sandbox's private one.
const (
	lowerDir = "lower"
	upperDir = "upper"
	workDir  = "work"
)

// New returns the strategy's driver. Runners choose it by name instead.
func New() strategy.Driver { return newMounter() }

// layers makes what either kind of overlay is mounted from.
type layers struct{}

func (layers) Create(ctx context.Context, spec strategy.DirSpec, tree snapshot.Entry) error {
	upper, _, err := hardToCopyUp(spec.Trees, tree)
	if err != nil {
		return err
	}
	if err := spec.Fill(ctx, filepath.Join(spec.Private, lowerDir), tree, nil); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(spec.Private, workDir), 0o700); err != nil {
		return err
	}
	// The upper layer's root also gives the mount's its mode.
	return spec.Fill(ctx, filepath.Join(spec.Private, upperDir), upper, nil)
}

// Remove has nothing to do, since the layers go with the private directory.
func (layers) Remove(context.Context, strategy.DirSpec) error { return nil }

// Stamp sums up the upper layer, which takes every change.
func (layers) Stamp(spec strategy.DirSpec) string {
	upper := filepath.Join(spec.Private, upperDir)
	sum, now := sha256.New(), dirfd.Now()
	err := filepath.WalkDir(upper, func(path string, _ fs.DirEntry, err error) error {
		var st unix.Stat_t
		if err == nil {
			err = unix.Lstat(path, &st)
		}
		if err != nil {
			return err
		}
		e := snapshot.FromStat(&st)
		if path == upper {
			e.Ctime = snapshot.Time{} // Mounting alone changes it.
		}
		if !e.Ctime.Std().Before(now) {
			return errors.New("a further change could get the same time")
		}
		_, err = fmt.Fprintf(sum, "%q %o %d %d %v\n", path[len(upper):], e.Mode(), e.Ino, e.Size, e.Ctime)
		return err
	})
	if err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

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
