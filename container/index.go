package container

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// index is what was last seen of a container.
type index struct {
	layer snapshot.Layer
	// upper is the writable layer as overlayfs keeps it: what was written, and a
	// whiteout for what was deleted. The next index costs what differs from it.
	upper snapshot.Entry
	taken time.Time
	// dirs is where the layers lie, once that is known.
	dirs overlay

	// byAPI says that the Engine API is used. The rest is for that way alone.
	byAPI bool
	// stats vouches for the entries of upper that were read one by one.
	stats map[string]container.PathStat
	// heavy marks the added directories that are too large to read each time.
	heavy map[string]bool
}

// imageReader reads the image below a container.
type imageReader interface {
	// entry returns what is at path, whose parent is a directory: a file with
	// its content, a directory as if it were empty, or nothing.
	entry(path string) (snapshot.Entry, error)
	// tree returns a directory with all below it.
	tree(path string) (snapshot.Entry, error)
}

// errNoDirectory reports that the upper directory cannot tell what has changed.
var errNoDirectory = errors.New("its writable layer cannot be read")

// errIndirect reports an upper directory that does not hold all of a change.
var errIndirect = fmt.Errorf("%w: %s", errNoDirectory, reasonIndirect)

const reasonIndirect = "the engine mounts it with metacopy or redirect_dir"

// Recall tells a container that was just opened what an earlier layer knew of
// its image, so that it is not read again.
func (c *Container) Recall(earlier snapshot.Layer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.index = index{layer: snapshot.Layer{Image: earlier.Image, Files: earlier.Image}}
}

// Index stores the container's filesystem as it is now, without its mounts and
// without the copy of the workspace. The container need not be running.
func (c *Container) Index(ctx context.Context) (snapshot.Layer, error) {
	if err := c.scan(ctx); err != nil {
		return snapshot.Layer{}, c.e.explain(ctx, "read the changes in the container "+c.Settings.Name, err)
	}
	return c.Indexed()
}

// Indexed returns what [Container.Index] last did.
func (c *Container) Indexed() (snapshot.Layer, error) {
	layer, err := c.index.layer, error(nil)
	if c.Settings.Copy != "" {
		layer.Files, err = c.trees.Edit(layer.Files, map[string]snapshot.Entry{c.Settings.Copy[1:]: {}})
	}
	for _, path := range c.spared() {
		if err == nil {
			layer.Files, err = c.withoutWayTo(path, layer)
		}
	}
	return layer, err
}

// withoutWayTo returns the layer's files without the empty directories that were
// only made to lead to path.
func (c *Container) withoutWayTo(path string, layer snapshot.Layer) (snapshot.Entry, error) {
	for dir, _ := snapshot.Split(path); dir != ""; dir, _ = snapshot.Split(dir) {
		e, err := c.trees.Find(layer.Files, dir)
		if err != nil || !e.IsDir() || !e.Content.IsZero() {
			return layer.Files, err
		}
		if e, err = c.trees.Find(layer.Image, dir); err != nil || e.Exists() {
			return layer.Files, err
		}
		if layer.Files, err = c.trees.Edit(layer.Files, map[string]snapshot.Entry{dir: {}}); err != nil {
			return layer.Files, err
		}
	}
	return layer.Files, nil
}

// spared lists the paths that are in no layer.
func (c *Container) spared() []string {
	if c.Settings.Copy == "" {
		return c.mounts
	}
	return append(slices.Clone(c.mounts), c.Settings.Copy[1:])
}

func (c *Container) scan(ctx context.Context) error {
	if err := c.findMounts(ctx); err != nil {
		return err
	}
	next := c.index
	if !next.layer.Image.Exists() {
		next.layer = snapshot.Layer{Image: root(), Files: root()}
	}
	var err error
	if next.byAPI = next.byAPI || c.e.apiOnly; !next.byAPI {
		err = c.scanDirectory(ctx, &next)
	}
	if errors.Is(err, errNoDirectory) {
		notify.Notef(ctx, "warning: changes in the container %s are asked of the engine, which is slower and misses some, since %v", c.Settings.Name, err)
		next = index{layer: snapshot.Layer{Image: next.layer.Image, Files: next.layer.Image}, byAPI: true}
	}
	if next.byAPI {
		err = c.scanAPI(ctx, &next)
	}
	if err == nil {
		c.mu.Lock()
		c.index = next
		c.mu.Unlock()
	}
	return err
}

// updater carries the difference of two upper trees into a layer. Its methods
// take the upper tree's entry as it was and is now, and the layer's two sides,
// which they return anew. hidden says that a directory above hides the image.
type updater struct {
	trees  *snapshot.Store
	image  imageReader
	mounts []string
	marks  marks
}

// advance returns layer, which has the writable layer was, with now in its place.
func (u updater) advance(layer snapshot.Layer, was, now snapshot.Entry) (_ snapshot.Layer, err error) {
	layer.Image, layer.Files, err = u.dir("", was, now, layer.Image, layer.Files, false)
	return layer, err
}

func (u updater) dir(path string, was, now, image, files snapshot.Entry, hidden bool) (_, _ snapshot.Entry, err error) {
	var edits sides
	err = u.trees.DiffDir(was, now, func(was, now snapshot.Entry) error {
		path := snapshot.Join(path, now.Name)
		if inAny(path, u.mounts) {
			return nil
		}
		known, err := u.trees.Lookup(image, now.Name)
		if err != nil {
			return err
		}
		file, err := u.trees.Lookup(files, now.Name)
		if err != nil {
			return err
		}
		nextKnown, nextFile := known, file
		if !known.Exists() && !was.Exists() && image.IsDir() && !hidden {
			if nextKnown, err = u.image.entry(path); err != nil {
				return err
			}
			nextFile = nextKnown
		}
		nextKnown, nextFile, err = u.entry(path, was, now, nextKnown, nextFile, hidden)
		edits.set(now.Name, known, nextKnown, file, nextFile)
		return err
	})
	if err != nil {
		return image, files, err
	}
	return edits.apply(u.trees, image, files)
}

func (u updater) entry(path string, was, now, image, file snapshot.Entry, hidden bool) (_, _ snapshot.Entry, err error) {
	switch {
	case !now.Exists() && hidden:
		return image, snapshot.Entry{}, nil
	case !now.Exists():
		return image, image, nil
	case !now.Visible():
		return image, file, errors.New("cannot read /" + path)
	case u.marks.indirect(now):
		return image, file, errIndirect
	}
	if image.IsDir() && !hidden && u.marks.hides(now) && !u.marks.hides(was) {
		if image, err = u.image.tree(path); err != nil {
			return image, file, err
		}
	}
	switch {
	case whiteout(now):
		return image, snapshot.Entry{}, nil
	case !now.IsDir():
		return image, u.marks.plain(now), nil
	}
	if hidden = hidden || u.marks.hides(now); !was.IsDir() || u.marks.hides(was) != u.marks.hides(now) {
		if was, file = (snapshot.Entry{}), image; hidden {
			file = snapshot.Entry{}
		}
	}
	return u.dir(path, was, now, image, holding(u.marks.plain(now), file), hidden)
}
