package fusefs

import (
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/snapshot"
)

// The flags of setxattr.
const (
	xattrCreate = 1 << iota
	xattrReplace
)

// maxXattrList is the most that listxattr can return.
const maxXattrList = 64 << 10

func checkXattrName(name string) syscall.Errno {
	space, rest, dotted := strings.Cut(name, ".")
	switch {
	case len(name) > snapshot.MaxName:
		return syscall.ERANGE
	case name == accessACL || name == defaultACL:
		return 0
	case !dotted || space != "user" && space != "trusted" && space != "security":
		return syscall.EOPNOTSUPP
	case rest == "":
		return syscall.EINVAL
	}
	return 0
}

// xattrNames lists names as listxattr does. Only root sees the trusted ones.
func xattrNames(x snapshot.Xattrs, root bool) (list []byte) {
	for name := range x.All() {
		if root || !strings.HasPrefix(name, "trusted.") {
			list = append(append(list, name...), 0)
		}
	}
	return list
}

// setXattr sets an attribute. If dropSetGID, setting an ACL clears that bit.
func (v *View) setXattr(id uint64, name, value string, flags uint32, dropSetGID bool) syscall.Errno {
	return v.changeXattr(id, name, func(e *snapshot.Entry, exists bool) syscall.Errno {
		switch {
		case exists && flags&xattrCreate != 0:
			return syscall.EEXIST
		case !exists && flags&xattrReplace != 0:
			return syscall.ENODATA
		case (name == accessACL || name == defaultACL) && !acl(value).valid():
			return syscall.EINVAL
		case name == accessACL:
			setACL(e, acl(value))
			if dropSetGID {
				e.Perm &^= syscall.S_ISGID
			}
		default:
			e.Xattrs = e.Xattrs.With(name, value)
		}
		if e.Xattrs.Size() > snapshot.MaxXattrs || len(xattrNames(e.Xattrs, true)) > maxXattrList {
			return syscall.ENOSPC
		}
		return 0
	})
}

func (v *View) removeXattr(id uint64, name string) syscall.Errno {
	return v.changeXattr(id, name, func(e *snapshot.Entry, exists bool) syscall.Errno {
		if !exists && name != accessACL && name != defaultACL {
			return syscall.ENODATA
		}
		e.Xattrs = e.Xattrs.Without(name)
		return 0
	})
}

// changeXattr keeps what change does to a copy of a node's entry, unless it fails.
func (v *View) changeXattr(id uint64, name string, change func(e *snapshot.Entry, exists bool) syscall.Errno) syscall.Errno {
	if errno := checkXattrName(name); errno != 0 {
		return errno
	}
	v.lockToChange()
	defer v.mu.Unlock()
	n, errno := v.node(id)
	if errno != 0 {
		return errno
	}
	e := n.e
	_, exists := e.Xattrs.Get(name)
	if errno := change(&e, exists); errno != 0 {
		return errno
	}
	n.e = e
	v.touch(n, now())
	return 0
}
