package container

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
)

func TestStreamsAndStatus(t *testing.T) {
	eachEngine(t, func(w *world) {
		c := w.start(dockertest.Busybox)
		for _, test := range []struct {
			cmd  Command
			want string
		}{
			{Command{Args: []string{"sh", "-c", "cat; echo e >&2; exit 7"}, Stdin: strings.NewReader("in")}, `7 "in" "e\n"`},
			{Command{Args: []string{"sh", "-c", "echo $A $PWD $(id -un)"}, Env: []string{"A=b"}, Dir: "/opt", User: "dev"}, `0 "b /opt dev\n" ""`},
			{Command{Args: []string{"sh", "-c", "kill -9 $$"}}, `137 "" ""`},
			{Command{Args: []string{"nonesuch"}}, `127 "" "snapfs: nonesuch: command not found in the container\n"`},
			{Command{Args: []string{"/etc/motd"}}, `126 "" "snapfs: /etc/motd: cannot be executed in the container\n"`},
			{Command{Args: []string{"echo", refusalPrefix}}, `0 "` + refusalPrefix + `\n" ""`},
		} {
			var stdout, stderr bytes.Buffer
			test.cmd.Stdout, test.cmd.Stderr = &stdout, &stderr
			result, err := c.Run(w.ctx, test.cmd)
			if w.must(err); w.podman && strings.HasPrefix(stderr.String(), "Error: ") {
				// Podman gives the status itself, with words of its own.
				w.equal(fmt.Sprint(test.cmd.Args), fmt.Sprintf("%d %q", result.ExitCode, &stdout), test.want[:6])
				continue
			}
			w.equal(fmt.Sprint(test.cmd.Args), fmt.Sprintf("%d %q %q", result.ExitCode, &stdout, &stderr), test.want)
		}
	})
}

// converse starts a command, and returns a function that waits for a line of
// its output, and one that waits for its end.
func (w *world) converse(c *Container, cmd Command) (expect func(string), wait func() Result) {
	r, out := io.Pipe()
	cmd.Stdout = out
	var result Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = c.Run(w.ctx, cmd)
		out.Close()
		done <- err
	}()
	lines := bufio.NewScanner(r)
	expect = func(want string) {
		w.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), want) {
				return
			}
		}
		w.Fatalf("it ended without printing %q: %v", want, <-done)
	}
	return expect, func() Result {
		for lines.Scan() {
		}
		w.must(<-done)
		return result
	}
}

func TestSignalReachesTheCommand(t *testing.T) {
	eachEngine(t, func(w *world) {
		signals := make(chan syscall.Signal, 1)
		expect, wait := w.converse(w.start(dockertest.Busybox), Command{
			Args: []string{"sh", "-c", "trap 'echo caught; exit 9' INT; echo ready; while :; do sleep 1; done"}, User: "dev", Signals: signals,
		})
		expect("ready")
		signals <- syscall.SIGINT
		expect("caught")
		w.equal("result", fmt.Sprint(wait()), "{9 false}")
	})
}

func TestSignalReachesACommandThatHidesItsEnvironment(t *testing.T) {
	eachEngine(t, func(w *world) {
		signals := make(chan syscall.Signal, 1)
		expect, wait := w.converse(w.start(dockertest.Busybox), Command{
			Args: []string{"su", "dev", "-c", "exec env -i /bin/sh -c 'echo ready; exec /bin/sleep 777'"}, Signals: signals, Timeout: time.Minute,
		})
		expect("ready")
		signals <- syscall.SIGTERM
		w.equal("result", fmt.Sprint(wait()), "{143 false}")
	})
}

func TestTerminal(t *testing.T) {
	eachEngine(t, func(w *world) {
		keys, keyboard := io.Pipe()
		defer keyboard.Close()
		resizes := make(chan Size, 1)
		expect, wait := w.converse(w.start(dockertest.Busybox), Command{
			Args:  []string{"sh", "-c", "while :; do stty size; sleep 0.05; done"},
			Stdin: keys, Terminal: &Size{24, 91}, Resizes: resizes, Timeout: time.Minute,
		})
		expect("24 91")
		resizes <- Size{30, 100}
		expect("30 100")
		fmt.Fprint(keyboard, "\x03")
		w.equal("result", fmt.Sprint(wait()), "{130 false}")
	})
}

func TestTimeoutEndsTheCommandsProcessesAndNoOthers(t *testing.T) {
	eachEngine(t, func(w *world) {
		c := w.start(dockertest.Busybox)
		w.sh(c, "sleep 111 >/dev/null 2>&1 &")
		result, err := c.Run(w.ctx, Command{Args: []string{"sh", "-c", "setsid sleep 222 & sleep 333"}, Timeout: 500 * time.Millisecond})
		w.must(err)
		w.equal("result", fmt.Sprint(result), "{124 true}")
		w.equal("processes", w.sh(c, "ps -o args | grep '^sleep'"), "sleep 111\n")
	})
}

func TestTimeoutWithoutShell(t *testing.T) {
	eachEngine(t, func(w *world) {
		result, err := w.start(dockertest.NoShell).Run(w.ctx, Command{Args: []string{idler}, Timeout: 200 * time.Millisecond})
		w.must(err)
		w.equal("result", fmt.Sprint(result), "{124 true}")
	})
}
