package integration

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// inSandbox makes a world whose commands start in a sandbox of an empty project.
func inSandbox(t *testing.T) *clitest.World {
	t.Helper()
	w := clitest.New(t)
	w.Snapfs("mount", w.Source, w.Mount)
	return w.In(w.Mount)
}

func TestRunPassesSignalsOn(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := inSandbox(t)
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGUSR1} {
			run := start(t, w.Command("snapfs", "run", "--", "bash", "-c",
				`trap 'echo caught; exit 7' TERM HUP INT USR1; echo ready; while :; do read -t 0.05; done`))
			run.line()
			disktest.Must(t, run.Process.Signal(signal))
			mustEqual(t, "the answer to "+signal.String(), run.line(), "caught")
			mustEqual(t, "the exit status", run.finish(), 7)
		}
		mustEqual(t, "the last step's status", clitest.JSON[api.Shown](w, "show", "4").ExitCode, 7)
	})
}

func TestRunWhoseClientIsKilledIsAStep(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := inSandbox(t)
		run := start(t, w.Command("snapfs", "run", "--", "sh", "-c", "echo work >f; echo ready; read more"))
		run.line()
		disktest.Must(t, run.Process.Kill())
		run.finish()

		w.Eventually("the step is recorded", func() bool { return len(clitest.JSON[[]api.Checkpoint](w, "log")) == 2 })
		step := clitest.JSON[api.Shown](w, "show", "1")
		if step.Kind != "step" || step.ExitCode == 0 || len(step.Changes) != 1 || step.Changes[0].Path != "f" {
			t.Fatalf("want a failed step that made f, got %+v", step)
		}
		w.In(w.Root).Snapfs("unmount", "-s", "p")
	})
}

func TestRunUnderJobControl(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := inSandbox(t)
		shell := w.With("PS1=prompt> ").Command("bash", "--norc", "--noediting", "-i")
		terminal, err := pty.Start(shell)
		disktest.Must(t, err)
		defer terminal.Close()
		screen := bufio.NewReader(terminal)
		typeAndSee := func(keys, want string) {
			t.Helper()
			_, err := io.WriteString(terminal, keys)
			disktest.Must(t, err)
			for seen := ""; !strings.HasSuffix(seen, want); {
				b, err := screen.ReadByte()
				if err != nil {
					t.Fatalf("after typing %q, want %q but saw %q", keys, want, seen)
				}
				seen += string(b)
			}
		}

		typeAndSee("", "prompt> ")
		typeAndSee("snapfs run -- sed s/in/out/\nfirst in\n", "first out")
		typeAndSee("\x1a", "Stopped")
		typeAndSee("", "prompt> ")
		typeAndSee("fg\nsecond in\n", "second out")
		typeAndSee("\x03", "prompt> ")
		typeAndSee("echo status $?; exit 0\n", "status 130")
		disktest.Must(t, shell.Wait())
		mustEqual(t, "the step's status", clitest.JSON[api.Shown](w, "show", "1").ExitCode, 130)
	})
}

func TestRunConfined(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		// The world lies in a temporary directory, where writing is allowed.
		cache, err := os.UserCacheDir()
		disktest.Must(t, err)
		disktest.Must(t, os.MkdirAll(cache, 0o700))
		elsewhere, err := os.MkdirTemp(cache, "snapfs-test-")
		disktest.Must(t, err)
		t.Cleanup(func() { disktest.Must(t, os.RemoveAll(elsewhere)) })
		disktest.Write(t, elsewhere, "mine=mine")
		before := disktest.List(t, elsewhere, everything)

		w := inSandbox(t).With("ELSEWHERE=" + elsewhere)
		for script, allowed := range map[string]bool{
			`echo x >f`:                true,
			`echo x >"$P/g"`:           true,
			`echo x >"$TMPDIR/f"`:      true,
			`echo x >/dev/null`:        true,
			`cat "$ELSEWHERE/mine"`:    true,
			`echo x >"$ELSEWHERE/new"`: false,
			`rm "$ELSEWHERE/mine"`:     false,
			`chmod 0 "$ELSEWHERE"/*`:   false,
			`ls "$STORE" | grep .`:     false,
			`echo x >"$STORE/new"`:     false,
			`snapfs commit`:            false,
		} {
			r := w.With("STORE="+w.Store).Try("snapfs", "run", "--confine", "--", "sh", "-c", script)
			if (r.Code == 0) != allowed || r.Code >= 124 {
				t.Errorf("%s: allowed is %v, but got %+v", script, allowed, r)
			}
		}
		mustMatch(t, "the directory elsewhere", disktest.List(t, elsewhere, everything), before)
		mustEqual(t, "what the source holds", w.Sh(`ls -A "$P"`), "")
		mustEqual(t, "what the sandbox holds", w.Sh(`ls -A`), "f\ng")

		w.Snapfs("run", "--confine", "--allow-write", elsewhere, "--", "touch", elsewhere+"/allowed")
		// It is --confine that refuses.
		w.Snapfs("run", "--", "touch", elsewhere+"/new")
	})
}
