//go:build linux

package agents

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestMain(m *testing.M) {
	// The agents are large programs, and slow to start on a busy machine.
	if os.Getenv("SNAPFS_TEST_LIMIT") == "" {
		_ = os.Setenv("SNAPFS_TEST_LIMIT", "10m") // The name is valid.
	}
	clitest.Main(m)
}

const madeUpKey = "made-up"

// offline moves the test's goroutine, and all that it starts, to a network that has
// only loopback. Its thread stays locked, and so ends with the test.
func offline(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	if os.Geteuid() != 0 && onlyLoopback(t) {
		return // Root did it before starting the test again as this user.
	}
	testenv.Root(t)
	disktest.Must(t, unix.Unshare(unix.CLONE_NEWNET))
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	disktest.Must(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	disktest.Must(t, err)
	loopback.SetUint16(unix.IFF_UP)
	disktest.Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

func onlyLoopback(t *testing.T) bool {
	t.Helper()
	all, err := net.Interfaces()
	disktest.Must(t, err)
	return !slices.ContainsFunc(all, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 })
}

// installed returns the pinned copy of an agent, and never one that the developer uses.
func installed(t *testing.T, name string) string {
	t.Helper()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path := filepath.Join(dir, name); strings.HasSuffix(dir, "/.tools/bin") && unix.Access(path, unix.X_OK) == nil {
			return path
		}
	}
	testenv.Need(t, false, "run \"scripts/dependencies.sh test\" to get "+name)
	return ""
}

// desk is a user who has one agent and a project, and stands in its folder sub.
type desk struct {
	*clitest.World
	agent
	t     *testing.T
	model *model
}

func newDesk(t *testing.T, a agent) desk {
	t.Helper()
	program := installed(t, a.name)
	offline(t)
	w, m := clitest.New(t), newModel(t)
	disktest.Write(t, w.Source, "README=shop\n", "sub/price=old\n")
	w.InitRepo(w.Source)
	disktest.Write(t, w.Root+"/home", a.home(m.URL, w.Source)...)
	disktest.Write(t, w.Root, "bin/"+a.name+"->"+program, "bin/node->"+testenv.Program(t, "node", "nodejs"))
	path := strings.Join([]string{w.Root + "/bin", filepath.Dir(w.Command("snapfs").Path), "/usr/bin", "/bin"}, ":")
	// The store is the default one, since agents keep variables from their MCP servers.
	w = w.WithStore(w.Root+"/home/.local/share/snapfs").With("SNAPFS_STORE=", "PATH="+path, "SHELL=/bin/bash")
	w = w.With("XDG_RUNTIME_DIR="+w.Root+"/tmp", "CLAUDE_CODE_TMPDIR="+w.Root+"/tmp").With(a.env(m.URL)...)
	t.Cleanup(func() {
		// These are the servers that the agent left outside any sandbox.
		for _, pid := range w.Processes() {
			if name, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm"); string(name) != "snapfsd\n" {
				_ = unix.Kill(pid, unix.SIGKILL) // It may have just ended.
			}
		}
	})
	return desk{World: w.In(w.Source + "/sub"), agent: a, t: t, model: m}
}

// The ways to start an agent: what stands before its name.
func directly() []string   { return []string{"env"} }
func underRun() []string   { return []string{"snapfs", "run", "--no-step", "--"} }
func underAgent() []string { return []string{"snapfs", "agent"} }

// start runs the agent to its end.
func (d desk) start(way []string, args ...string) clitest.Result {
	return d.Try(way[0], slices.Concat(way[1:], []string{d.name}, args)...)
}

// play runs the agent, which must succeed and go through all of the model's script.
func (d desk) play(way []string, args ...string) clitest.Result {
	d.t.Helper()
	r := d.start(way, args...)
	if r.Code != 0 || !d.model.finished() {
		d.t.Fatalf("%s %q: exit status %d; the script was finished: %v\n%s%s", d.name, args, r.Code, d.model.finished(), r.Stdout, r.Stderr)
	}
	return r
}

// step is a recorded call, with the paths outside .git that it changed.
type step struct {
	api.Checkpoint
	paths []string
}

func (d desk) steps() (found []step) {
	d.t.Helper()
	for _, c := range clitest.JSON[[]api.Checkpoint](d.World, "log") {
		if c.StepDetails == nil {
			continue
		}
		s := step{Checkpoint: c}
		for _, change := range clitest.JSON[api.Shown](d.World, "show", strconv.Itoa(c.Number)).Changes {
			if !strings.HasPrefix(change.Path, ".git/") {
				s.paths = append(s.paths, change.Path)
			}
		}
		found = append(found, s)
	}
	return found
}

// realFiles describes the project, so that any write to it shows.
func (d desk) realFiles() disktest.Listing { return disktest.List(d.t, d.Source, disktest.Times) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is missing from\n%s", part, text[max(0, len(text)-3000):])
	}
}
