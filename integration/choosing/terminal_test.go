package choosing

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// terminal is a command that runs on a pseudo-terminal.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	device *os.File
	screen *bufio.Reader
}

func onTerminal(t *testing.T, w *clitest.World, args ...string) *terminal {
	t.Helper()
	cmd := w.With("NO_COLOR=1").Command("snapfs", args...)
	device, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	disktest.Must(t, err)
	// A question that never comes ends the command, and so the reading.
	limit := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		limit.Stop()
		_ = device.Close()
	})
	return &terminal{t, cmd, device, bufio.NewReader(device)}
}

// press types keys, waits for each of wanted in turn, and returns all that was shown.
func (term *terminal) press(keys string, wanted ...string) string {
	term.t.Helper()
	_, err := io.WriteString(term.device, keys)
	disktest.Must(term.t, err)
	var seen []byte
	for _, want := range wanted {
		for !strings.HasSuffix(string(seen), want) {
			b, err := term.screen.ReadByte()
			if err != nil {
				term.t.Fatalf("after typing %q, want %q but saw\n%s", keys, want, seen)
			}
			seen = append(seen, b)
		}
	}
	return string(seen)
}

func (term *terminal) mustEndWith(status int) {
	term.t.Helper()
	_ = term.cmd.Wait() // The status says it all.
	if got := term.cmd.ProcessState.ExitCode(); got != status {
		term.t.Fatalf("exit status %d, want %d", got, status)
	}
}

// withEdits returns a sandbox in which f has three hunks, the second of two parts.
func withEdits(t *testing.T) *clitest.World {
	t.Helper()
	w := clitest.New(t)
	w.Sh("seq 40 | tee p/f >p/g; echo out >p/.gitignore; snapfs mount $P $M")
	w = w.In(w.Mount)
	w.Sh(`sed -i 's/^2$/two/; s/^20$/twenty/; s/^22$/debug/; s/^38$/last/' f g; printf 'bell\033[2J\n' >h; mkdir out; touch out/o`)
	return w
}

func expectWords(t *testing.T, w *clitest.World, files, want string) {
	t.Helper()
	if got := w.Sh("cat " + files + " | { grep '[a-z]' || true; } | xargs"); got != want {
		t.Errorf("%s hold %q, want %q", files, got, want)
	}
}

func TestCommitAsksWithTheKeysOfGit(t *testing.T) {
	t.Parallel()
	w := withEdits(t)
	term := onTerminal(t, w, "commit", "-p")
	term.press("", "M f", "+two", "(1/3) Commit this hunk [y,n,q,a,d,j,J,g,/,p,?]? ")
	term.press("?\n", "s - split", "(1/3)")
	term.press("s\n", "cannot be split", "(1/3)")
	term.press("k\n", "no previous hunk", "(1/3)")
	term.press("j\n", "+debug", "(2/3)", ",s,")
	term.press("s\n", "Split into 2 hunks", "+twenty", "(2/4)")
	term.press("y\n", "+debug", "(3/4)")
	term.press("y\n", "+last", "(4/4)")
	term.press("K\n", "+debug", "(3/4)")
	term.press("n\n", "(4/4)")
	term.press("g\n", "1: -2", "which hunk? ")
	term.press("1\n", "+two", "(1/4)")
	term.press("/^.last\n", "(4/4)")
	term.press("n\n", "+two", "(1/4)")
	term.press("y\n", "M g", "(1/3)")
	term.press("n\n", "(2/3)")
	if shown := term.press("a\n", "A h", "Commit the addition"); !strings.Contains(shown, "+bell^[[2J") {
		t.Errorf("a file's control characters were not spelled out: %q", shown)
	}
	term.press("q\n", "Not asked about", "out/", "Committed to")
	term.mustEndWith(0)
	expectWords(t, w, "$P/*", "two twenty twenty debug last")
}

func TestRollbackAsksAboutItsPaths(t *testing.T) {
	t.Parallel()
	w := withEdits(t)
	term := onTerminal(t, w, "rollback", "-p", "g", "h")
	term.press("", "M g", "(1/3) Drop this hunk")
	term.press("y\n", "(2/3)")
	term.press("d\n", "Drop the addition")
	term.press("y\n", "Dropped 2 hunks")
	term.mustEndWith(0)
	expectWords(t, w, "[f-h]", "two twenty debug last twenty debug last")
}

func TestAskingThatEndsEarlyChangesNothing(t *testing.T) {
	t.Parallel()
	w := withEdits(t)
	for _, command := range []string{"commit", "rollback"} {
		term := onTerminal(t, w, command, "-p")
		term.press("", "(1/3)")
		term.press("y\n", "(2/3)")
		term.press("\x03")
		term.mustEndWith(-1)

		term = onTerminal(t, w, command, "-p")
		term.press("", "]? ")
		term.press("\x04", "No hunk was chosen")
		term.mustEndWith(0)

		// The hunk changes while the question stands.
		term = onTerminal(t, w, command, "-p", "g")
		term.press("", "(1/3)")
		w.Sh("sed -i 2s/$/x/ g")
		term.press("a\n", "no uncommitted hunk has the id")
		term.mustEndWith(3)
	}
	expectWords(t, w, "$P/*", "")
	expectWords(t, w, "f g", "two twenty debug last twoxx twenty debug last")
}
