package faults

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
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

// strike returns an error if the calling operation is to fail. At most one does for each arming.
func (s *saboteur) strike() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.armed {
		return nil
	}
	callers := make([]uintptr, 128)
	callers = callers[:runtime.Callers(2, callers)]
	for _, pc := range callers {
		if !s.failed[pc] {
			s.failed[pc], s.armed = true, false
		}
	}
	if s.armed {
		return nil
	}
	s.struck = describe(callers)
	return syscall.EIO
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
