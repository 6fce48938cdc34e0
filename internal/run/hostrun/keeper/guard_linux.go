package keeper

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// guardEvery bounds how late a change is seen that the kernel does not announce.
const guardEvery = 100 * time.Millisecond

// The events of fcntl's F_NOTIFY, which package unix lacks. A rename counts as
// a deletion of the old name.
const (
	notifyDelete    = 0x8
	notifyMultishot = -0x80000000
)

// mountID tells one mount from every other that exists. Before Linux 5.8 there
// is no id, and the inode of its root stands in.
type mountID struct{ device, id uint64 }

// mountAt identifies the mount at path without asking its filesystem, whose
// server may be stopped or dead.
func mountAt(path string) (mountID, error) {
	var st unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, 0, &st); err != nil {
		return mountID{}, err
	}
	m := mountID{device: unix.Mkdev(st.Dev_major, st.Dev_minor), id: st.Mnt_id}
	if st.Mask&unix.STATX_MNT_ID == 0 {
		m.id = st.Ino
	}
	return m, nil
}

// guard checks that the command's path to the sandbox still leads there. Another
// process can take that mount away: it moves when the source or a parent is renamed,
// and vanishes when the source is deleted or the sandbox unmounted. The zero guard
// checks nothing.
type guard struct {
	path  string
	mount mountID
	// lost is the failure to report when path no longer leads to mount.
	lost error
	// changed receives a signal whenever the mount may have been lost.
	changed chan os.Signal
}

// sandboxDevice returns the device that holds the sandbox. It fails if the
// sandbox should be a mount, and only its bare mount point is there.
func sandboxDevice(req *Request) (uint64, error) {
	sandbox, err := mountAt(req.Sandbox)
	if err != nil {
		return 0, fmt.Errorf("cannot reach the sandbox's directory %s: %w", phrase.Quote(req.Sandbox), err)
	}
	parent, err := mountAt(filepath.Dir(req.Sandbox))
	if req.Mounted && (err != nil || parent.device == sandbox.device) {
		return 0, errNotMounted(req)
	}
	return sandbox.device, nil
}

func errNotMounted(req *Request) error {
	return fmt.Errorf("the sandbox is no longer mounted at %s, so the command was not started; run it again", phrase.Quote(req.Sandbox))
}

// newGuard starts to watch, once the mounts are arranged. device is the
// sandbox's from before that.
func newGuard(req *Request, device uint64) (guard, error) {
	g := guard{changed: make(chan os.Signal, 1)}
	switch {
	case req.Source != "":
		g.path = req.Source
		g.lost = fmt.Errorf("the command was ended, because %s or a directory above it was moved or deleted, and that path no longer led to the sandbox\n"+
			"If other files stand there now, check them: the command may have reached them in its last instant", phrase.Quote(g.path))
	case req.Mounted:
		g.path = req.Sandbox
		g.lost = fmt.Errorf("the command was ended, because the sandbox was no longer mounted at %s", phrase.Quote(g.path))
	default:
		return guard{}, nil
	}
	g.watchNames()
	go g.watchMounts()
	var err error
	if g.mount, err = mountAt(g.path); err != nil || g.mount.device != device {
		return guard{}, errNotMounted(req)
	}
	return g, nil
}

// check fails if the path has been lost.
func (g guard) check() error {
	if g.path == "" {
		return nil
	}
	if now, err := mountAt(g.path); err != nil || now != g.mount {
		return g.lost
	}
	return nil
}

// watchNames has the kernel send SIGIO when a name leaves a directory above the
// path. Closing an inotify instance would add milliseconds to every run. Where
// this fails, watchMounts still wakes the keeper at intervals.
func (g guard) watchNames() {
	catch(g.changed, unix.SIGIO)
	for dir := g.path; dir != "/"; {
		dir = filepath.Dir(dir)
		// The watch lasts as long as the descriptor, so that stays open.
		if fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_NOTIFY, notifyDelete|notifyMultishot)
		}
	}
}

// watchMounts wakes the keeper when its mount table changes, and at intervals.
func (g guard) watchMounts() {
	// After a failure fd is -1, which poll passes over.
	fd, _ := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	for {
		select {
		case g.changed <- unix.SIGIO:
		default:
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLPRI}}, int(guardEvery.Milliseconds()))
	}
}
