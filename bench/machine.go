package bench

import (
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/version"
)

// Machine says where a run took place.
type Machine struct {
	Snapfs string `json:"snapfs"`
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"`
	Kernel string `json:"kernel"`
	// Filesystem is the scratch directory's.
	Filesystem string `json:"filesystem"`
	// Load is the minute's load average when the run began.
	Load string `json:"load"`
}

func describeMachine(scratch string) Machine {
	var name unix.Utsname
	_ = unix.Uname(&name) // the field then stays empty
	m := Machine{
		Snapfs: version.String(), CPU: procField("/proc/cpuinfo", "model name"), Cores: runtime.NumCPU(),
		Kernel: unix.ByteSliceToString(name.Sysname[:]) + " " + unix.ByteSliceToString(name.Release[:]),
	}
	m.Load, _, _ = strings.Cut(readProc("/proc/loadavg"), " ")
	mounts, _ := mounttab.Own() // the field then stays empty
	for _, mount := range mounts {
		if strings.HasPrefix(scratch, strings.TrimSuffix(mount.Point, "/")+"/") {
			m.Filesystem = mount.Type
		}
	}
	return m
}

// readProc returns nothing where there is no /proc.
func readProc(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// procField returns the value in a file's first line "name: value".
func procField(path, name string) string {
	for line := range strings.Lines(readProc(path)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
