package clitest

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// timeLimit is far above what any test needs: it only ends a hang.
const timeLimit = 3 * time.Minute

// limitVar names another time limit for each world, as in 30m.
const limitVar = "SNAPFS_TEST_LIMIT"

// supervise sets the world's time limit and its final checks.
func (w *World) supervise() {
	limit, err := time.ParseDuration(cmp.Or(os.Getenv(limitVar), timeLimit.String()))
	disktest.Must(w.tb, err)
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for wait := limit; ; wait = 10 * time.Second {
			select {
			case <-done:
				return
			case <-time.After(wait):
				w.tb.Errorf("the test has run for over %v; ending its processes", limit)
				w.endProcesses()
			}
		}
	}()
	w.tb.Cleanup(func() {
		for _, store := range *w.stores {
			w.closeStore(store)
		}
		if w.tb.Failed() {
			w.endProcesses()
		}
		for _, dir := range w.Mounts() {
			w.tb.Errorf("%s is still mounted", dir)
			if out, err := exec.Command("fusermount3", "-uz", dir).CombinedOutput(); err != nil {
				w.tb.Errorf("unmounting: %v: %s", err, out)
			}
		}
		close(done)
		<-stopped
	})
}

func (w *World) closeStore(store string) {
	if _, err := os.Stat(store); err != nil {
		return // The test never used it.
	}
	for _, args := range [][]string{{"fsck", "--read-data"}, {"daemon", "stop"}} {
		if r := w.In(w.Root).With("SNAPFS_STORE="+store).Try("snapfs", args...); r.Code != 0 {
			w.tb.Errorf("at the end, snapfs %s: exit status %d\n%s%s", strings.Join(args, " "), r.Code, r.Stdout, r.Stderr)
		}
	}
	if !w.tb.Failed() {
		return
	}
	logs, _ := filepath.Glob(store + "/*.log")
	for _, log := range logs {
		if text, _ := os.ReadFile(log); len(text) > 0 {
			w.tb.Logf("%s:\n%s", log, text)
		}
	}
}

// Mounts lists the mount points inside the world, innermost first.
func (w *World) Mounts() []string {
	mounts, _ := mounttab.Own() // Without a table there is no FUSE either.
	return mounttab.Below(mounts, w.Root)
}

// Processes lists the running processes that the world started, however
// indirectly. They are known by its home directory, which is no other's.
func (w *World) Processes() []int {
	mark := []byte("\x00HOME=" + w.Root + "/home\x00")
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		if bytes.Contains(append([]byte{0}, env...), mark) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// endProcesses also frees whatever waits on a mount, since the daemon is among
// them. SIGQUIT comes first, to make it log where it was.
func (w *World) endProcesses() {
	for _, signal := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGKILL} {
		for _, pid := range w.Processes() {
			_ = syscall.Kill(pid, signal) // It may have just ended.
		}
		within(time.Second, func() bool { return len(w.Processes()) == 0 })
	}
}

// DaemonPID returns the process id of the store's daemon, which must be running.
func (w *World) DaemonPID() int {
	w.tb.Helper()
	pid := JSON[api.Owner](w.In(w.Root), "daemon", "status").PID
	if pid <= 1 {
		w.tb.Fatalf("the daemon's pid is %d", pid)
	}
	return pid
}

// Kill sends a signal to a process of the world, and waits until it has gone.
func (w *World) Kill(pid int, signal syscall.Signal) {
	w.tb.Helper()
	disktest.Must(w.tb, syscall.Kill(pid, signal))
	w.AwaitExit(pid)
}

// AwaitExit waits until every thread of a process has ended, reaped or not.
// Only then are its files closed and its locks free.
func (w *World) AwaitExit(pid int) {
	w.tb.Helper()
	w.Eventually("process "+strconv.Itoa(pid)+" ends", func() bool {
		status, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		return err != nil || bytes.Contains(status, []byte("State:\tZ")) && bytes.Contains(status, []byte("Threads:\t1\n"))
	})
}

// Eventually waits for something that gives no signal when it happens.
func (w *World) Eventually(what string, happened func() bool) {
	w.tb.Helper()
	if !within(timeLimit/4, happened) {
		w.tb.Fatalf("waited in vain until %s", what)
	}
}

func within(limit time.Duration, happened func() bool) bool {
	for end := time.Now().Add(limit); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

// tempDir is like tb.TempDir, but short, open to other users, and removed even
// where a test left it read-only.
func tempDir(tb testing.TB) string {
	tb.Helper()
	dir, err := publicTempDir()
	disktest.Must(tb, err)
	tb.Cleanup(func() {
		if os.RemoveAll(dir) == nil {
			return
		}
		disktest.OpenUp(dir)
		disktest.Must(tb, os.RemoveAll(dir))
	})
	return dir
}
