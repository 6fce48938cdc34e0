package container

import (
	"archive/tar"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/docker/docker/api/types/container"
	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/tarentry"
	"github.com/snapfs-go/snapfs/snapshot"
)

// singleFetches is how many paths below a directory are fetched one by one
// before the rest are picked out of one archive of it.
const singleFetches = 12

// fetcher stores files of a container, out of the engine's archives.
type fetcher struct {
	ctx     context.Context
	c       *Container
	id      string
	changes *changed

	singles map[string]int
	picked  map[string]snapshot.Entry
	bytes   int64
	// exported says that picked holds all that there is to ask for.
	exported bool
}

func newFetcher(ctx context.Context, c *Container, id string, changes *changed) *fetcher {
	return &fetcher{ctx: ctx, c: c, id: id, changes: changes, singles: map[string]int{}, picked: map[string]snapshot.Entry{}}
}

// entry returns what is at a path, a directory as if it were empty.
func (f *fetcher) entry(at string, stat container.PathStat) (e snapshot.Entry, err error) {
	if stat.Mode&fs.ModeSocket != 0 {
		return snapshot.Entry{Type: snapshot.TypeSocket, Perm: uint32(stat.Mode.Perm())}, nil
	}
	if f.c.e.podman {
		return f.exportedEntry(at)
	}
	e, ok := f.picked[at]
	for dir, _ := snapshot.Split(at); !ok && dir != "" && !holdsAny(dir, f.c.mounts); dir, _ = snapshot.Split(dir) {
		if f.singles[dir]++; f.singles[dir] == singleFetches {
			if err := f.pick(dir); err != nil {
				return e, err
			}
			e, ok = f.picked[at]
		}
	}
	// It may have been written between the archive and the later stat.
	if !ok || e.Mtime.Sec != stat.Mtime.Unix() || e.Type == snapshot.TypeFile && e.Size != stat.Size {
		e, err = f.single(at)
	}
	// An archive has whole seconds.
	if e.Exists() {
		e.Mtime = snapshot.TimeOf(stat.Mtime)
	}
	return e, err
}

func (f *fetcher) single(at string) (e snapshot.Entry, err error) {
	err = f.read(at, func(_ string, h *tar.Header, r io.Reader) (err error) {
		if e, err = f.store(h, r); err == nil {
			err = fs.SkipAll
		}
		return err
	})
	return e, err
}

// pick keeps the changed paths below dir.
func (f *fetcher) pick(dir string) error {
	return f.read(dir, func(at string, h *tar.Header, r io.Reader) (err error) {
		if h.Typeflag != tar.TypeLink && at != "" && f.changes.find(at) != nil {
			f.picked[at], err = f.store(h, r)
		}
		return err
	})
}

// tree returns a directory with all below it.
func (f *fetcher) tree(dir string) (snapshot.Entry, error) {
	if f.c.e.podman {
		return f.exportedTree(dir)
	}
	entries := map[string]snapshot.Entry{}
	below := func(at string) string { return strings.TrimPrefix(at[len(dir):], "/") }
	err := f.read(dir, func(at string, h *tar.Header, r io.Reader) (err error) {
		if h.Typeflag != tar.TypeLink {
			entries[below(at)], err = f.store(h, r)
			return err
		}
		first := archived(dir, h.Linkname)
		e, ok := entries[below(first)]
		if !ok {
			return fmt.Errorf("/%s is a link to %q, which the engine did not send", at, h.Linkname)
		}
		e.Link = linkID(first)
		entries[below(first)], entries[below(at)] = e, e
		return nil
	})
	if err != nil || !entries[""].Exists() {
		return snapshot.Entry{}, err
	}
	return f.c.trees.Edit(root(), entries)
}

// linkID stands for a hard-linked file by the first of its names.
func linkID(first string) uint64 {
	sum := cas.Sum([]byte(first))
	return binary.LittleEndian.Uint64(sum[:]) | 1
}

// read calls fn for each file in the archive of a path, until it says SkipAll.
func (f *fetcher) read(at string, fn func(at string, h *tar.Header, content io.Reader) error) error {
	stream, _, err := f.c.e.api.CopyFromContainer(f.ctx, f.id, "/"+at)
	if err != nil {
		return unlessMissing(err)
	}
	return eachFile(stream, at, fn)
}

func eachFile(stream io.ReadCloser, at string, fn func(at string, h *tar.Header, content io.Reader) error) error {
	// An archive that is left open keeps the container locked.
	defer stream.Close()
	for archive := tar.NewReader(stream); ; {
		h, err := archive.Next()
		if err == nil {
			err = fn(archived(at, h.Name), h, archive)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, fs.SkipAll) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read /%s: %w", at, err)
		}
	}
}

// archived returns the path of a name in the archive of top, whose last name it
// begins with.
func archived(top, name string) string {
	name = path.Clean("/" + name)[1:]
	if top == "" {
		return name
	}
	_, rest, _ := strings.Cut(name, "/")
	return path.Join(top, rest)
}

func (f *fetcher) store(h *tar.Header, content io.Reader) (snapshot.Entry, error) {
	e := entryOf(h)
	if e.Type != snapshot.TypeFile {
		return e, nil
	}
	f.bytes += h.Size
	return f.c.trees.WriteFile(e, content)
}

// entryOf reverses headerOf, but for a file's content.
func entryOf(h *tar.Header) snapshot.Entry {
	e := snapshot.Entry{
		Type: snapshot.TypeFile, Perm: uint32(h.Mode & 0o7777), UID: uint32(h.Uid), GID: uint32(h.Gid), Mtime: snapshot.TimeOf(h.ModTime),
	}
	for t, flag := range tarentry.TypeFlags {
		if flag == h.Typeflag {
			e.Type = t
		}
	}
	switch e.Type {
	case snapshot.TypeSymlink:
		e.Perm, e.Target, e.Size = 0o777, h.Linkname, int64(len(h.Linkname))
	case snapshot.TypeChar, snapshot.TypeBlock:
		e.Rdev = unix.Mkdev(uint32(h.Devmajor), uint32(h.Devminor))
	}
	for key, value := range h.PAXRecords {
		if name, ok := strings.CutPrefix(key, tarentry.XattrRecord); ok {
			e.Xattrs = e.Xattrs.With(name, value)
		}
	}
	return trustedMarks.plain(e)
}
