// Package helper lets a program start a copy of itself that does one job and
// nothing else. The copy knows its job by the name under which it was started.
// The job runs during initialisation, so that it works in any program that links
// snapfs, and on the main thread.
package helper

import (
	"os"
	"runtime"
	"syscall"
)

// counted is set by the linker when the tests build our own programs for coverage.
var counted string

// waiting is the job that [Run] has left to [RunCounted].
var waiting func() int

// Is reports whether this process was started under that name, with so many further
// arguments. A setuid or setgid program is never a helper, since anyone can choose its name.
func Is(name string, arguments int) bool {
	return len(os.Args) == 1+arguments && os.Args[0] == name && os.Getuid() == os.Geteuid() && os.Getgid() == os.Getegid()
}

// Run does the job and exits with its status. It is for init functions. Only in a
// build for coverage does it return, and leave the job to [RunCounted].
func Run(job func() int) {
	if counted != "" && os.Getenv("GOCOVERDIR") != "" {
		runtime.LockOSThread()
		waiting = job
		return
	}
	// os.Exit would run the exit hooks of the main program, which never started.
	syscall.Exit(job())
}

// RunCounted does nothing unless the program was built for coverage. Go records that
// only in a process that reaches main, so there a helper's job waits for this call.
func RunCounted() {
	if waiting == nil {
		return
	}
	status := waiting()
	// A confined helper may be unable to write its counts, and must not tell the user.
	_ = os.Stderr.Close()
	os.Exit(status)
}
