package fusefs

import (
	"cmp"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
	"github.com/snapfs-go/snapfs/snapshot"
)

func replyAttr(out *fuse.AttrOut, st stat, errno syscall.Errno) fuse.Status {
	out.AttrValid = cacheSeconds
	fillAttr(&out.Attr, &st)
	return fuse.Status(errno)
}

func (a *adapter) GetAttr(_ interrupt, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	st, errno := a.view.getAttr(in.NodeId)
	return replyAttr(out, st, errno)
}

func (a *adapter) SetAttr(_ interrupt, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if fuseconn.IsNudge(in) {
		st, errno := a.view.getAttr(in.NodeId)
		return replyAttr(out, st, errno)
	}
	t := now()
	size := int64(in.Size)
	atime := snapshot.Time{Sec: int64(in.Atime), Nsec: in.Atimensec}
	mtime := snapshot.Time{Sec: int64(in.Mtime), Nsec: in.Mtimensec}
	if in.Valid&fuse.FATTR_ATIME_NOW != 0 {
		atime = t
	}
	if in.Valid&fuse.FATTR_MTIME_NOW != 0 {
		mtime = t
	}
	st, errno := a.view.setAttr(in.NodeId, attrChange{
		perm:  ifValid(in, fuse.FATTR_MODE, &in.Mode),
		uid:   ifValid(in, fuse.FATTR_UID, &in.Uid),
		gid:   ifValid(in, fuse.FATTR_GID, &in.Gid),
		size:  ifValid(in, fuse.FATTR_SIZE, &size),
		atime: ifValid(in, fuse.FATTR_ATIME, &atime),
		mtime: ifValid(in, fuse.FATTR_MTIME, &mtime),
		// A request that sets nothing is all that the kernel sends for
		// chown(-1, -1), and before an unprivileged fallocate of a setuid file.
		dropSetID: in.Valid&fuse.FATTR_KILL_SUIDGID != 0 || in.Valid&^(fuse.FATTR_FH|fuse.FATTR_LOCKOWNER) == 0,
	}, t)
	return replyAttr(out, st, errno)
}

func ifValid[T any](in *fuse.SetAttrIn, flag uint32, value *T) *T {
	if in.Valid&flag == 0 {
		return nil
	}
	return value
}

func (a *adapter) Readlink(_ interrupt, in *fuse.InHeader) ([]byte, fuse.Status) {
	e, errno := a.view.entry(in.NodeId)
	return []byte(e.Target), fuse.Status(errno)
}

// replyBytes answers a request that asks for the size if dest is too short.
func replyBytes(dest []byte, value string) (uint32, fuse.Status) {
	if copy(dest, value) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(len(value)), fuse.OK
}

func (a *adapter) GetXAttr(_ interrupt, in *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	e, errno := a.view.entry(in.NodeId)
	value, ok := e.Xattrs.Get(name)
	if !ok {
		return 0, fuse.Status(cmp.Or(errno, checkXattrName(name), syscall.ENODATA))
	}
	return replyBytes(dest, value)
}

func (a *adapter) ListXAttr(_ interrupt, in *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	e, errno := a.view.entry(in.NodeId)
	if errno != 0 {
		return 0, fuse.Status(errno)
	}
	return replyBytes(dest, string(xattrNames(e.Xattrs, in.Uid == 0)))
}

func (a *adapter) SetXAttr(_ interrupt, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	const killSetGID = 1 // FUSE_SETXATTR_ACL_KILL_SGID
	return a.changed(a.view.setXattr(in.NodeId, name, string(value), in.Flags, in.SetXAttrFlags&killSetGID != 0), in.NodeId)
}

func (a *adapter) RemoveXAttr(_ interrupt, in *fuse.InHeader, name string) fuse.Status {
	return a.changed(a.view.removeXattr(in.NodeId, name), in.NodeId)
}

func (a *adapter) StatFs(_ interrupt, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	if a.conn.Acting().Acknowledge(in, out) {
		return fuse.OK
	}
	st := syscall.Statfs_t{Bsize: pageSize, Frsize: pageSize}
	if dir := a.view.opts.StatDir; dir != "" && syscall.Statfs(dir, &st) != nil {
		return fuse.EIO
	}
	out.FromStatfsT(&st)
	out.NameLen = snapshot.MaxName
	return fuse.OK
}
