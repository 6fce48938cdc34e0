package fusefs

import (
	"syscall"

	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	pageSize   = 4096
	sectorSize = 512
)

// stat is what the kernel is told of a node.
type stat struct {
	id, ino, rdev       uint64
	mode, nlink         uint32
	uid, gid            uint32
	size, sectors       int64
	atime, mtime, ctime snapshot.Time
}

// bareStat is enough for a directory's listing.
func bareStat(e snapshot.Entry) stat { return stat{ino: e.Ino, mode: e.Mode()} }

func atimeOf(e *snapshot.Entry) snapshot.Time {
	if e.Atime == (snapshot.Time{}) {
		return e.Mtime
	}
	return e.Atime
}

func (v *View) statOf(n *node) stat {
	e := &n.e
	st := stat{
		id: n.id, ino: e.Ino, rdev: e.Rdev, mode: uint32(e.Type) | e.Perm, nlink: uint32(len(n.names)),
		uid: e.UID, gid: e.GID, size: e.Size, atime: atimeOf(e), mtime: e.Mtime, ctime: e.Ctime,
	}
	if v.opts.Owner != nil {
		st.uid, st.gid = v.opts.Owner(e.UID, e.GID)
	}
	blocks := e.Blocks
	if n.edit != nil {
		// Until the next cut this errs upwards: too few would pass for holes.
		blocks = min(blocks, n.edit.keep) + int64(len(n.edit.blocks))
	}
	if n.dir != nil {
		st.size, blocks = pageSize, 1
		if !v.gone(n) {
			st.nlink = 2 + e.Subdirs
		}
	}
	st.sectors = min(blocks*blockSize, (st.size+pageSize-1)/pageSize*pageSize) / sectorSize
	return st
}

func (v *View) getAttr(id uint64) (stat, syscall.Errno) {
	v.mu.Lock()
	defer v.mu.Unlock()
	n, errno := v.node(id)
	if errno != 0 {
		return stat{}, errno
	}
	return v.statOf(n), 0
}

// entry returns a node's attributes.
func (v *View) entry(id uint64) (snapshot.Entry, syscall.Errno) {
	v.mu.Lock()
	defer v.mu.Unlock()
	n, errno := v.node(id)
	if errno != 0 {
		return snapshot.Entry{}, errno
	}
	return n.e, 0
}

// attrChange holds the attributes to set. Nil leaves one alone.
type attrChange struct {
	perm, uid, gid *uint32
	size           *int64
	atime, mtime   *snapshot.Time
	dropSetID      bool
}

func (v *View) setAttr(id uint64, c attrChange, t snapshot.Time) (stat, syscall.Errno) {
	v.lockToChange()
	defer v.mu.Unlock()
	n, errno := v.node(id)
	if errno != 0 {
		return stat{}, errno
	}
	e := &n.e
	if c.size != nil {
		if errno := v.truncate(n, *c.size); errno != 0 {
			return stat{}, errno
		}
		e.Mtime = t
	}
	if n.dir == nil && (c.dropSetID || c.size != nil || c.uid != nil || c.gid != nil) {
		dropPrivileges(e, c.dropSetID)
	}
	if c.perm != nil {
		e.Perm = *c.perm & 0o7777
		chmodACL(e)
	}
	if c.uid != nil {
		e.UID = *c.uid
	}
	if c.gid != nil {
		e.GID = *c.gid
	}
	setTimes(e, c.atime, c.mtime)
	v.touch(n, t)
	return v.statOf(n), 0
}

func setTimes(e *snapshot.Entry, atime, mtime *snapshot.Time) {
	if atime == nil && mtime == nil {
		return
	}
	if e.Atime = atimeOf(e); atime != nil {
		e.Atime = *atime
	}
	if mtime != nil {
		e.Mtime = *mtime
	}
	if e.Atime == (snapshot.Time{}) && e.Mtime != e.Atime {
		e.Atime.Nsec = 1 // zero would read as the mtime
	}
}

// dropPrivileges takes from a file what it must not keep once it is changed:
// its capabilities and, if setID, its setuid and setgid bits.
func dropPrivileges(e *snapshot.Entry, setID bool) {
	const capability = "security.capability"
	if _, ok := e.Xattrs.Get(capability); ok {
		e.Xattrs = e.Xattrs.Without(capability)
	}
	if setID {
		e.Perm &^= syscall.S_ISUID
		if e.Perm&syscall.S_IXGRP != 0 {
			e.Perm &^= syscall.S_ISGID
		}
	}
}
