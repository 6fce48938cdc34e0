// Package procs answers questions about running processes from Linux's /proc.
// It sees only those that the caller may inspect, and none where there is no /proc.
package procs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Status describes a process at one moment.
type Status struct {
	PID  int
	Name string
	// State is the kernel's letter, such as 'T' for stopped.
	State byte

	parent  int
	threads string
	started string // tells the process from a later one with the same id
}

// Stat describes one process.
func Stat(pid int) (Status, error) {
	data, err := os.ReadFile(procPath(pid, "stat"))
	if err != nil {
		return Status{}, err
	}
	// The name, in brackets, may itself hold spaces and brackets.
	line := string(data)
	from, to := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	fields := strings.Fields(line[to+1:])
	if from < 0 || to < from || len(fields) < 20 {
		return Status{}, fmt.Errorf("cannot understand the status of process %d: %q", pid, line)
	}
	parent, _ := strconv.Atoi(fields[1])
	return Status{PID: pid, Name: line[from+1 : to], State: fields[0][0], parent: parent, threads: fields[17], started: fields[19]}, nil
}

// Running reports whether this same process has yet to exit.
func (s Status) Running() bool {
	now, err := Stat(s.PID)
	return err == nil && now.started == s.started && !now.exited()
}

// exited also counts threads: a process shows as a zombie once its first thread has
// exited, even while others run.
func (s Status) exited() bool { return s.State == 'X' || s.State == 'Z' && s.threads == "1" }

// Descendants lists the running processes below pid, parents first.
func Descendants(pid int) []Status {
	children := map[int][]Status{}
	for _, id := range all() {
		if s, err := Stat(id); err == nil && !s.exited() {
			children[s.parent] = append(children[s.parent], s)
		}
	}
	found := children[pid]
	delete(children, pid)
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
		delete(children, found[i].PID)
	}
	return found
}

func all() (pids []int) {
	for _, name := range names("/proc") {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// names and read give nothing for a process that has gone or is someone else's.
func names(dir string) []string {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	list, _ := f.Readdirnames(0)
	return list
}

func read(pid int, file string) string {
	data, _ := os.ReadFile(procPath(pid, file))
	return string(data)
}

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }
