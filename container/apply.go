package container

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/internal/sys/tarentry"
	"github.com/snapfs-go/snapfs/snapshot"
)

// plan is what turns one tree of a container's files into another.
type plan struct {
	trees *snapshot.Store
	// spared paths are left alone, and so are the directories that lead to them.
	spared []string
	same   func(a, b snapshot.Entry) bool
	// keepSockets leaves those alone whose directory stays.
	keepSockets bool

	puts map[string]snapshot.Entry
	// removals has each directory after what it holds.
	removals []string
}

func (p *plan) empty() bool { return len(p.puts)+len(p.removals) == 0 }

// compare plans the way from one directory at path to another.
func (p *plan) compare(path string, from, to snapshot.Entry) error {
	p.puts = map[string]snapshot.Entry{}
	if err := p.dir(path, from, to); err != nil {
		return err
	}
	// The names of one file are linked only if they arrive together.
	var links map[uint64][]string
	for _, e := range slices.Collect(maps.Values(p.puts)) {
		if e.Link != 0 && links == nil {
			var err error
			if links, err = p.trees.Links(to); err != nil {
				return err
			}
		}
		for _, name := range links[e.Link] {
			other, err := p.trees.Find(to, name)
			if err != nil {
				return err
			}
			if name = snapshot.Join(path, name); other.Same(e) && !inAny(name, p.spared) {
				p.puts[name] = other
			}
		}
		delete(links, e.Link)
	}
	return nil
}

func (p *plan) dir(path string, from, to snapshot.Entry) error {
	return p.trees.DiffDir(from, to, func(a, b snapshot.Entry) error {
		path := snapshot.Join(path, a.Name)
		// An archive cannot hold a socket.
		if b.Type == snapshot.TypeSocket && a.Type != b.Type {
			b = snapshot.Entry{}
		}
		switch {
		case inAny(path, p.spared), b.Type == snapshot.TypeSocket, b.Type == snapshot.TypeOpaque,
			p.keepSockets && a.Type == snapshot.TypeSocket && !b.Exists() && to.IsDir():
			return nil
		case !b.IsDir() && a.IsDir() && holdsAny(path, p.spared):
			return p.dir(path, a, snapshot.Entry{})
		case !b.Exists():
			err := p.dir(path, a, b)
			if a.Exists() {
				p.removals = append(p.removals, path)
			}
			return err
		case !p.same(a, b):
			p.puts[path] = b
		}
		if !b.IsDir() {
			return nil // a file that is put takes a directory's place by itself
		}
		return p.dir(path, a, b)
	})
}

// apply carries out a plan. It starts the container if there is something to delete.
func (c *Container) apply(ctx context.Context, p *plan) error {
	if p.empty() {
		return nil
	}
	for path := range p.puts {
		delete(c.index.stats, path)
	}
	err := c.upload(ctx, func(w *tar.Writer) error {
		if len(p.removals) > 0 {
			if err := c.e.archiveProgram(w, remover); err != nil {
				return err
			}
		}
		return p.archive(w)
	})
	if err != nil || len(p.removals) == 0 {
		return err
	}
	if err := c.Start(ctx); err != nil {
		return err
	}
	return c.remove(ctx, p.removals)
}

func (p *plan) archive(w *tar.Writer) error {
	type file struct {
		link    uint64
		content [32]byte
	}
	firstNames := map[file]string{}
	for _, path := range slices.Sorted(maps.Keys(p.puts)) {
		e := p.puts[path]
		h := headerOf(path, e)
		if first, ok := firstNames[file{e.Link, e.Content}]; ok {
			h.Typeflag, h.Linkname, h.Size = tar.TypeLink, first, 0
		} else if e.Link != 0 {
			firstNames[file{e.Link, e.Content}] = path
		}
		if err := w.WriteHeader(h); err != nil {
			return err
		}
		if h.Size > 0 {
			if _, err := io.Copy(w, p.trees.Open(e)); err != nil {
				return err
			}
		}
	}
	return nil
}

// headerOf describes an entry as engines unpack it.
func headerOf(path string, e snapshot.Entry) *tar.Header {
	h := tarentry.Header(path, e)
	for name, value := range e.Xattrs.All() {
		if !strings.Contains(name, "=") {
			h.PAXRecords[tarentry.XattrRecord+name] = value
		}
	}
	return h
}

// upload unpacks what write archives at the container's root.
func (c *Container) upload(ctx context.Context, write func(*tar.Writer) error) error {
	c.awaitCleanUp(ctx)
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		archive := tar.NewWriter(w)
		err := write(archive)
		if err == nil {
			err = archive.Close()
		}
		w.CloseWithError(err)
		written <- err
	}()
	err := c.e.api.CopyToContainer(ctx, c.id, "/", r, container.CopyToContainerOptions{AllowOverwriteDirWithFile: true})
	r.Close()
	if failure := <-written; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return failure
	}
	return err
}

// awaitCleanUp gives Podman a few seconds to unmount a container that has just ended.
// It would do so in the middle of an upload, whose files would then be lost.
func (c *Container) awaitCleanUp(ctx context.Context) {
	if !c.e.podman || c.info.ContainerJSONBase == nil || c.Running() {
		return
	}
	for giveUp := time.Now().Add(5 * time.Second); time.Now().Before(giveUp); time.Sleep(50 * time.Millisecond) {
		// If the engine fails here, the upload does too, and reports it.
		info, err := c.e.api.ContainerInspect(ctx, c.id)
		if err != nil || info.State.Running || info.GraphDriver.Data["MergedDir"] == "" {
			return
		}
	}
}
