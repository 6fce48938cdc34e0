package faults

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
)

// A saboteur lets every line of snapfs that leads to some operation see that fail once.
type saboteur struct {
	mu sync.Mutex
	// failed has the callers of all operations that were made to fail.
	failed map[uintptr]bool
	armed  bool
	// struck names the callers of the operation that failed since the last arming.
	struck string
}

func (s *saboteur) arm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.armed, s.struck = true, ""
}

func (s *saboteur) disarm() (struck string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.armed = false
	return s.struck
}

// strikes reports whether the calling operation is to fail. At most one does for each arming.
func (s *saboteur) strikes() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.armed {
		return false
	}
	callers := make([]uintptr, 128)
	callers = callers[:runtime.Callers(2, callers)]
	for _, pc := range callers {
		if !s.failed[pc] {
			s.failed[pc], s.armed = true, false
		}
	}
	if !s.armed {
		s.struck = describe(callers)
	}
	return !s.armed
}

func describe(callers []uintptr) string {
	var text strings.Builder
	frames := runtime.CallersFrames(callers)
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.Contains(frame.Function, "snapfs") && !strings.Contains(frame.Function, "faults.") {
			fmt.Fprintf(&text, " %s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
	return text.String()
}

// A flakyDisk is the real one, with reads and writes that its saboteur fails.
type flakyDisk struct {
	vfs.OS
	saboteur *saboteur
	// onRead is called before each read.
	onRead func()
}

func (d *flakyDisk) Create(name string) (vfs.File, error) { return d.wrap(d.OS.Create(name)) }
func (d *flakyDisk) Open(name string) (vfs.File, error)   { return d.wrap(d.OS.Open(name)) }

func (d *flakyDisk) wrap(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return flakyFile{f, d}, nil
}

type flakyFile struct {
	vfs.File
	disk *flakyDisk
}

func (f flakyFile) WriteAt(b []byte, off int64) (int, error) {
	if f.disk.saboteur.strikes() {
		return 0, syscall.EIO
	}
	return f.File.WriteAt(b, off)
}

func (f flakyFile) ReadAt(b []byte, off int64) (int, error) {
	f.disk.onRead()
	if f.disk.saboteur.strikes() {
		return 0, syscall.EIO
	}
	return f.File.ReadAt(b, off)
}
