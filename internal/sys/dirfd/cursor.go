package dirfd

import "strings"

// Cursor opens directories below a root by path, one name at a time. It keeps
// those of the last path open, since the next is mostly near. It is not safe
// for concurrent use.
type Cursor struct {
	Root FD
	// Grafts are open directories that stand in place of children of Root.
	Grafts map[string]FD

	names []string
	open  []FD
}

// Dir returns the directory at a slash-separated path, "" for the root. It
// stays open until the cursor moves to a path that is not below it.
func (c *Cursor) Dir(path string) (FD, error) {
	dir, depth := c.Root, 0
	for rest := path; rest != ""; depth++ {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if depth == len(c.names) || c.names[depth] != name {
			c.leave(depth)
			child := name
			if graft, ok := c.Grafts[name]; ok && depth == 0 {
				dir, child = graft, "."
			}
			fd, err := dir.OpenDir(child)
			if err != nil {
				return fd, err
			}
			c.names, c.open = append(c.names, name), append(c.open, fd)
		}
		dir = c.open[depth]
	}
	c.leave(depth)
	return dir, nil
}

// Above returns the open directory that is depth names below the root, on the
// way to the last path.
func (c *Cursor) Above(depth int) FD {
	if depth == 0 {
		return c.Root
	}
	return c.open[depth-1]
}

// Close closes all but the root. The cursor can be used again.
func (c *Cursor) Close() { c.leave(0) }

func (c *Cursor) leave(depth int) {
	for _, fd := range c.open[depth:] {
		fd.Close()
	}
	c.names, c.open = c.names[:depth], c.open[:depth]
}
