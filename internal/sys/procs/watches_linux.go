package procs

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirwatch"
)

// WatchedInodes returns the inode numbers on a device that have an inotify watch, in
// the processes that this one may look into. It asks nothing of that filesystem.
func WatchedInodes(device uint64) map[uint64]bool {
	// The kernel prints a device in its own encoding, with 20 bits of minor number.
	onDevice := " sdev:" + strconv.FormatUint(uint64(unix.Major(device))<<20|uint64(unix.Minor(device)), 16) + " "
	watched := map[uint64]bool{}
	for _, info := range inotifyInfos() {
		text, _ := os.ReadFile(info) // The descriptor may have been closed.
		for line := range strings.Lines(string(text)) {
			// inotify wd:1 ino:2a sdev:35 mask:fc6 ...
			before, _, found := strings.Cut(line, onDevice)
			if !found {
				continue
			}
			_, number, _ := strings.Cut(before, " ino:")
			if ino, err := strconv.ParseUint(number, 16, 64); err == nil {
				watched[ino] = true
			}
		}
	}
	return watched
}

// inotifyInfos lists the files in /proc that describe inotify instances.
func inotifyInfos() (paths []string) {
	processes, _ := os.ReadDir("/proc") // Without /proc, none can be found.
	for _, process := range processes {
		if _, err := strconv.Atoi(process.Name()); err != nil {
			continue
		}
		dir := "/proc/" + process.Name()
		fds, _ := os.ReadDir(dir + "/fd") // It may have ended, or be another user's.
		isSelf := process.Name() == strconv.Itoa(os.Getpid())
		for _, fd := range fds {
			// The list of snapfs's own watches is long, and has none in a mount.
			if isSelf && dirwatch.IsOwn(fd.Name()) {
				continue
			}
			if target, _ := os.Readlink(dir + "/fd/" + fd.Name()); target == "anon_inode:inotify" {
				paths = append(paths, dir+"/fdinfo/"+fd.Name())
			}
		}
	}
	return paths
}
