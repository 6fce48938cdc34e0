package fusefs

import (
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
	"github.com/snapfs-go/snapfs/snapshot"
)

// cacheSeconds is how long the kernel may trust an answer. Every change passes
// through it or is announced to it.
const cacheSeconds = 365 * 24 * 60 * 60

// adapter translates between the kernel's requests and a view. This file has
// those about names.
//
// What it leaves out is answered with ENOSYS, once, and that is part of the
// design: the kernel then opens, closes and locks files without asking, keeps
// their pages and listings, and makes new files with MKNOD, which needs no RELEASE.
type adapter struct {
	fuse.RawFileSystem
	view *View
	conn *fuseconn.Conn
}

// changed answers a request that changed nodes whose attributes its reply does
// not carry. The kernel then marks them stale, but would take an older answer
// to another thread, still on its way, for fresh, and keep that for good.
func (a *adapter) changed(errno syscall.Errno, nodes ...uint64) fuse.Status {
	for i, id := range nodes {
		if errno == 0 && id != 0 && !slices.Contains(nodes[:i], id) {
			a.conn.Outdate(id)
		}
	}
	return fuse.Status(errno)
}

// interrupt is closed when a request is interrupted. None waits long enough to care.
type interrupt = <-chan struct{}

func (a *adapter) OnUnmount() { a.view.detachKernel() }

func (a *adapter) Open(interrupt, *fuse.OpenIn, *fuse.OpenOut) fuse.Status    { return fuse.ENOSYS }
func (a *adapter) OpenDir(interrupt, *fuse.OpenIn, *fuse.OpenOut) fuse.Status { return fuse.ENOSYS }

func fillAttr(out *fuse.Attr, st *stat) {
	*out = fuse.Attr{
		Ino: st.ino, Size: uint64(st.size), Blocks: uint64(st.sectors), Blksize: blockSize,
		Atime: uint64(st.atime.Sec), Atimensec: st.atime.Nsec,
		Mtime: uint64(st.mtime.Sec), Mtimensec: st.mtime.Nsec,
		Ctime: uint64(st.ctime.Sec), Ctimensec: st.ctime.Nsec,
		Mode: st.mode, Nlink: st.nlink, Owner: fuse.Owner{Uid: st.uid, Gid: st.gid}, Rdev: uint32(st.rdev),
	}
}

// replyEntry answers with a node or, if its id is zero, with its absence.
func replyEntry(out *fuse.EntryOut, st stat, errno syscall.Errno) fuse.Status {
	out.NodeId, out.EntryValid, out.AttrValid = st.id, cacheSeconds, cacheSeconds
	fillAttr(&out.Attr, &st)
	return fuse.Status(errno)
}

func (a *adapter) Lookup(_ interrupt, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if act := a.conn.Acting(); act.Concerns(in.NodeId, name) {
		return a.lookupActed(act, in, out)
	}
	st, errno := a.view.lookup(in.NodeId, name)
	return replyEntry(out, st, errno)
}

func (a *adapter) Forget(id, count uint64) { a.view.forget(id, count) }

func (a *adapter) create(in *fuse.InHeader, name string, r request, out *fuse.EntryOut) fuse.Status {
	if act := a.conn.Acting(); act.Sent(in) {
		return a.createActed(act, in, name, out)
	}
	r.uid, r.gid = in.Uid, in.Gid
	st, errno := a.view.create(in.NodeId, name, r)
	a.changed(errno, in.NodeId)
	return replyEntry(out, st, errno)
}

func (a *adapter) Mknod(_ interrupt, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return a.create(&in.InHeader, name, request{mode: in.Mode, umask: in.Umask, rdev: uint64(in.Rdev)}, out)
}

func (a *adapter) Mkdir(_ interrupt, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return a.create(&in.InHeader, name, request{mode: syscall.S_IFDIR | in.Mode&0o7777, umask: in.Umask}, out)
}

func (a *adapter) Symlink(_ interrupt, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return a.create(in, name, request{mode: syscall.S_IFLNK | 0o777, target: target}, out)
}

func (a *adapter) Tmpfile(_ interrupt, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	r := request{mode: uint32(snapshot.TypeFile) | in.Mode&0o7777, umask: in.Umask, uid: in.Uid, gid: in.Gid}
	st, errno := a.view.createUnnamed(in.NodeId, r)
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	return replyEntry(&out.EntryOut, st, errno)
}

func (a *adapter) Link(_ interrupt, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	st, errno := a.view.link(in.Oldnodeid, in.NodeId, name)
	a.changed(errno, in.NodeId)
	return replyEntry(out, st, errno)
}

func (a *adapter) Unlink(_ interrupt, in *fuse.InHeader, name string) fuse.Status {
	return a.remove(in, name, false)
}

func (a *adapter) Rmdir(_ interrupt, in *fuse.InHeader, name string) fuse.Status {
	return a.remove(in, name, true)
}

func (a *adapter) remove(in *fuse.InHeader, name string, wantDir bool) fuse.Status {
	if act := a.conn.Acting(); act.Sent(in) {
		return a.removeActed(act, in, name)
	}
	return a.changed(a.view.remove(in.NodeId, name, wantDir), in.NodeId)
}

func (a *adapter) Rename(_ interrupt, in *fuse.RenameIn, from, to string) fuse.Status {
	errno := a.view.rename(in.NodeId, from, in.Newdir, to, in.Flags, in.Uid, in.Gid)
	return a.changed(errno, in.NodeId, in.Newdir, a.view.loadedAt(in.Newdir, to), a.view.loadedAt(in.NodeId, from))
}

// ReadDirPlus serves all listings: without CAP_READDIRPLUS_AUTO the kernel
// never sends a plain READDIR.
func (a *adapter) ReadDirPlus(_ interrupt, in *fuse.ReadIn, list *fuse.DirEntryList) fuse.Status {
	return fuse.Status(a.view.readDir(in.NodeId, in.Offset, func(name string, next uint64, st stat) bool {
		out := list.AddDirLookupEntry(fuse.DirEntry{Name: name, Mode: st.mode, Ino: st.ino, Off: next})
		if out != nil && st.id != 0 {
			replyEntry(out, st, 0)
		}
		return out != nil
	}))
}
