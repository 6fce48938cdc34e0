// Package copyonwrite is the strategy copy_on_write: a plain directory of
// reflinks to the source's files, or of copies where the filesystem has none.
//
// A runner chooses it by name.
package copyonwrite

import (
	"context"
	"errors"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// New returns the strategy's driver. Runners choose it by name instead.
func New() strategy.Driver { return driver{} }

type driver struct{}

func (driver) Available() error { return nil }

func (driver) Create(ctx context.Context, spec strategy.DirSpec, tree snapshot.Entry) error {
	source, err := dirfd.OpenRoot(spec.Source)
	if err != nil { // a fork needs no source
		return spec.Fill(ctx, spec.Path, tree, nil)
	}
	defer source.Close()
	c := &cloner{source: source}
	if err := spec.Fill(ctx, spec.Path, tree, c.clone); err != nil {
		return err
	}
	switch {
	case c.unsupported.Load():
		notify.Notef(ctx, "this filesystem has no reflinks, so the files were copied")
	case c.elsewhere.Load() && !c.cloned.Load():
		notify.Notef(ctx, "reflinks cannot reach from one filesystem to another, so the files were copied")
	}
	return nil
}

func (driver) Remove(context.Context, strategy.DirSpec) error { return nil }

type cloner struct {
	source                         dirfd.FD
	cloned, unsupported, elsewhere atomic.Bool
}

// clone reflinks the source's file at path, if that is still the file e.
func (c *cloner) clone(path string, e snapshot.Entry, dst *os.File) bool {
	if e.Size == 0 || c.unsupported.Load() {
		return false
	}
	cursor := dirfd.Cursor{Root: c.source}
	defer cursor.Close()
	parent, name := snapshot.Split(path)
	dir, err := cursor.Dir(parent)
	if err != nil {
		return false
	}
	// Before opening it, since a device may have taken its place.
	if st, err := dir.Lstat(name); err != nil || !same(&st, e) {
		return false
	}
	src, err := dir.OpenFile(name)
	if err != nil {
		return false
	}
	defer src.Close()
	switch err := reflink(dst, src); {
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, unix.ENOTTY):
		c.unsupported.Store(true)
	case errors.Is(err, unix.EXDEV):
		c.elsewhere.Store(true)
	case err == nil:
		c.cloned.Store(true)
		// Only a look afterwards shows that nobody wrote in between.
		st, err := src.Stat()
		return err == nil && same(&st, e)
	}
	return false
}

// same compares the low half of inode numbers, which is all that an import is sure to keep.
func same(st *unix.Stat_t, e snapshot.Entry) bool {
	now := snapshot.FromStat(st)
	return now.Type == e.Type && now.Size == e.Size && now.Mtime == e.Mtime && now.Ctime == e.Ctime && uint32(now.Ino) == uint32(e.Ino)
}
