package fusefs

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// mounted is a fixture with a real mount.
type mounted struct {
	*fixture
	dir string
	m   *Mounted
}

func newMounted(tb testing.TB, budget int64) *mounted {
	testenv.FUSE(tb)
	m := &mounted{dir: filepath.Join(tb.TempDir(), "mount point"), fixture: newFixture(tb, budget)}
	m.check(os.Mkdir(m.dir, 0o755))
	m.mount()
	tb.Cleanup(m.unmount)
	return m
}

func (m *mounted) mount() {
	m.Helper()
	var err error
	m.m, err = Mount(m.v, m.dir, MountOptions{Name: "test", Watchdog: true, AllowOther: os.Geteuid() == 0})
	m.check(err)
}

func (m *mounted) unmount() {
	m.Helper()
	if m.m != nil {
		m.check(m.m.Close())
	}
}

// reload mounts a new view of the present tree, so that all comes from the store.
func (m *mounted) reload() {
	m.Helper()
	m.unmount()
	m.open(m.cut())
	m.mount()
}

func (m *mounted) path(name string) string { return filepath.Join(m.dir, name) }

// shell returns a command that runs a script in dir. The shell changes directory
// itself, as [MountOptions.Watchdog] asks.
func shell(dir, script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-ec", `cd "$0"; umask 022; `+script, dir)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	return cmd
}

func run(tb testing.TB, dir, script string) string {
	tb.Helper()
	out, err := shell(dir, script).CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (m *mounted) sh(script string) string {
	m.Helper()
	return run(m, m.dir, script)
}

func (m *mounted) expect(script, want string) {
	m.Helper()
	equal(m, script, m.sh(script), want)
}

// start runs a script until it prints the line ready. The function that it
// returns lets the script's "read" go on, and gives the rest of its output.
func (m *mounted) start(script, ready string) (next func() string) {
	m.Helper()
	cmd := shell(m.dir, script)
	in, out := startUntil(m, cmd, ready)
	return func() string {
		_, _ = io.WriteString(in, "\n")
		rest, _ := io.ReadAll(out)
		return string(rest)
	}
}

func startUntil(tb testing.TB, cmd *exec.Cmd, ready string) (io.Writer, io.Reader) {
	tb.Helper()
	in, inErr := cmd.StdinPipe()
	pipe, outErr := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	out, seen := bufio.NewReader(pipe), ""
	for !strings.HasSuffix(seen, ready+"\n") {
		line, err := out.ReadString('\n')
		if seen += line; err != nil {
			tb.Fatalf("%s ended early:\n%s", cmd, seen)
		}
	}
	return in, out
}
