package procs

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// FlushMappings syncs each file under dir that some process has mapped shared,
// and returns the paths from dir of those mapped for writing. Only a sync makes
// the kernel hand a FUSE server what was stored through a mapping. This process
// does no I/O on a mount at dir, so its server may call this.
func FlushMappings(dir string) (writable []string, _ error) {
	root, _, err := locateDir(dir)
	if err != nil {
		return nil, err
	}
	mapped := map[string]bool{}
	for _, pid := range all() {
		if mayMap(pid, root.device) {
			addSharedMappings(mapped, pid, root)
		}
	}
	var files []string
	for _, path := range slices.Sorted(maps.Keys(mapped)) {
		if strings.HasSuffix(path, deletedMark) {
			continue
		}
		files = append(files, filepath.Join(dir, path))
		if mapped[path] {
			writable = append(writable, path)
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	if err := syncElsewhere(files); err != nil {
		return nil, fmt.Errorf("flush a mapped file: %w", err)
	}
	return writable, nil
}

// addSharedMappings notes in mapped whether each file is mapped for writing.
// Read-only mappings count too, since they may have been written before an mprotect.
func addSharedMappings(mapped map[string]bool, pid int, root place) {
	var mounts []mount
	for line := range strings.Lines(read(pid, "maps")) {
		// address permissions offset major:minor inode path
		f := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(f) < 6 || !strings.HasSuffix(f[1], "s") {
			continue
		}
		var major, minor int
		if _, err := fmt.Sscanf(f[3], "%x:%x", &major, &minor); err != nil || fmt.Sprintf("%d:%d", major, minor) != root.device {
			continue
		}
		if mounts == nil {
			mounts = mountsOf(pid)
		}
		path := strings.ReplaceAll(strings.TrimLeft(f[5], " "), `\012`, "\n")
		if path, ok := root.relative(locate(path, mounts, func(m mount) bool { return m.Device == root.device })); ok {
			mapped[path] = mapped[path] || strings.Contains(f[1], "w")
		}
	}
}
