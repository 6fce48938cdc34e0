package containers

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/creack/pty"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
)

func (w *world) routes(want string, args ...string) {
	w.t.Helper()
	env := clitest.JSON[api.Environment](w.World, append([]string{"env"}, args...)...)
	w.equal(fmt.Sprint("env ", args), strings.TrimSpace(fmt.Sprintln(env.Level, env.Environment, env.State)), want)
}

func everyLevelOfRouting(w *world) {
	project := func(priority string) {
		disktest.Write(w.t, w.Source, ".snapfs.toml=[execution]\nenvironment = \"container:project\"\npriority = \""+priority+"\"\n")
	}
	disktest.Write(w.t, w.Source, "sub/.devcontainer.json={}", "sub/deep/")
	w.Sh("snapfs mount $P $T/first --name first --in image:own; snapfs mount $P $T/plain --name plain")
	w.mount("--in", "image:own", "--priority", "fallback")
	deep := &world{w.In(w.Mount + "/sub/deep"), w.t, nil}
	w.routes("6 host", "-s", "plain")
	project("fallback")
	w.routes("5 container:project", "-s", "plain")
	w.routes("4 image:own")
	deep.routes("3 devcontainer detected")
	project("override")
	deep.routes("2 container:project")
	w.routes("1 image:own", "-s", "first")
	w.routes("0 host", "-s", "first", "--in", "host")

	// What cannot be had never runs on the host instead.
	w.fails(125, "snapfs run -- touch ran", "no such container: project", "--in")
	w.fails(125, "DOCKER_HOST=unix://$T/none snapfs run --in image:$IMAGE -- touch ran", "cannot be reached", "DOCKER_HOST")
	w.fails(125, "snapfs run --in devcontainer -- touch ran", "there is none")
	w.fails(125, "snapfs run --in alpine -- touch ran", "image:REF")
	w.fails(125, "snapfs run --in host --network none -- touch ran", "--network")
	w.prints("ls; snapfs run --in host -- true", "a.txt", "sub")
}

// await reads up to a line that holds want.
func (w *world) await(lines *bufio.Scanner, want string) {
	w.t.Helper()
	for lines.Scan() {
		if strings.Contains(lines.Text(), want) {
			return
		}
	}
	w.t.Fatalf("the output ended without %q", want)
}

// begin starts a step whose script prints "ready", and waits for that.
func (w *world) begin(script string, stderr io.Writer) *exec.Cmd {
	w.t.Helper()
	cmd := w.Command("snapfs", "run", "--", "sh", "-c", script)
	out, err := cmd.StdoutPipe()
	disktest.Must(w.t, err)
	cmd.Stderr = stderr
	disktest.Must(w.t, cmd.Start())
	w.await(bufio.NewScanner(out), "ready")
	return cmd
}

func (w *world) ends(cmd *exec.Cmd, want string) {
	w.t.Helper()
	w.equal("the command's end", fmt.Sprint(cmd.Wait()), want)
}

func streamsAndSignals(w *world) {
	w.mountImage(dockertest.Busybox)
	w.prints("head -c 3000000 /dev/urandom >$T/in; snapfs run -- cat <$T/in | cmp - $T/in; snapfs run -- sh -c 'echo out; echo err >&2' 2>/dev/null", "out")
	w.fails(7, "snapfs run -- sh -c 'echo err >&2; exit 7'", "err")
	w.prints("echo 'echo $0' | SHELL=/bin/nonesuch snapfs run", "/bin/sh")
	w.fails(127, "snapfs run -- nonesuch", "not found")
	w.fails(126, "snapfs run -- ./a.txt")
	w.fails(124, "yes | snapfs run --timeout 300ms -- sleep 777")
	w.prints("(snapfs run -- yes || true) | head -1", "y")

	cmd := w.begin("trap 'touch /caught; exit 9' INT; echo ready; while :; do sleep 1; done", nil)
	disktest.Must(w.t, cmd.Process.Signal(os.Interrupt))
	w.ends(cmd, "exit status 9")
	w.prints("snapfs diff --name-status", "A\t/caught")

	cmd = w.Command("snapfs", "run", "--", "sh", "-c", "while :; do stty size; sleep 0.1; done")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 91})
	disktest.Must(w.t, err)
	defer terminal.Close()
	screen := bufio.NewScanner(terminal)
	w.await(screen, "24 91")
	disktest.Must(w.t, pty.Setsize(terminal, &pty.Winsize{Rows: 30, Cols: 100}))
	w.await(screen, "30 100")
	fmt.Fprint(terminal, "\x03")
	w.ends(cmd, "signal: interrupt")

	// A client that is killed takes its command along, and its step is recorded.
	cmd = w.begin("touch /begun; echo ready; sleep 777", nil)
	disktest.Must(w.t, cmd.Process.Signal(syscall.SIGKILL))
	w.ends(cmd, "signal: killed")
	w.Sh(`until snapfs log --json | grep -q '"incomplete"'; do sleep 0.05; done`)
	w.prints("snapfs undo >/dev/null; snapfs run -- sh -c 'ls /begun 2>/dev/null; ps -o args | grep -c ^sleep || true'", "0")
}

func remountAndNetwork(w *world) {
	w.mountImage(dockertest.Busybox)
	w.step(threeEdits)
	w.World = w.In(w.Root).With("SNAPFS_SANDBOX=p")
	const look = "snapfs run -- cat /etc/motd new.txt"
	w.prints("snapfs daemon stop >/dev/null; "+look, "one", "new")
	w.prints("snapfs unmount; snapfs rollback >/dev/null; snapfs restore 1 >/dev/null; snapfs mount -s p $T/moved >/dev/null; "+look, "one", "new")
	pid := clitest.JSON[api.Owner](w.World, "daemon", "status").PID
	w.prints(fmt.Sprintf("kill -9 %d; while [ -e /proc/%[1]d/fd/0 ]; do sleep 0.05; done; %s", pid, look), "one", "new")
	w.fails(125, "snapfs run --network nonesuch -- true", "no network")
	w.prints(look, "one", "new")
	// The network of another container, which has none either.
	w.start("--hostname neighbour")
	w.prints("snapfs run --network container:$NAME -- sh -c 'hostname; cat /etc/motd'", "neighbour", "one")
}

func engineDiesMidStep(w *world) {
	w.mountImage(dockertest.Busybox)
	w.step(threeEdits)
	want := w.describe()
	var stderr strings.Builder
	cmd := w.begin("echo half >/etc/motd; echo half >new.txt; echo ready; sleep 777", &stderr)
	w.engine.Kill()
	w.ends(cmd, "exit status 125")
	w.contains("the error", stderr.String(), "the container engine cannot be reached", "Start Docker")
	w.prints("snapfs cat 1:/etc/motd; snapfs cat 2:new.txt", "one", "half")
	w.fails(1, "snapfs rollback", "cannot be reached")

	disktest.Must(w.t, w.engine.Revive())
	w.prints("snapfs restore 1 >/dev/null; snapfs cat 3:/etc/motd", "half")
	w.equal("the state", w.describe(), want)
}
