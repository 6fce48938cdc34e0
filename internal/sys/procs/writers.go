package procs

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const deletedMark = " (deleted)"

// Writer is a process with a file open, or mapped, for writing.
type Writer struct {
	PID  int
	Name string
	// Path is relative to the directory that was asked about.
	Path string
	// Deleted means that the file was removed or replaced: Path no longer names it.
	Deleted bool
}

// Writers lists who has files under dir open or mapped for writing, at whatever path
// their own namespace shows dir. It does no I/O on a mount at dir.
func Writers(dir string) ([]Writer, error) {
	root, own, err := locateDir(dir)
	if err != nil {
		return nil, err
	}
	var writers []Writer
	for _, pid := range all() {
		var mounts []mount
		add := func(path string, through func(mount) bool) {
			if mounts == nil {
				// A descriptor may have been inherited from our namespace.
				mounts = append(mountsOf(pid), own...)
			}
			path, deleted := strings.CutSuffix(path, deletedMark)
			path, ok := root.relative(locate(path, mounts, through))
			if !ok {
				return
			}
			w := Writer{PID: pid, Name: strings.TrimSuffix(read(pid, "comm"), "\n"), Path: path, Deleted: deleted}
			if !slices.Contains(writers, w) {
				writers = append(writers, w)
			}
		}
		for _, fd := range names(procPath(pid, "fd")) {
			path, _ := os.Readlink(procPath(pid, "fd/"+fd))
			if !filepath.IsAbs(path) {
				continue
			}
			info := read(pid, "fdinfo/"+fd)
			if flags, _ := strconv.ParseUint(field(info, "flags:"), 8, 64); flags&syscall.O_ACCMODE == syscall.O_RDONLY {
				continue
			}
			id := field(info, "mnt_id:")
			add(path, func(m mount) bool { return m.ID == id })
		}
		for _, path := range writableMappings(pid) {
			add(path, func(mount) bool { return true })
		}
	}
	return writers, nil
}

// writableMappings lists the files that a process can change through its memory,
// even after it has closed them.
func writableMappings(pid int) (paths []string) {
	for line := range strings.Lines(read(pid, "maps")) {
		// The permissions follow the address, and the path is the last field.
		_, rest, _ := strings.Cut(line, " ")
		if len(rest) < 4 || rest[1] != 'w' || rest[3] != 's' {
			continue
		}
		if _, path, ok := strings.Cut(strings.TrimSuffix(rest, "\n"), "/"); ok {
			paths = append(paths, "/"+strings.ReplaceAll(path, `\012`, "\n"))
		}
	}
	return paths
}

func field(info, key string) string {
	_, rest, _ := strings.Cut(info, key)
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}
