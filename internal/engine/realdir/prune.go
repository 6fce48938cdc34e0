package realdir

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Pruner deletes from a directory only what a stored tree holds too. It is for
// a directory in which someone else's files may be.
type Pruner struct {
	Trees *snapshot.Store
	// Unfinished also lets a file go that holds just the beginning of the stored
	// one, as a driver leaves it that was interrupted while it filled dir.
	Unfinished bool
}

// Prune deletes what dir has in common with tree. It is as careful of symlinks
// and mounts as [Clear].
func (p Pruner) Prune(ctx context.Context, dir string, tree snapshot.Entry) error {
	return deleteIn(dir, func(fd dirfd.FD) error { return p.prune(ctx, fd, dir, tree) })
}

func (p Pruner) prune(ctx context.Context, dir dirfd.FD, path string, tree snapshot.Entry) error {
	entries, err := p.Trees.List(tree)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := p.pruneEntry(ctx, dir, filepath.Join(path, e.Name), e); err != nil {
			return err
		}
	}
	return nil
}

func (p Pruner) pruneEntry(ctx context.Context, parent dirfd.FD, path string, e snapshot.Entry) error {
	if !p.matches(parent, e) {
		return nil
	}
	flags := 0
	if e.IsDir() {
		dir, err := openToDelete(parent, e.Name)
		if err != nil {
			return &fs.PathError{Op: "remove", Path: path, Err: err}
		}
		defer dir.Close()
		if err := p.prune(ctx, dir, path, e); err != nil {
			return err
		}
		flags = unix.AT_REMOVEDIR
	}
	err := dirfd.Retry(func() error { return unix.Unlinkat(int(parent), e.Name, flags) })
	if err == nil || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		return nil
	}
	return &fs.PathError{Op: "remove", Path: path, Err: err}
}

// matches reports whether parent holds e. What cannot be read does not match.
func (p Pruner) matches(parent dirfd.FD, e snapshot.Entry) bool {
	st, err := parent.Lstat(e.Name)
	if err != nil {
		return false
	}
	found := snapshot.FromStat(&st)
	switch {
	case found.Type != e.Type:
		return false
	case e.Type == snapshot.TypeSymlink:
		target, err := parent.Readlink(e.Name)
		return err == nil && target == e.Target
	case e.Type == snapshot.TypeFile:
		return (found.Size == e.Size || p.Unfinished && found.Size < e.Size) && p.beginsLike(parent, e)
	}
	return found.Rdev == e.Rdev
}

// beginsLike reports whether the stored file e begins with all of the real one's bytes.
func (p Pruner) beginsLike(parent dirfd.FD, e snapshot.Entry) bool {
	file, err := parent.OpenFile(e.Name)
	if err != nil {
		return false
	}
	defer file.Close()
	stored := p.Trees.Open(e)
	size := min(e.Size+1, 1<<16)
	got, want := make([]byte, size), make([]byte, size)
	for offset := int64(0); ; offset += size {
		n, err := file.ReadAt(got, offset)
		if err != nil {
			return false
		}
		if _, err := io.ReadFull(stored, want[:n]); err != nil || !bytes.Equal(got[:n], want[:n]) {
			return false
		}
		if n < len(got) {
			return true
		}
	}
}
