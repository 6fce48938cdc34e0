package container

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// directories returns those of the container's overlayfs, if they can be read.
func (c *Container) directories() (upper string, lower []string) {
	driver := c.info.GraphDriver
	if !c.e.direct || driver.Name != "overlay2" && driver.Name != "overlay" || c.e.podman && c.info.HostConfig.UsernsMode != "" {
		return "", nil
	}
	upper, lower = driver.Data["UpperDir"], strings.Split(driver.Data["LowerDir"], ":")
	if !exists(upper) || slices.ContainsFunc(lower, func(dir string) bool { return !exists(dir) }) {
		return "", nil
	}
	return upper, lower
}

func (c *Container) scanDirectory(ctx context.Context, x *index, upper string, lower []string) error {
	imported, err := c.trees.Import(ctx, upper, snapshot.ImportOptions{Previous: x.upper, PreviousTime: x.taken})
	if err != nil {
		return err
	}
	x.taken = imported.Started
	return c.advance(x, imported.Root, &lowerDirs{ctx, c.trees, map[string][]string{"": lower}})
}

// lowerDirs reads an image from its layers' directories, which never change.
type lowerDirs struct {
	ctx   context.Context
	trees *snapshot.Store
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
		e, err := statEntry(at)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return top, "", err
		}
		if !top.Exists() && !whiteout(e) {
			top, real = plain(e), at
			top.Name = name
		}
		if e.IsDir() {
			dirs = append(dirs, at)
		}
		if hides(e) {
			break
		}
	}
	if len(dirs) > 0 {
		l.merged[path] = dirs
	}
	return top, real, l.ctx.Err()
}

func statEntry(path string) (e snapshot.Entry, err error) {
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
	if e.Xattrs, err = snapshot.ReadXattrs(dirfd.FD(f.Fd())); err == nil && indirect(e) {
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
