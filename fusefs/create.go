package fusefs

import (
	"syscall"

	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	// maxLinks is ext4's limit on the names of one file.
	maxLinks = 65000
	// maxBacklog bounds the files that are made in memory while cuts fail.
	maxBacklog = 10000
)

// request describes a file to be made.
type request struct {
	mode, umask uint32
	uid, gid    uint32
	rdev        uint64
	target      string
}

// dirToChange returns the directory in which a name is about to change.
func (v *View) dirToChange(id uint64, name string) (*node, syscall.Errno) {
	d, errno := v.typed(id, snapshot.TypeDir)
	if errno != 0 {
		return nil, errno
	}
	// The kernel checked this request against the file that had the name before
	// a swap, and would apply our answer to it. ESTALE makes it look again.
	if d.dir.unsure[name] != nil || d.replaced {
		return nil, syscall.ESTALE
	}
	switch {
	case v.gone(d):
		return nil, syscall.ENOENT
	case len(name) > snapshot.MaxName:
		return nil, syscall.ENAMETOOLONG
	case !snapshot.ValidName(name):
		return nil, syscall.EINVAL
	}
	return d, 0
}

// dirToAdd returns the directory in which a name is about to be made.
func (v *View) dirToAdd(id uint64, name string) (*node, syscall.Errno) {
	d, errno := v.dirToChange(id, name)
	if errno != 0 {
		return nil, errno
	}
	e, errno := v.stored(d, name)
	if errno != 0 {
		return nil, errno
	}
	if e.Exists() || d.dir.kids[name] != nil {
		return nil, syscall.EEXIST
	}
	if v.backlog > maxBacklog {
		v.mark(v.root) // asks the owner to try another cut
		return nil, syscall.ENOSPC
	}
	if v.backlog > 0 {
		v.backlog++
	}
	return d, 0
}

// create makes a file of any type.
func (v *View) create(dir uint64, name string, r request) (stat, syscall.Errno) {
	if errno := v.admit(0); errno != 0 {
		return stat{}, errno
	}
	v.lockToChange()
	defer v.mu.Unlock()
	d, errno := v.dirToAdd(dir, name)
	if errno != 0 {
		return stat{}, errno
	}
	if r.mode&syscall.S_IFMT == syscall.S_IFDIR && deepest(d) {
		return stat{}, syscall.ENAMETOOLONG
	}
	n, errno := v.newFile(d, r)
	if errno != 0 {
		return stat{}, errno
	}
	v.put(d, name, n, n.e.Ctime)
	return v.hand(n), 0
}

// deepest reports whether a directory in d would lie deeper than an import
// goes. That stops a copy of a directory into itself.
func deepest(d *node) bool {
	depth := 0
	for ; len(d.names) > 0; d = d.names[0].parent {
		depth++
	}
	return depth >= snapshot.MaxDepth
}

// createUnnamed serves O_TMPFILE.
func (v *View) createUnnamed(dir uint64, r request) (stat, syscall.Errno) {
	v.lockToChange()
	defer v.mu.Unlock()
	d, errno := v.typed(dir, snapshot.TypeDir)
	if errno != 0 {
		return stat{}, errno
	}
	n, errno := v.newFile(d, r)
	if errno != 0 {
		return stat{}, errno
	}
	st := v.hand(n)
	st.nlink = 1 // the kernel takes this one away itself
	return st, 0
}

// newFile returns a node without a name that inherits from d.
func (v *View) newFile(d *node, r request) (*node, syscall.Errno) {
	t := now()
	e := snapshot.Entry{
		Type: snapshot.Type(r.mode & syscall.S_IFMT), Perm: r.mode & 0o7777,
		UID: r.uid, GID: r.gid, Mtime: t, Ctime: t,
	}
	switch e.Type {
	case snapshot.TypeFile, snapshot.TypeDir, snapshot.TypeFIFO, snapshot.TypeSocket:
	case snapshot.TypeChar, snapshot.TypeBlock:
		e.Rdev = r.rdev
	case snapshot.TypeSymlink:
		if r.target == "" {
			return nil, syscall.ENOENT
		}
		if len(r.target) > snapshot.MaxTarget {
			return nil, syscall.ENAMETOOLONG
		}
		e.Target, e.Size = r.target, int64(len(r.target))
	default:
		return nil, syscall.EINVAL
	}
	if d.e.Perm&syscall.S_ISGID != 0 {
		e.GID = d.e.GID
		if e.IsDir() {
			e.Perm |= syscall.S_ISGID
		}
	}
	if e.Type != snapshot.TypeSymlink && !inheritACL(&e, d.e.Xattrs) {
		e.Perm &^= r.umask
	}
	e.Ino = v.opts.NewIno()
	return v.newNode(e), 0
}

// link gives a file another name.
func (v *View) link(id, dir uint64, name string) (stat, syscall.Errno) {
	v.lockToChange()
	defer v.mu.Unlock()
	n, errno := v.node(id)
	switch {
	case errno != 0:
		return stat{}, errno
	case n.replaced:
		return stat{}, syscall.ESTALE
	case n.dir != nil:
		return stat{}, syscall.EPERM
	case len(n.names) >= maxLinks:
		return stat{}, syscall.EMLINK
	}
	d, errno := v.dirToAdd(dir, name)
	if errno != 0 {
		return stat{}, errno
	}
	if len(n.names) == 1 {
		n.e.Link, v.metLinks = v.opts.NewIno(), true
	}
	v.put(d, name, n, now())
	return v.hand(n), 0
}
