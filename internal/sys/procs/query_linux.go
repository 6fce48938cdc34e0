package procs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
)

// The ioctl PROCMAP_QUERY of Linux 6.11, which package unix lacks. It returns
// the first mapping from an address on that has all the qualities asked for.
const (
	queryMappings = 0xc0686611
	queryShared   = 0x08
	queryOrNext   = 0x10
	queryOfFile   = 0x20
)

// mappingQuery is the kernel's struct procmap_query.
type mappingQuery struct {
	size, flags, from uint64
	_, end            uint64
	_                 [4]uint64
	major, minor      uint32
	_                 [3]uint64
}

// mayMap reports whether a process may have a file of the device mapped shared.
// Asking costs far less than reading its list of mappings. A kernel that cannot
// be asked leaves the answer at yes.
func mayMap(pid int, device string) bool {
	fd, err := unix.Open(procPath(pid, "maps"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	var q mappingQuery
	for {
		q = mappingQuery{size: uint64(unsafe.Sizeof(q)), flags: queryShared | queryOrNext | queryOfFile, from: q.end}
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), queryMappings, uintptr(unsafe.Pointer(&q)))
		// There is no further mapping, or the process has no memory.
		if errno == unix.ENOENT || errno == unix.ESRCH {
			return false
		}
		if errno != 0 || mounttab.Device(unix.Mkdev(q.major, q.minor)) == device {
			return true
		}
	}
}
