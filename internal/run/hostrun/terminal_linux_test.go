package hostrun

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// screen is an interactive bash on a terminal.
type screen struct {
	*world
	pty    *os.File
	output chan string
	unread string
}

func (w *world) openScreen() *screen {
	cmd := w.command("bash", "--norc", "--noediting", "-i")
	cmd.Env = append(cmd.Env, "PS1=prompt>", "REPORT=1", "HISTFILE=")
	f, err := pty.StartWithAttrs(cmd, nil, &syscall.SysProcAttr{Credential: w.user, Setsid: true, Setctty: true})
	w.must(err)
	s := &screen{world: w, pty: f, output: make(chan string, 4096)}
	go func() {
		defer close(s.output)
		buf := make([]byte, 4096)
		for n, err := f.Read(buf); err == nil; n, err = f.Read(buf) {
			s.output <- string(buf[:n])
		}
	}()
	w.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGHUP)
		_ = f.Close()
		_ = cmd.Wait()
	})
	s.press("stty -echo; set -b; echo $((6*7))\n", "42", "prompt>")
	return s
}

// press types keys, waits for each text in turn, and returns what came before the last.
func (s *screen) press(keys string, texts ...string) (before string) {
	s.Helper()
	_, err := s.pty.WriteString(keys)
	s.must(err)
	for _, text := range texts {
		for !strings.Contains(s.unread, text) {
			more, ok := "", false
			select {
			case more, ok = <-s.output:
			case <-time.After(patience):
			}
			if !ok {
				s.Fatalf("after %q: no %q in %q", keys, text, s.unread)
			}
			s.unread += more
		}
		before, s.unread, _ = strings.Cut(s.unread, text)
	}
	return before
}

const ctrlC, ctrlD, ctrlZ = "\x03", "\x04", "\x1a"

func TestSignalsArriveOnce(t *testing.T) {
	asEachUser(t, func(w *world) {
		s := w.openScreen()
		var client int
		_, err := fmt.Sscan(s.press("$RUN sh -c 'echo $CLIENT; exec $SELF signals'\n", "listening"), &client)
		w.must(err)
		s.press(ctrlC, "1:interrupt")
		// Equal signals in quick succession may merge, so another goes between.
		w.must(syscall.Kill(client, syscall.SIGUSR1))
		s.press("", "2:user defined signal 1")
		w.must(syscall.Kill(client, syscall.SIGINT))
		s.press("", "3:interrupt")
		w.must(syscall.Kill(-client, syscall.SIGUSR1))
		s.press("", "4:user defined signal 1")
		w.must(pty.Setsize(s.pty, &pty.Winsize{Rows: 10, Cols: 33}))
		s.press("", "5:window changed")
		w.must(syscall.Kill(client, syscall.SIGTERM))
		s.press("", "6:terminated", "recorded 7")
	})
}

func TestJobControl(t *testing.T) {
	asEachUser(t, func(w *world) {
		s := w.openScreen()
		s.press("$RUN sed s/a/b/\na1\n", "b1")
		for range 2 {
			s.press(ctrlZ, "Stopped", "prompt>")
			s.press("echo $?\n", "148")
			s.press("fg\na2\n", "b2")
		}
		s.press(ctrlZ, "Stopped")
		s.press("bg\n", "Stopped") // by reading the terminal
		s.press("fg\na3\n", "b3")
		s.press(ctrlC, "recorded 130", "prompt>")

		s.press("while :; do $RUN sed s/a/b/; done\na4\n", "b4")
		s.press(ctrlC, "recorded 130", "prompt>")

		// Both ends of a pipeline read the terminal.
		s.press("$RUN sh -c 'read x; echo $x; exec yes' | { read x; read y </dev/tty; echo $x$y; }\na\nb\n", "ab", "prompt>")
		// timeout makes a process group of its own.
		s.press("$RUN timeout 60 sed s/a/b/\na5\n", "b5")
		s.press(ctrlD, "recorded 0", "prompt>")
		// The command is stopped and continued behind the client's back.
		s.press("$RUN sh -c 'echo $$ >pid; kill -STOP $$; echo on'\n", "Stopped")
		s.press("kill -CONT $(cat $SANDBOX/pid)\n", "recorded 0")
	})
}

func TestInteractiveShell(t *testing.T) {
	asEachUser(t, func(w *world) {
		s := w.openScreen()
		confined := w.spec()
		confined.Confine = &Confinement{}
		for _, run := range []string{"$RUN", w.runner(confined)} {
			s.press(run+" env PS1='inner>' bash --norc --noediting -i\n", "inner>")
			s.press("sed s/a/b/\na1\n", "b1")
			s.press(ctrlZ, "Stopped", "inner>")
			s.press("fg\na2\n", "b2")
			s.press(ctrlC, "inner>")
			s.press("suspend\n", "Stopped", "prompt>")
			s.press("fg\n", "inner>")
			s.press("cat f; exit 4\n", "boxed", "recorded 4", "prompt>")
		}
		// A script gets the terminal back from a shell that was killed.
		s.press(`sh -c '$RUN bash --norc -ic "kill -9 \$\$"; sed s/a/b/'`+"\n", "recorded 137")
		s.press("a3\n", "b3")
	})
}
