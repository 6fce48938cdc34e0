package hostrun

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

func (w *world) library(script string) Spec {
	spec := w.spec()
	spec.Command, spec.Env = []string{"sh", "-c", script}, []string{"PATH=/usr/bin:/bin"}
	return spec
}

func (w *world) wantGone(pid string) {
	w.Helper()
	id, err := strconv.Atoi(strings.TrimSpace(pid))
	w.must(err)
	if status, err := procs.Stat(id); err == nil && status.Running() {
		w.Errorf("process %d (%s) still runs", id, status.Name)
	}
}

func TestStreamsAndLeftovers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	input := strings.Repeat("0123456789", 100_000)
	var out, errs bytes.Buffer
	spec := w.library(`cat; setsid sleep 60 & echo $! >&2`)
	spec.Stdin, spec.Stdout, spec.Stderr = strings.NewReader(input), &out, &errs
	result, err := Run(t.Context(), spec)
	w.must(err)
	if len(result.Leftover) != 1 || fmt.Sprintln(result.Leftover[0].PID) != errs.String() {
		t.Fatalf("left over: %v, want process %s", result.Leftover, &errs)
	}
	w.must(syscall.Kill(result.Leftover[0].PID, syscall.SIGKILL))
	if out.String() != input {
		t.Errorf("got %d bytes of %d", out.Len(), len(input))
	}
}

func TestTimeout(t *testing.T) {
	asEachUser(t, func(w *world) {
		spec := w.spec()
		spec.Timeout = time.Second
		w.want(w.runner(spec)+` sh -c '(trap "" TERM; setsid sleep 60 & echo $! >pid); sleep 60'; echo $?`, "124")
		w.wantGone(w.sh(`cat $SANDBOX/pid`))
	})
}

func TestEndingEarly(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"cancel", "EndTree"} {
		w := newWorld(t, nil)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		r, out := io.Pipe()
		trees, orphan := make(chan Tree, 1), make(chan string, 1)
		spec := w.library(`(setsid sleep 60 & echo $!); sleep 60`)
		spec.Stdout = out
		spec.Started = func(pid int) {
			tree, err := FindTree(pid)
			w.must(err)
			trees <- tree
		}
		go func() {
			pid, _ := bufio.NewReader(r).ReadString('\n')
			if how == "cancel" {
				cancel()
			} else if err := EndTree(ctx, <-trees); err != nil {
				t.Error(err)
			}
			orphan <- pid
		}()
		result, err := Run(ctx, spec)
		w.must(err)
		if result.Signal != syscall.SIGTERM || result.ExitCode != 143 || result.TimedOut {
			t.Errorf("%s: got %+v", how, result)
		}
		w.wantGone(<-orphan)
	}
	if _, err := FindTree(os.Getpid()); err == nil {
		t.Error("FindTree took a process that is no keeper")
	}
}

func TestKilledClientEndsTheCommand(t *testing.T) {
	asEachUser(t, func(w *world) {
		// The pipe closes only when both sleeps have gone.
		w.want(`{ $RUN sh -c 'setsid sleep 60 & kill -9 $CLIENT; sleep 60' | cat; } 2>/dev/null; echo over`, "over")
	})
}

func TestBadSpecs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	for want, change := range map[string]func(*Spec){
		"no command":          func(s *Spec) { s.Command = nil },
		"NUL":                 func(s *Spec) { s.Env = []string{"A=\x00"} },
		"outside the sandbox": func(s *Spec) { s.Dir = ".." },
		"cannot enter":        func(s *Spec) { s.Dir = "absent" },
		"sandbox's directory": func(s *Spec) { s.Sandbox += "/absent" },
		"--no-remap":          func(s *Spec) { s.Source += "/absent" },
		"create it first":     func(s *Spec) { s.Confine = &Confinement{Writable: []string{w.root + "/absent"}} },
	} {
		spec := w.library("true")
		change(&spec)
		if _, err := Run(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
