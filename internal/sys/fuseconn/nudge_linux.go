package fuseconn

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// The kernel raises inotify events only for what a process does through the
// mount. So a short-lived copy of this program sets the mtime of each changed
// path to a time that the filesystem knows to ignore: watchers hear IN_MODIFY,
// and the file stays as it is.
const (
	nudgerName          = "fuseconn-nudger"
	nudgeSec, nudgeNsec = -0x736e6170, 0x6e756467 % 1_000_000_000
	// nudgeDelay gathers a burst of changes into one process.
	nudgeDelay = 20 * time.Millisecond
)

// IsNudge reports whether a request comes from [Conn.Nudge], and must change nothing.
func IsNudge(in *fuse.SetAttrIn) bool {
	return in.Valid&fuse.FATTR_MTIME != 0 && int64(in.Mtime) == nudgeSec && in.Mtimensec == nudgeNsec
}

// nudges are the paths that wait for the next process.
type nudges struct {
	mu    sync.Mutex
	paths []string
	due   bool
}

// Nudge soon tells the watchers of these paths, and of their directories, that
// they were modified. The root is ".". It does not wait.
func (c *Conn) Nudge(paths []string) {
	n := &c.nudges
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.paths = append(n.paths, paths...); !n.due && len(n.paths) > 0 {
		n.due = true
		time.AfterFunc(nudgeDelay, c.runNudger)
	}
}

func (c *Conn) runNudger() {
	n := &c.nudges
	n.mu.Lock()
	paths := n.paths
	n.paths = nil
	n.mu.Unlock()
	if !c.stopping.Load() {
		slices.Sort(paths)
		cmd := exec.Command("/proc/self/exe")
		cmd.Args = []string{nudgerName, c.dir, strconv.FormatUint(c.device, 10)}
		cmd.Dir, cmd.Stdin = "/", strings.NewReader(strings.Join(slices.Compact(paths), "\x00")+"\x00")
		_ = cmd.Run() // the files are right all the same
	}
	n.mu.Lock()
	n.due = false
	n.mu.Unlock()
	c.Nudge(nil)
}

func init() {
	if len(os.Args) != 3 || os.Args[0] != nudgerName || os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() {
		return
	}
	if device, err := strconv.ParseUint(os.Args[2], 10, 64); err == nil {
		in := bufio.NewReader(os.Stdin)
		for path, err := in.ReadString(0); err == nil; path, err = in.ReadString(0) {
			nudge(filepath.Join(os.Args[1], filepath.Dir(path[:len(path)-1])), filepath.Base(path[:len(path)-1]), device)
		}
	}
	// os.Exit would run the exit hooks of the main program, which never started.
	syscall.Exit(0)
}

// nudge touches nothing on another filesystem, which would take the time for real.
func nudge(dir, name string, device uint64) {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	for _, path := range []string{".", name} {
		var st unix.Stat_t
		if unix.Fstatat(fd, path, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || uint64(st.Dev) != device {
			return
		}
	}
	// With the atime too, the event would be IN_ATTRIB, which many watchers pass over.
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: nudgeSec, Nsec: nudgeNsec}}
	_ = unix.UtimesNanoAt(fd, name, times, unix.AT_SYMLINK_NOFOLLOW) // only a file's owner may
}
