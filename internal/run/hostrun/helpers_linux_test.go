package hostrun

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

const patience = 20 * time.Second

// TestMain lets the test binary play three parts: a command line that runs its
// arguments by a Spec, a command that tells its signals, and one that connects.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "run":
		syscall.Exit(client(os.Args[2], os.Args[3:]))
	case "signals":
		c := make(chan os.Signal, 8)
		signal.Notify(c, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGWINCH)
		fmt.Println("listening")
		for n := 1; ; n++ {
			sig := <-c
			fmt.Printf("%d:%v\n", n, sig)
			if sig == syscall.SIGTERM {
				syscall.Exit(7)
			}
		}
	case "connect":
		if _, err := net.Dial("unix", os.Args[2]); err != nil {
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	testenv.HeedSignals()
	os.Exit(m.Run())
}

func client(specJSON string, command []string) int {
	var spec Spec
	if err := json.Unmarshal([]byte(specJSON), &spec); err != nil {
		panic(err)
	}
	spec.Command, spec.Foreground = command, true
	spec.Env = append(os.Environ(), fmt.Sprint("CLIENT=", os.Getpid()))
	spec.Stdin, spec.Stdout, spec.Stderr = os.Stdin, os.Stdout, os.Stderr
	result, err := Run(context.Background(), spec)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 125
	}
	if os.Getenv("REPORT") != "" {
		fmt.Printf("recorded %d\n", result.ExitCode)
	}
	result.PassInterrupt()
	syscall.Exit(result.ExitCode) // the race detector would linger in os.Exit
	return 0
}

// world is a source, a store with a sandbox in it, and a user to run as.
type world struct {
	*testing.T
	user                         *syscall.Credential
	root, source, store, sandbox string
	self                         string
}

func asEachUser(t *testing.T, test func(*world)) {
	t.Parallel()
	users := map[string]*syscall.Credential{"self": nil}
	if os.Geteuid() == 0 {
		users["nobody"] = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, user))
		})
	}
}

func newWorld(t *testing.T, user *syscall.Credential) *world {
	w := &world{T: t, user: user}
	w.root = w.tempDir("/tmp")
	w.source, w.store, w.sandbox = w.root+"/up/source", w.root+"/store", w.root+"/store/mnt/box"
	w.self = w.root + "/self"
	// The test binary's own directory is private.
	w.must(exec.Command("sh", "-c", `ln "$0" "$1" || cp "$0" "$1"`, os.Args[0], w.self).Run())
	w.sh(`mkdir -p $SOURCE $SANDBOX/sub; echo real >$SOURCE/f; echo boxed >$SANDBOX/f; echo secret >$STORE/key`)
	return w
}

func (w *world) tempDir(parent string) string {
	dir, err := os.MkdirTemp(parent, "hostrun")
	w.must(err)
	w.Cleanup(func() { w.must(os.RemoveAll(dir)) })
	if w.user != nil {
		w.must(os.Chown(dir, int(w.user.Uid), int(w.user.Gid)))
	}
	return dir
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) spec() Spec { return Spec{Sandbox: w.sandbox, Source: w.source} }

// runner is a shell's words for running a command by the spec.
func (w *world) runner(spec Spec) string {
	data, err := json.Marshal(map[string]any{
		"Sandbox": spec.Sandbox, "Source": spec.Source, "Dir": spec.Dir,
		"Reachable": spec.Reachable, "Timeout": spec.Timeout, "Confine": spec.Confine,
	})
	w.must(err)
	return w.self + " run '" + string(data) + "'"
}

// command is a program that has the world in its environment, and $RUN for the usual runner.
func (w *world) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	w.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = w.root, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: w.user}
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + w.root, "ROOT=" + w.root, "SELF=" + w.self, "SOURCE=" + w.source,
		"STORE=" + w.store, "SANDBOX=" + w.sandbox, "RUN=" + strings.ReplaceAll(w.runner(w.spec()), "'", ""),
	}
	return cmd
}

func (w *world) sh(script string) string {
	w.Helper()
	out, err := w.command("bash", "-c", script).CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (w *world) want(script, want string) {
	w.Helper()
	if got := w.sh(script); got != want {
		w.Errorf("%s\ngot:\n%s\nwant:\n%s", script, got, want)
	}
}
