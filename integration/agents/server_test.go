//go:build linux

package agents

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// terminal is an agent's terminal interface.
type terminal struct {
	desk
	cmd    *exec.Cmd
	device *os.File
	closed chan struct{}

	mu     sync.Mutex
	output []byte
}

func (d desk) openTerminal(way []string, args ...string) *terminal {
	term := &terminal{desk: d, cmd: d.Command(way[0], slices.Concat(way[1:], []string{d.name}, args)...), closed: make(chan struct{})}
	var err error
	term.device, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 40, Cols: 160})
	disktest.Must(d.t, err)
	go term.read()
	go func() {
		_ = term.cmd.Wait() // The tests go by what it did.
		close(term.closed)
	}()
	d.t.Cleanup(func() {
		_ = term.device.Close()
		if d.t.Failed() {
			text := term.text()
			d.t.Logf("the terminal of %q showed:\n%s", way, text[max(0, len(text)-2000):])
		}
	})
	return term
}

func (term *terminal) read() {
	const askCursor, cursorAtTop = "\x1b[6n", "\x1b[1;1R"
	buffer := make([]byte, 1<<16)
	for {
		n, err := term.device.Read(buffer)
		if err != nil {
			return
		}
		if bytes.Contains(buffer[:n], []byte(askCursor)) {
			term.press(cursorAtTop)
		}
		term.mu.Lock()
		term.output = append(term.output, buffer[:n]...)
		term.mu.Unlock()
	}
}

var escapesAndSpaces = regexp.MustCompile(`(\x1b\[[0-9;?<> ]*[A-Za-z]|\x1b\][^\a\x1b]*(\a|\x1b\\)|\s)+`)

// text is all that has been shown, as words with one space between them.
func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return escapesAndSpaces.ReplaceAllString(string(term.output), " ")
}

func (term *terminal) press(keys string) { _, _ = term.device.WriteString(keys) } // It may have ended.

// pressUntil repeats keys, since an interface drops those that come before it is ready.
func (term *terminal) pressUntil(keys, what string, happened func() bool) {
	term.t.Helper()
	term.Eventually(what, func() bool {
		if happened() {
			return true
		}
		term.press(keys)
		time.Sleep(300 * time.Millisecond)
		return false
	})
}

func (term *terminal) await(words string) {
	term.t.Helper()
	term.Eventually("the terminal shows "+words, func() bool {
		time.Sleep(50 * time.Millisecond)
		return strings.Contains(term.text(), words)
	})
}

// finish waits for the model's script to end, and leaves with Ctrl-C.
func (term *terminal) finish() {
	term.t.Helper()
	term.Eventually("the script has ended", term.model.finished)
	term.await(lastWords)
	term.pressUntil("\x03", "the agent has ended", func() bool {
		select {
		case <-term.closed:
			return true
		default:
			return false
		}
	})
}

// leftInSandbox counts the processes that run in a mount namespace other than the daemon's.
func (d desk) leftInSandbox() (n int) {
	namespace := func(pid int) string {
		name, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/mnt") // It may have just ended.
		return name
	}
	outside := namespace(d.DaemonPID())
	for _, pid := range d.Processes() {
		if name := namespace(pid); name != "" && name != outside {
			n++
		}
	}
	return n
}

// touchInTerminal has Codex make a file, through its terminal interface.
func (d desk) touchInTerminal(way []string, file string) {
	d.t.Helper()
	d.model.script("make-"+file, []call{d.shell("touch " + file)})
	d.openTerminal(way, "make-"+file).finish()
}

func TestCodexTerminalAfterUseOutside(t *testing.T) {
	t.Parallel()
	d := newDesk(t, codex())
	d.touchInTerminal(directly(), "outside")
	if len(d.Processes()) == 0 {
		t.Fatal("Codex left no server, so this test shows nothing")
	}
	before := d.realFiles()
	d.touchInTerminal(underRun(), "under-run")
	d.touchInTerminal(append(underRun(), "sh", "-c", `"$@"`, "sh"), "under-shell")

	// The user trusts the hooks once, in Codex, and they then run without a terminal too.
	d.model.script("make-trusted", []call{d.shell("touch trusted")})
	term := d.openTerminal(underAgent(), "make-trusted")
	term.await("until you trust it")
	term.await("Trust all")
	term.pressUntil("2\r", "Codex has noted the trust", func() bool {
		settings, _ := os.ReadFile(d.Root + "/home/.codex/config.toml") // It may be being replaced.
		return bytes.Contains(settings, []byte("trusted_hash"))
	})
	term.finish()
	d.model.script("make-later", []call{d.shell("touch later")})
	if said := d.play(underAgent(), "exec", "make-later").Stderr; strings.Contains(said, "until you trust it") {
		t.Errorf("snapfs asked for trust again:\n%s", said)
	}

	disktest.Must(t, d.realFiles().Check(before))
	equal(t, "the sandbox's changes", d.Sh("snapfs diff --name-status | cut -f2 | grep ^sub/ | xargs"), "sub/later sub/trusted sub/under-run sub/under-shell")
	equal(t, "the steps", len(d.steps()), 2)
	equal(t, "what is left in the sandbox", d.leftInSandbox(), 0)
}

func TestCodexTerminalBeforeUseOutside(t *testing.T) {
	t.Parallel()
	d := newDesk(t, codex())
	d.touchInTerminal(underRun(), "inside")
	equal(t, "what is left in the sandbox", d.leftInSandbox(), 0)
	d.touchInTerminal(append(underRun(), "sh", "-c", `"$@"`, "sh"), "under-shell")
	d.touchInTerminal(directly(), "outside")
	equal(t, "the real files", d.Sh("ls | xargs"), "outside price")
	equal(t, "the sandbox's files", d.Snapfs("run", "--", "ls"), "inside\nprice\nunder-shell")
}

func TestCodexIsNotMadeToTrustTheHooks(t *testing.T) {
	t.Parallel()
	d := newDesk(t, codex())
	d.model.script("make-file", []call{d.shell("touch file")})
	said := d.play(underAgent(), "exec", "make-file").Stderr
	contains(t, said, "until you trust it")
	contains(t, said, "in no step")
	equal(t, "the steps", len(d.steps()), 0)
	equal(t, "the real files", d.Sh("ls"), "price")
}

func TestClaudeInTheBackground(t *testing.T) {
	t.Parallel()
	offline(t)
	clitest.AsUser(t, func(t *testing.T) {
		d := newDesk(t, claude())
		refused := func() {
			t.Helper()
			d.model.script("make-inside", []call{d.shell("touch inside")})
			for _, way := range [][]string{underAgent(), underRun(), append(underRun(), "env")} {
				r := d.start(way, "--bg", "make-inside")
				if r.Code == 0 {
					t.Errorf("it was started through %q", way)
				}
				contains(t, r.Stderr, "--bg")
			}
			equal(t, "what the model was asked", d.model.lastRequest(), "")
			equal(t, "what is left in the sandbox", d.leftInSandbox(), 0)
		}
		refused()

		d.model.script("make-outside", []call{d.shell("touch outside")})
		r := d.start(directly(), "--bg", "make-outside")
		equal(t, "the status of "+r.Stdout+r.Stderr, r.Code, 0)
		d.Eventually("the script has ended", d.model.finished)
		equal(t, "the real files", d.Sh("ls | xargs"), "outside price")

		refused()
		d.play(underAgent(), d.ask("make-inside", false)...)
		equal(t, "the real files", d.Sh("ls | xargs"), "outside price")
		equal(t, "the sandbox's files", d.Snapfs("run", "--", "ls"), "inside\nprice")
	})
}
