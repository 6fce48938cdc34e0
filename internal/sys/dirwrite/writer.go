package dirwrite

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/snapshot"
)

// writer makes new files and whole new directories.
type writer struct {
	ops
	ctx     context.Context
	trees   *snapshot.Store
	root    dirfd.FD
	grafts  map[string]dirfd.FD // directories that stand in place of children of root
	pool    *fanout.Pool
	sync    *syncer
	euid    int
	devices bool // make them, if allowed
	clone   func(path string, e snapshot.Entry, dst *os.File) bool
	links   linkSet

	mu      sync.Mutex // guards skipped
	skipped []snapshot.Warning
}

func (w *writer) cursor() *dirfd.Cursor { return &dirfd.Cursor{Root: w.root, Grafts: w.grafts} }

func (w *writer) skip(path, why string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.skipped = append(w.skipped, snapshot.Warning{Path: path, Reason: why})
}

const (
	reasonSpecial = "sockets and devices are not written"
	reasonNoNode  = "a special file cannot be made here"
)

// IsEndpoint reports whether e is a socket or a device, which [Apply] never writes.
func IsEndpoint(e snapshot.Entry) bool {
	return e.Type == snapshot.TypeSocket || e.Type == snapshot.TypeChar || e.Type == snapshot.TypeBlock
}

// write makes e at a free place, whose path on disk is where. What has to do
// with hard links is left to [writer.finishLinks].
func (w *writer) write(at place, where string, e *snapshot.Entry) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	switch {
	case e.Type == snapshot.TypeOpaque || !e.IsDir() && gitpath.IsLock(at.path):
		return nil
	case e.Type == snapshot.TypeSocket || IsEndpoint(*e) && !w.devices:
		w.skip(at.path, reasonSpecial)
		return nil
	case e.Link != 0 && !w.links.first(pending{where, at.path, e}):
		return nil
	case !e.IsDir():
		return w.leaf(at, e)
	}
	if err := w.mkdir(at); err != nil {
		return err
	}
	fd, err := at.dir.OpenDir(at.name)
	if err != nil {
		return failed("open", at.path, err)
	}
	defer fd.Close()
	if err := w.fill(fd, at.path, where, e); err != nil {
		return err
	}
	if e.HasLinks {
		w.links.postpone(pending{where, at.path, e})
		return nil
	}
	return w.seal(at, fd, e)
}

// fill writes the children of e into dir.
func (w *writer) fill(dir dirfd.FD, path, where string, e *snapshot.Entry) error {
	entries, err := w.trees.List(*e)
	if err != nil {
		return failed("read stored directory", path, err)
	}
	return w.pool.Each(len(entries), func(i int) error {
		child := &entries[i]
		return w.write(placeIn(dir, path, child.Name), snapshot.Join(where, child.Name), child)
	})
}

func (w *writer) leaf(at place, e *snapshot.Entry) error {
	var err error
	switch e.Type {
	case snapshot.TypeFile:
		return w.file(at, e)
	case snapshot.TypeSymlink:
		err = w.do("symlink", at.path, func() error { return unix.Symlinkat(e.Target, int(at.dir), at.name) })
	default:
		err = w.do("mknod", at.path, func() error { return mknod(at, e) })
		if isAny(err, unix.EPERM, unix.ENOTSUP) {
			w.skip(at.path, reasonNoNode)
			return nil
		}
	}
	if err != nil {
		return err
	}
	perm, err := w.own(at, e)
	if err == nil && e.Type != snapshot.TypeSymlink {
		err = w.chmodAt(at, perm)
	}
	if err != nil {
		return err
	}
	return w.setTimes(at, e)
}

func (w *writer) file(at place, e *snapshot.Entry) (err error) {
	var fd dirfd.FD
	err = w.do("create", at.path, func() (err error) {
		fd, err = at.dir.Create(at.name)
		return err
	})
	if err != nil {
		return err
	}
	out := &fileWriter{w: w, file: os.NewFile(uintptr(fd), at.path), path: at.path}
	defer func() { err = errors.Join(err, out.file.Close()) }()
	if w.clone == nil || !w.clone(at.path, *e, out.file) {
		if err := out.copy(e); err != nil {
			return err
		}
	}
	return w.seal(at, fd, e)
}

type fileWriter struct {
	w    *writer
	file *os.File
	path string
	end  int64
}

func (f *fileWriter) copy(e *snapshot.Entry) error {
	if f.w.clone != nil { // it may have got halfway
		if err := f.truncate(0); err != nil {
			return err
		}
	}
	err := f.w.trees.WriteSparse(f, *e)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		return failed("copy from the store", f.path, err)
	}
	if err != nil || f.end == e.Size {
		return err
	}
	return f.truncate(e.Size)
}

func (f *fileWriter) truncate(size int64) error {
	return f.w.do("truncate", f.path, func() error { return errors.Unwrap(f.file.Truncate(size)) })
}

func (f *fileWriter) WriteAt(p []byte, off int64) (n int, err error) {
	if err := f.w.ctx.Err(); err != nil {
		return 0, err
	}
	f.end = off + int64(len(p))
	err = f.w.do("write", f.path, func() (err error) {
		n, err = f.file.WriteAt(p, off)
		if named, ok := errors.AsType[*fs.PathError](err); ok {
			return named.Err
		}
		return err
	})
	return n, err
}
