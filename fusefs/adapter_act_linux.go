package fusefs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
	"github.com/snapfs-go/snapfs/snapshot"
)

// This file answers the actor, the process that repeats a swap's creations and
// deletions so that watchers hear of them. It is shown the name as it was before the
// swap, and its call then "succeeds". The view never changes for it.
//
// No other process may see that old state. So the kernel is told to keep none of
// these answers, and asks again for everyone else.

// lookupActed answers anyone's lookup of the name that is being acted on.
func (a *adapter) lookupActed(act *fuseconn.Act, in *fuse.InHeader, out *fuse.EntryOut) fuse.Status {
	if act.Sent(in) && a.stillHolds(act) {
		if act.Kind == fuseconn.Created {
			return fuse.ENOENT
		}
		replyEntry(out, a.view.standIn(snapshot.Type(act.Type), in.Uid, in.Gid), 0)
		out.EntryValid = 0
		return fuse.OK
	}
	st, errno := a.view.lookup(in.NodeId, act.Name)
	if errno == 0 && st.id == 0 {
		// An absence that the kernel kept would stop the actor's deletion.
		return fuse.ENOENT
	}
	return replyEntry(out, st, errno)
}

// createActed gives the actor the file that is there already.
func (a *adapter) createActed(act *fuseconn.Act, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if act.Kind != fuseconn.Created || !act.Concerns(in.NodeId, name) || !a.stillHolds(act) {
		return fuse.EPERM
	}
	st, errno := a.view.lookup(in.NodeId, name)
	return replyEntry(out, st, errno)
}

// removeActed lets the actor remove a name that is absent already.
func (a *adapter) removeActed(act *fuseconn.Act, in *fuse.InHeader, name string) fuse.Status {
	if act.Kind != fuseconn.Deleted || !act.Concerns(in.NodeId, name) || !a.stillHolds(act) {
		return fuse.EPERM
	}
	return fuse.OK
}

// stillHolds reports whether the name is as the swap left it. If not, a later
// change has its own event, and this one would mislead.
func (a *adapter) stillHolds(act *fuseconn.Act) bool {
	now, errno := a.view.typeAt(act.DirNode, act.Name)
	if errno != 0 {
		return false
	}
	if act.Kind == fuseconn.Deleted {
		return now == snapshot.TypeNone
	}
	return now == snapshot.Type(act.Type)
}

// typeAt returns the type of a name's file, without loading it.
func (v *View) typeAt(dir uint64, name string) (snapshot.Type, syscall.Errno) {
	v.mu.Lock()
	defer v.mu.Unlock()
	d, errno := v.typed(dir, snapshot.TypeDir)
	if errno != 0 {
		return snapshot.TypeNone, errno
	}
	if n := d.dir.kids[name]; n != nil {
		return n.e.Type, 0
	}
	e, errno := v.stored(d, name)
	return e.Type, errno
}

// standIn gives the kernel a file that is in no directory, for the actor to delete.
func (v *View) standIn(fileType snapshot.Type, uid, gid uint32) stat {
	v.mu.Lock()
	defer v.mu.Unlock()
	n := v.newNode(snapshot.Entry{Type: fileType, UID: uid, GID: gid, Ino: v.opts.NewIno()})
	n.replaced = true
	st := v.hand(n)
	st.nlink = 1
	return st
}
