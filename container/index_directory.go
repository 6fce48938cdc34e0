package container

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// scanDirectory brings x up to date from the upper directory. It reads that itself
// if it may, and otherwise has a reader do it.
func (c *Container) scanDirectory(ctx context.Context, x *index) (err error) {
	if x.dirs.Upper == "" {
		if x.dirs, err = c.findOverlay(ctx); err != nil {
			return err
		}
	}
	scan := directoryScan{Dirs: x.dirs, Mounts: c.mounts, Layer: x.layer, Upper: x.upper, Taken: x.taken}
	if c.e.direct && x.dirs.check() == nil {
		err = scan.run(ctx, c.trees, trustedMarks)
	} else {
		err = c.e.readers.scan(ctx, c.id, c.trees.Objects(), &scan)
	}
	if err == nil {
		x.layer, x.upper, x.taken = scan.Layer, scan.Upper, scan.Taken
	}
	return err
}

// directoryScan is all that it takes to read an upper directory, in a form that
// can be sent to a reader.
type directoryScan struct {
	Dirs   overlay
	Mounts []string
	// These are as in [index]. They tell of the last scan, and after run of this one.
	Layer snapshot.Layer
	Upper snapshot.Entry
	Taken time.Time
}

func (s *directoryScan) run(ctx context.Context, trees *snapshot.Store, m marks) error {
	imported, err := trees.Import(ctx, s.Dirs.Upper, snapshot.ImportOptions{Previous: s.Upper, PreviousTime: s.Taken})
	if err != nil {
		return err
	}
	image := &lowerDirs{ctx, trees, m, map[string][]string{"": s.Dirs.Lower}}
	s.Layer, err = updater{trees, image, s.Mounts, m}.advance(s.Layer, s.Upper, imported.Root)
	s.Upper, s.Taken = imported.Root, imported.Started
	return err
}

// lowerDirs reads an image from its layers' directories, which never change.
type lowerDirs struct {
	ctx   context.Context
	trees *snapshot.Store
	marks marks
	// merged lists, by path, the real directories that make up one of the image,
	// topmost first.
	merged map[string][]string
}

// find returns what is at path without its content, and where that lies.
func (l *lowerDirs) find(path string) (top snapshot.Entry, real string, err error) {
	parent, name := snapshot.Split(path)
	if _, ok := l.merged[parent]; !ok {
		if _, _, err := l.find(parent); err != nil {
			return top, "", err
		}
	}
	var dirs []string
	for _, dir := range l.merged[parent] {
		at := filepath.Join(dir, name)
		e, err := l.stat(at)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return top, "", err
		}
		if !top.Exists() && !whiteout(e) {
			top, real = l.marks.plain(e), at
			top.Name = name
		}
		if e.IsDir() {
			dirs = append(dirs, at)
		}
		if l.marks.hides(e) {
			break
		}
	}
	if len(dirs) > 0 {
		l.merged[path] = dirs
	}
	return top, real, l.ctx.Err()
}

func (l *lowerDirs) stat(path string) (e snapshot.Entry, err error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return e, err
	}
	if e = snapshot.FromStat(&st); e.Type == snapshot.TypeFile && st.Nlink > 1 {
		e.Link = e.Ino
	}
	if e.Type != snapshot.TypeFile && !e.IsDir() {
		return e, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return e, err
	}
	defer f.Close()
	if e.Xattrs, err = snapshot.ReadXattrs(dirfd.FD(f.Fd())); err == nil && l.marks.indirect(e) {
		err = errIndirect
	}
	return e, err
}

func (l *lowerDirs) entry(path string) (snapshot.Entry, error) {
	e, real, err := l.find(path)
	switch {
	case err != nil:
	case e.Type == snapshot.TypeSymlink:
		e.Target, err = os.Readlink(real)
	case e.Type == snapshot.TypeFile:
		var f io.ReadCloser
		if f, err = os.Open(real); err == nil {
			defer f.Close()
			return l.trees.WriteFile(e, f)
		}
	}
	return e, err
}

func (l *lowerDirs) tree(path string) (snapshot.Entry, error) {
	e, err := l.entry(path)
	if err != nil || !e.IsDir() {
		return e, err
	}
	var children []snapshot.Entry
	seen := map[string]bool{}
	for _, dir := range l.merged[path] {
		names, err := os.ReadDir(dir)
		if err != nil {
			return e, err
		}
		for _, name := range names {
			if seen[name.Name()] {
				continue
			}
			seen[name.Name()] = true
			child, err := l.tree(snapshot.Join(path, name.Name()))
			if err != nil {
				return e, err
			}
			if child.Exists() {
				children = append(children, child)
			}
		}
	}
	return l.trees.EditDir(e, children)
}
