package daemon

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func timesServed(t *testing.T, w *clitest.World) int {
	t.Helper()
	log, err := os.ReadFile(wire.Log(w.Store))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Count(log, []byte("msg=serving"))
}

func listTogether(t *testing.T, w *clitest.World, callers, rounds int) {
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for range rounds {
				if got := w.Try("snapfs", "ls", "--json"); got.Code != 0 || got.Stdout != "[]\n" {
					t.Errorf("got %+v", got)
				}
			}
		})
	}
	all.Wait()
}

func TestCommandsSucceedWhileDaemonsComeAndGo(t *testing.T) {
	w := clitest.New(t)
	hasty := w.With("SNAPFS_DAEMON_IDLE=5ms")
	for range 3 {
		listTogether(t, hasty, 3, 8)
		w.Eventually("the idle daemon leaves", func() bool { return len(w.Processes()) == 0 })
	}
	if n := timesServed(t, w); n < 3 {
		t.Errorf("only %d daemons served", n)
	}
}

func TestOneDaemonStartsUnderARace(t *testing.T) {
	w := clitest.New(t)
	listTogether(t, w, 12, 1)
	if n := timesServed(t, w); n != 1 {
		t.Errorf("%d daemons served", n)
	}
}

func TestDaemonKeepsNothingOfItsStarter(t *testing.T) {
	w := clitest.New(t)
	r, inherited, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	cmd := w.Command("snapfs", "ls")
	cmd.ExtraFiles = []*os.File{nil, nil, inherited}
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	_ = inherited.Close()
	// This ends only if the daemon holds no copy.
	if _, err := io.ReadAll(r); err != nil {
		t.Fatal(err)
	}
	pid := w.DaemonPID()
	if dir, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)); dir != "/" {
		t.Errorf("its directory is %q, %v", dir, err)
	}
	if session := w.Sh(fmt.Sprintf("cut -d' ' -f6 /proc/%d/stat", pid)); session != fmt.Sprint(pid) {
		t.Errorf("process %d is in session %s", pid, session)
	}
}

func TestDaemonLeavesWhenItsSocketIsRemoved(t *testing.T) {
	w := clitest.New(t)
	w.Snapfs("ls")
	pid := w.DaemonPID()
	if err := os.Remove(wire.Socket(w.Store)); err != nil {
		t.Fatal(err)
	}
	// The next command waits for the lock, and starts a successor.
	w.Snapfs("ls")
	w.AwaitExit(pid)
}

func TestFailureToStartIsShown(t *testing.T) {
	w := clitest.New(t)
	w.Sh(`echo mine >"$P/notes"; cp "$(command -v snapfs)" "$T/snapfs"`)
	for want, got := range map[string]clitest.Result{
		`it holds "notes"`:          w.Try("snapfs", "ls", "--store", w.Source),
		"cannot find snapfsd":       w.Try("env", "PATH=/nowhere", filepath.Join(w.Outside, "snapfs"), "ls"),
		"cannot find snapfs-review": w.Try("env", "PATH=/nowhere", filepath.Join(w.Outside, "snapfs"), "review"),
		`from inside "snapfs run"`:  w.With(wire.InsideRun+"=1").Try("snapfs", "ls"),
		"is not a duration":         w.With("SNAPFS_DAEMON_IDLE=soon").Try("snapfs", "ls"),
	} {
		if got.Code != 1 || !strings.Contains(got.Stderr, want) || strings.Count(got.Stderr, "snapfs: ") != 1 {
			t.Errorf("want %q, got %+v", want, got)
		}
	}
	if left := w.Sh(`ls -A "$P"`); left != "notes" {
		t.Errorf("the mistaken store holds %q", left)
	}
}

func TestLogIsBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	var log logFile
	line := append(slices.Repeat([]byte("x"), 9999), '\n')
	_, _ = log.Write([]byte("early\n"))
	if err := log.open(path); err != nil {
		t.Fatal(err)
	}
	defer log.file.Close()
	if got, _ := os.ReadFile(path); string(got) != "early\n" {
		t.Errorf("the log starts with %q", got)
	}
	for range 350 {
		_, _ = log.Write(line)
	}
	for _, path := range []string{path, path + ".old"} {
		if info, err := os.Stat(path); err != nil || info.Size() == 0 || info.Size() > maxLog {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}
