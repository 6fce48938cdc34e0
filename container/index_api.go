package container

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Asking for one path's stat takes about as long as sending statBytes in an
// archive, and starting an archive as long as bulkPaths stats.
const (
	statBytes = 128 << 10
	bulkPaths = 64
)

// changed is a path that the engine lists as changed, with those below it.
type changed struct {
	kind     container.ChangeType
	children map[string]*changed
	count    int64 // of all below it
}

func (n *changed) add(path string, kind container.ChangeType) {
	for name := range strings.SplitSeq(path, "/") {
		if n.children == nil {
			n.children = map[string]*changed{}
		}
		if n.children[name] == nil {
			n.children[name] = &changed{kind: container.ChangeModify}
		}
		n.count++
		n = n.children[name]
	}
	n.kind = kind
}

func (n *changed) find(path string) *changed {
	for name := range strings.SplitSeq(path, "/") {
		if n = n.children[name]; n == nil {
			break
		}
	}
	return n
}

// scanAPI builds the upper tree from the engine's list of changed paths. The
// list is cumulative, so each path is asked whether it changed again.
func (c *Container) scanAPI(ctx context.Context, x *index) error {
	list, err := c.e.api.ContainerDiff(ctx, c.id)
	if err != nil {
		return err
	}
	top := &changed{}
	for _, change := range list {
		if path := strings.Trim(change.Path, "/"); path != "" && !inAny(path, c.mounts) {
			top.add(path, change.Kind)
		}
	}
	s := &apiScan{
		old: x, stats: map[string]container.PathStat{}, heavy: map[string]bool{},
		files: newFetcher(ctx, c, c.id, top),
	}
	upper, err := s.children("", top, x.upper, root())
	if err != nil {
		return err
	}
	x.stats, x.heavy = s.stats, s.heavy
	image := &apiImage{fetcher: newFetcher(ctx, c, "", top)}
	x.layer, err = updater{c.trees, image, c.mounts, trustedMarks}.advance(x.layer, x.upper, upper)
	x.upper = upper
	if image.id != "" {
		err = errors.Join(err, c.e.discard(context.WithoutCancel(ctx), image.id, true))
	}
	return err
}

type apiScan struct {
	old   *index
	stats map[string]container.PathStat
	heavy map[string]bool
	files *fetcher
}

// children returns dir holding what n lists. was is its last state.
func (s *apiScan) children(path string, n *changed, was, dir snapshot.Entry) (snapshot.Entry, error) {
	trees := s.files.c.trees
	var entries []snapshot.Entry
	for name, child := range n.children {
		old, err := trees.Lookup(was, name)
		if err != nil {
			return dir, err
		}
		e, err := s.entry(snapshot.Join(path, name), child, old)
		if err != nil {
			return dir, err
		}
		if e.Name = name; e.Exists() {
			entries = append(entries, e)
		}
	}
	return trees.EditDir(holding(dir, snapshot.Entry{}), entries)
}

func (s *apiScan) entry(path string, n *changed, was snapshot.Entry) (e snapshot.Entry, err error) {
	f := s.files
	deleted, gone := n.kind == container.ChangeDelete, snapshot.Entry{Type: snapshot.TypeChar}
	if deleted && !f.c.e.podman {
		return gone, nil
	}
	if s.old.heavy[path] {
		s.heavy[path] = true
	} else if n.kind == container.ChangeAdd && n.count >= bulkPaths && !holdsAny(path, f.c.mounts) {
		before := f.bytes
		e, err = f.tree(path)
		s.heavy[path] = f.bytes-before > (n.count+bulkPaths)*statBytes
		return e, err
	}
	if e, err = s.current(path, was); err != nil || !e.IsDir() {
		if deleted && !e.Exists() {
			e = gone
		}
		return e, err
	}
	// Podman lists a directory that was removed and made again as deleted.
	if deleted {
		e.Xattrs = e.Xattrs.With(trustedMarks.opaque(), "y")
	}
	return s.children(path, n, was, e)
}

// current returns what is at path, which is was if its stat has not changed.
func (s *apiScan) current(path string, was snapshot.Entry) (e snapshot.Entry, err error) {
	f := s.files
	if f.c.e.podman && f.changes.count > singleFetches {
		return f.exportedEntry(path) // its stats are slow
	}
	stat, err := f.c.e.api.ContainerStatPath(f.ctx, f.id, "/"+path)
	if cerrdefs.IsNotFound(err) && f.c.e.podman {
		return f.exportedEntry(path) // it may be a dangling symlink
	} else if err != nil {
		return e, unlessMissing(err)
	}
	s.stats[path] = stat
	if last, ok := s.old.stats[path]; ok && was.Exists() && last.Size == stat.Size && last.Mode == stat.Mode && last.Mtime.Equal(stat.Mtime) {
		return was, nil
	}
	return f.entry(path, stat)
}

// apiImage reads an image through a container of it that is never started.
type apiImage struct{ *fetcher }

func (a *apiImage) open() (err error) {
	if a.id == "" {
		s := a.c.e.Idle("reader-"+strings.ToLower(rand.Text()), a.c.Settings.Image, "none")
		a.id, err = a.c.e.create(a.ctx, s, s.Name)
	}
	return err
}

func (a *apiImage) entry(path string) (e snapshot.Entry, err error) {
	if n := a.changes.find(path); n != nil && n.kind == container.ChangeAdd {
		return e, nil
	}
	if err := a.open(); err != nil {
		return e, err
	}
	if a.c.e.podman {
		return a.exportedEntry(path)
	}
	stat, err := a.c.e.api.ContainerStatPath(a.ctx, a.id, "/"+path)
	if err != nil {
		return e, unlessMissing(err)
	}
	return a.fetcher.entry(path, stat)
}

func (a *apiImage) tree(path string) (e snapshot.Entry, err error) {
	if err := a.open(); err != nil {
		return e, err
	}
	return a.fetcher.tree(path)
}
