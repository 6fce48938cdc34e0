package dirwatch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// wanted is the events that are asked for. The closing of a file is the only sign
// of a store through a mapping.
const wanted = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE |
	unix.IN_ONLYDIR

// queue is an inotify instance. Only wait may be called beside its other methods.
type queue struct {
	fd int
	// stop is a pipe, whose writing end is closed to end wait.
	stop [2]int
	buf  []byte
}

// own has the descriptor of each open queue of this process.
var own sync.Map

// IsOwn reports whether a descriptor of this process is a [Watcher]'s.
func IsOwn(fd string) bool {
	_, ok := own.Load(fd)
	return ok
}

// allowance returns how many watches the user may have, in this user namespace too.
func allowance() int {
	least := math.MaxInt
	for _, path := range []string{"/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches"} {
		text, _ := os.ReadFile(path) // A limit that cannot be read does not parse.
		if n, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			least = min(least, n)
		}
	}
	if least == math.MaxInt {
		return 8192 // The kernel's smallest default.
	}
	return least
}

// checkFilesystem fails unless all changes in a directory pass through this kernel,
// and are reported under the names that a listing gives.
func checkFilesystem(fd dirfd.FD) error {
	const bcachefs, foldsCase = 0xca451a4e, 0x40000000
	var st unix.Statfs_t
	if err := unix.Fstatfs(int(fd), &st); err != nil {
		return err
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, bcachefs:
	default:
		return errFilesystem
	}
	if flags, err := unix.IoctlGetUint32(int(fd), unix.FS_IOC_GETFLAGS); err == nil && flags&foldsCase != 0 {
		return errors.New("the filesystem ignores the case of names")
	}
	return nil
}

func openQueue() (*queue, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if errors.Is(err, unix.EMFILE) {
		return nil, errors.New("no inotify instance is left (fs.inotify.max_user_instances)")
	}
	if err != nil {
		return nil, fmt.Errorf("inotify cannot be used: %w", err)
	}
	q := &queue{fd: fd, buf: make([]byte, 32<<10)}
	if err := unix.Pipe2(q.stop[:], unix.O_CLOEXEC); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	own.Store(strconv.Itoa(fd), true)
	return q, nil
}

// add watches an open directory. One that is watched already keeps its number.
func (q *queue) add(dir dirfd.FD) (int32, error) {
	id, err := unix.InotifyAddWatch(q.fd, "/proc/self/fd/"+strconv.Itoa(int(dir)), wanted)
	if err != nil {
		return noWatch, fmt.Errorf("inotify refused a directory: %w", err)
	}
	return int32(id), nil
}

func (q *queue) remove(id int32) {
	_, _ = unix.InotifyRmWatch(q.fd, uint32(id)) // It fails only if the watch is gone already.
}

// wait blocks until there are events. Once close has been called, it frees the queue
// and returns false. Go's poller is not used, since every event would wake that.
func (q *queue) wait() bool {
	fds := []unix.PollFd{{Fd: int32(q.fd), Events: unix.POLLIN}, {Fd: int32(q.stop[0]), Events: unix.POLLIN}}
	if _, err := unix.Poll(fds, -1); err != nil || fds[1].Revents == 0 {
		return true
	}
	own.Delete(strconv.Itoa(q.fd))
	_ = unix.Close(q.fd)
	_ = unix.Close(q.stop[0])
	return false
}

func (q *queue) close() { _ = unix.Close(q.stop[1]) }

// take passes on the events that are queued now. It does not go on until the queue
// is empty, which beside a busy program may be never.
func (q *queue) take(note func(event)) error {
	left, err := unix.IoctlGetUint32(q.fd, unix.TIOCINQ)
	if err != nil {
		return err
	}
	for left > 0 {
		n, err := unix.Read(q.fd, q.buf)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		decode(q.buf[:n], note)
		left -= min(left, uint32(n))
	}
	return nil
}

// decode reads whole events. Each is a watch, a mask, a cookie and a length, of
// four bytes each, and then a name that is padded with zeros to that length.
func decode(data []byte, note func(event)) {
	for len(data) > 0 {
		mask := binary.NativeEndian.Uint32(data[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(data[12:])
		e := event{
			watch: int32(binary.NativeEndian.Uint32(data)),
			name:  string(bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00")),
		}
		switch {
		case mask&unix.IN_Q_OVERFLOW != 0:
			e.kind = overflowed
		case mask&unix.IN_IGNORED != 0:
			e.kind = unwatched
		}
		note(e)
		data = data[end:]
	}
}
