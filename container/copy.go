package container

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Copy returns the copy of the workspace as it was last indexed. It is absent if
// there is none.
func (c *Container) Copy() (snapshot.Entry, error) {
	if c.Settings.Copy == "" {
		return snapshot.Entry{}, nil
	}
	e, err := c.trees.Find(c.index.layer.Files, c.Settings.Copy[1:])
	e.Name = ""
	return e, err
}

// CopyIn makes the indexed copy of the workspace equal to tree, and gives its
// files to user. Only what differs is sent; begin is called first if anything does.
func (c *Container) CopyIn(ctx context.Context, tree snapshot.Entry, user string, begin func() error) (err error) {
	defer func() { err = c.e.explain(ctx, "copy the workspace into the container "+c.Settings.Name, err) }()
	if err := c.findMounts(ctx); err != nil {
		return err
	}
	from, err := c.Copy()
	if err != nil {
		return err
	}
	dir := c.Settings.Copy[1:]
	// A server's socket never reaches the workspace, which does not mean that it was deleted.
	p := &plan{trees: c.trees, spared: c.mounts, same: sameInCopy, keepSockets: true}
	if err := p.compare(dir, from, tree); err != nil {
		return err
	}
	if !from.IsDir() {
		p.puts[dir] = tree
	}
	if p.empty() {
		return nil
	}
	uid, gid, err := c.lookUpUser(ctx, user)
	if err != nil {
		return err
	}
	for path, e := range p.puts {
		e.UID, e.GID = uid, gid
		p.puts[path] = e
	}
	if err := begin(); err != nil {
		return err
	}
	return c.apply(ctx, p)
}

// RemoveCopy takes the indexed copy of the workspace out of the container.
func (c *Container) RemoveCopy(ctx context.Context) error {
	defer c.e.readers.release(c.id)
	from, err := c.Copy()
	if err != nil || !from.Exists() {
		return err
	}
	p := &plan{trees: c.trees, spared: c.mounts}
	if err = p.compare(c.Settings.Copy[1:], from, snapshot.Entry{}); err == nil {
		p.removals = append(p.removals, c.Settings.Copy[1:])
		err = c.apply(ctx, p)
	}
	return c.e.explain(ctx, "remove the workspace from the container "+c.Settings.Name, err)
}

// lookUpUser reads a user as the engine does: a name or a number, perhaps with a
// group, and by default the container's own.
func (c *Container) lookUpUser(ctx context.Context, user string) (uid, gid uint32, err error) {
	name, group, _ := strings.Cut(cmp.Or(user, c.info.Config.User), ":")
	if name == "" || name == "root" {
		return 0, 0, nil
	}
	number := func(text string) (uint32, bool) {
		n, err := strconv.ParseUint(text, 10, 32)
		return uint32(n), err == nil
	}
	var passwd bytes.Buffer
	err = newFetcher(ctx, c, c.id, nil).read("etc/passwd", func(_ string, _ *tar.Header, r io.Reader) error {
		_, err := passwd.ReadFrom(r)
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	uid, found := number(name)
	for line := range strings.Lines(passwd.String()) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && (fields[0] == name || fields[2] == name) {
			uid, found = number(fields[2])
			gid, _ = number(fields[3])
			break
		}
	}
	if !found {
		return 0, 0, fmt.Errorf("it has no user %q", name)
	}
	if n, ok := number(group); ok {
		gid = n
	}
	return uid, gid, nil
}
