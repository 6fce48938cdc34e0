// Package mounttab reads the kernel's table of mounts. That touches none of
// them, so it is safe where a mount is dead, or served by the caller.
package mounttab

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
)

// Snapfs is the type of a sandbox's FUSE mount.
const Snapfs = "fuse.snapfs"

// Mount is one line of the table. A file has different paths in different
// namespaces, but one device and one path within that device.
type Mount struct {
	ID string
	// Device is written as [Device] writes it.
	Device string
	// Root is the path within the device that stands at Point.
	Root, Point string
	Type        string
	// Label is zero unless snapfs made the mount.
	Label
	// Overlay holds the options of an overlayfs as the table has them, and is
	// empty for other types.
	Overlay string
}

// Available reports whether this system has tables of mounts.
func Available() bool {
	_, err := os.Stat("/proc/self/mountinfo")
	return err == nil
}

// Own lists this process's mounts, parents first.
func Own() ([]Mount, error) { return read("self") }

// Of lists the mounts that a process sees.
func Of(pid int) ([]Mount, error) { return read(strconv.Itoa(pid)) }

func read(process string) ([]Mount, error) {
	path := "/proc/" + process + "/mountinfo"
	// Each hook reads three tables. os.Open would hand the file to Go's poller, and wake that.
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	table := bytes.NewBuffer(make([]byte, 0, 8<<10))
	_, err = table.ReadFrom(file)
	return parse(table.String()), err
}

var escapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func unescape(path string) string {
	if !strings.Contains(path, `\`) {
		return path
	}
	return escapes.Replace(path)
}

func parse(table string) []Mount {
	mounts := slices.Grow([]Mount(nil), strings.Count(table, "\n"))
	for line := range strings.Lines(table) {
		// id parent device root point options... - type source options
		front, back, _ := strings.Cut(line, " - ")
		if f := strings.Split(front, " "); len(f) > 4 {
			kind, rest, _ := strings.Cut(back, " ")
			source, options, _ := strings.Cut(rest, " ")
			m := Mount{ID: f[0], Device: f[2], Root: unescape(f[3]), Point: unescape(f[4]), Type: kind, Label: parseLabel(kind, source)}
			if kind == "overlay" {
				m.Overlay = strings.TrimSuffix(options, "\n")
			}
			mounts = append(mounts, m)
		}
	}
	return mounts
}

// Device writes a device's number as the table does.
func Device(dev uint64) string {
	return strconv.FormatUint(uint64(unix.Major(dev)), 10) + ":" + strconv.FormatUint(uint64(unix.Minor(dev)), 10)
}

// Below lists the mount points under dir, children first, as they must be
// unmounted.
func Below(mounts []Mount, dir string) (points []string) {
	for i := len(mounts) - 1; i >= 0; i-- {
		if rel, _ := abspath.Below(dir, mounts[i].Point); rel != "" {
			points = append(points, mounts[i].Point)
		}
	}
	return points
}
