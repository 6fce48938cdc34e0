package fuseconn

import (
	"bufio"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/helper"
)

// The kernel raises inotify events only for what a process does through the mount,
// and the process that serves a mount must not use it. So a short-lived copy of this
// program, the actor, performs each change once more, in a way that changes nothing.
//
// For IN_MODIFY it sets the mtime to a time that the filesystem knows to ignore. For
// IN_CREATE and IN_DELETE it makes or removes the name, and the filesystem knows
// those requests by the actor's process id.
const (
	actorName           = "fuseconn-actor"
	nudgeSec, nudgeNsec = -0x736e6170, 0x6e756467 % 1_000_000_000
	// acknowledged is a longest name that no real filesystem reports.
	acknowledged = 0x736e6170
)

// IsNudge reports whether a request is the actor's setting of a time, which must
// change nothing.
func IsNudge(in *fuse.SetAttrIn) bool {
	return in.Valid&fuse.FATTR_MTIME != 0 && int64(in.Mtime) == nudgeSec && in.Mtimensec == nudgeNsec
}

// order is one change for the actor to perform. It answers each creation and
// deletion with a byte.
type order struct {
	kind     ChangeKind
	fileType uint32
	path     string
}

// typeShift moves the S_IFMT bits into one byte.
const typeShift = 12

func (o order) encode() []byte {
	return append([]byte{byte(o.kind), byte(o.fileType >> typeShift)}, o.path+"\x00"...)
}

func readOrder(in *bufio.Reader) (order, error) {
	kind, _ := in.ReadByte() // An error comes again at the path.
	fileType, _ := in.ReadByte()
	path, err := in.ReadString(0)
	if err != nil {
		return order{}, err
	}
	return order{ChangeKind(kind), uint32(fileType) << typeShift, path[:len(path)-1]}, nil
}

// A request carries the id of its thread. A helper runs on the main one,
// whose id is the process's.
func init() {
	if helper.Is(actorName, 2) {
		helper.Run(performOrders)
	}
}

func performOrders() (status int) {
	device, err := strconv.ParseUint(os.Args[2], 10, 64)
	if err != nil {
		return 2
	}
	in := bufio.NewReader(os.Stdin)
	for o, err := readOrder(in); err == nil; o, err = readOrder(in) {
		o.perform(os.Args[1], device)
		if o.kind != Modified {
			_, _ = os.Stdout.Write([]byte{0})
		}
	}
	return 0
}

// perform ignores failures. They mean that the name has changed again, or that
// this user may not change it.
func (o order) perform(mount string, device uint64) {
	dir, err := unix.Open(filepath.Join(mount, filepath.Dir(o.path)), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(dir) }()
	name := filepath.Base(o.path)
	switch {
	case o.kind == Modified:
		nudge(dir, name, device)
	case !mayAct(dir):
	case o.kind == Created:
		create(dir, name, o.fileType)
	default:
		remove(dir, name, o.fileType)
	}
}

// mayAct reports whether the filesystem of dir knows this process as its actor.
// Any other would create and delete files for real.
func mayAct(dir int) bool {
	var fs unix.Statfs_t
	if unix.Fstatfs(dir, &fs) != nil || fs.Type != unix.FUSE_SUPER_MAGIC || fs.Namelen != acknowledged {
		return false
	}
	return unix.Faccessat(dir, ".", unix.W_OK, 0) == nil
}

func create(dir int, name string, fileType uint32) {
	switch fileType {
	case unix.S_IFDIR:
		_ = unix.Mkdirat(dir, name, 0)
	case unix.S_IFLNK:
		_ = unix.Symlinkat(".", dir, name)
	default:
		_ = unix.Mknodat(dir, name, fileType, 0)
	}
}

func remove(dir int, name string, fileType uint32) {
	// The kernel may remember that the name is absent. An attempt to make it, which
	// the filesystem refuses, has the kernel ask again.
	_ = unix.Mknodat(dir, name, unix.S_IFREG, 0)
	flags := 0
	if fileType == unix.S_IFDIR {
		flags = unix.AT_REMOVEDIR
	}
	_ = unix.Unlinkat(dir, name, flags)
}

// nudge touches nothing on another filesystem, which would take the time for real.
func nudge(dir int, name string, device uint64) {
	for _, path := range []string{".", name} {
		var st unix.Stat_t
		if unix.Fstatat(dir, path, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || uint64(st.Dev) != device {
			return
		}
	}
	// With the atime too, the event would be IN_ATTRIB, which many watchers pass over.
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: nudgeSec, Nsec: nudgeNsec}}
	_ = unix.UtimesNanoAt(dir, name, times, unix.AT_SYMLINK_NOFOLLOW) // only a file's owner may
}
