package blob

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

const (
	lockFile   = ".lock"
	tempPrefix = ".tmp-"
)

// Dir is a Store in the directory at an absolute path. A missing one is made,
// private, by the first write. What is made in it takes after its permissions.
type Dir string

func (d Dir) path(key string) string { return filepath.Join(string(d), key) }

// Close implements [Store].
func (Dir) Close() {}

// read returns the part of a blob that span picks, given the blob's size.
func (d Dir) read(key string, span func(size int64) (offset, length int64, ok bool)) ([]byte, error) {
	// Without O_NONBLOCK, a FIFO in a blob's place would hang the caller.
	f, err := os.OpenFile(d.path(key), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is %w", key, ErrAbsent)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", f.Name())
	}
	offset, length, ok := span(info.Size())
	if !ok {
		return nil, fmt.Errorf("%s is %w", key, ErrSize)
	}
	data := make([]byte, length)
	_, err = io.ReadFull(io.NewSectionReader(f, offset, length), data)
	return data, err
}

// Get implements [Store].
func (d Dir) Get(ctx context.Context, key string, limit int64) ([]byte, Version, error) {
	data, err := d.read(key, func(size int64) (int64, int64, bool) { return 0, size, size <= limit })
	if err != nil {
		return nil, "", err
	}
	return data, Version(cas.Sum(data).String()), ctx.Err()
}

// GetRange implements [Store].
func (d Dir) GetRange(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	data, err := d.read(key, func(size int64) (int64, int64, bool) { return offset, length, offset+length <= size })
	return data, cmp.Or(err, ctx.Err())
}

// Put implements [Store].
func (d Dir) Put(ctx context.Context, key string, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	folder := filepath.Dir(d.path(key))
	perm, err := d.prepare(folder)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(folder, tempPrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_ = f.Chmod(perm) // past the umask; some network filesystems have no permissions
	return vfs.Publish(f, data, d.path(key))
}

// prepare makes the directory and a folder in it, and returns the permissions
// of its files.
func (d Dir) prepare(folder string) (fs.FileMode, error) {
	if err := makeDir(string(d), 0o700); err != nil {
		return 0, err
	}
	info, err := os.Stat(string(d))
	if err != nil {
		return 0, err
	}
	return info.Mode().Perm() &^ 0o111, makeDir(folder, info.Mode()&(fs.ModePerm|fs.ModeSetgid))
}

// makeDir durably makes a directory and its parents.
func makeDir(dir string, perm fs.FileMode) error {
	err := os.Mkdir(dir, perm)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeDir(filepath.Dir(dir), perm); err == nil {
			err = os.Mkdir(dir, perm)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_ = os.Chmod(dir, perm) // as in Put
	return vfs.OS{}.SyncDir(filepath.Dir(dir))
}

// Swap implements [Store].
func (d Dir) Swap(ctx context.Context, key string, old Version, data []byte) error {
	lock, err := d.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	const largest = 64 << 20
	_, now, err := d.Get(ctx, key, largest)
	if err != nil && !errors.Is(err, ErrAbsent) {
		return err
	}
	if now != old {
		return fmt.Errorf("%s was %w", key, ErrChanged)
	}
	return d.Put(ctx, key, data)
}

// lock keeps other swaps out until the file is closed or the process ends.
func (d Dir) lock(ctx context.Context) (*os.File, error) {
	perm, err := d.prepare(string(d))
	if err != nil {
		return nil, err
	}
	f, err := os.OpenFile(d.path(lockFile), os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err == nil {
		_ = f.Chmod(perm) // as in Put
	} else if f, err = os.OpenFile(d.path(lockFile), os.O_RDWR|syscall.O_NOFOLLOW, 0); err != nil {
		return nil, err
	}
	// It polls, because a waiting flock cannot be cancelled.
	for {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return f, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = pause(ctx, 5*time.Millisecond)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("lock %s: %w", f.Name(), err), f.Close())
		}
	}
}

// List implements [Store].
func (d Dir) List(ctx context.Context, folder string) (list []Info, err error) {
	entries, err := os.ReadDir(d.path(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		} else if err != nil {
			return nil, err
		}
		list = append(list, Info{entry.Name(), info.Size(), info.ModTime()})
	}
	return list, ctx.Err()
}

// Delete implements [Store].
func (d Dir) Delete(_ context.Context, keys ...string) error {
	for _, key := range keys {
		if err := os.Remove(d.path(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
