package clitest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// script is the state of one running script. [Scripts] describes its commands.
type script struct {
	world    *World
	recorded map[string]disktest.Listing
}

type command = func(ts *testscript.TestScript, neg bool, args []string)

func (s *script) commands() map[string]command {
	s.recorded = map[string]disktest.Listing{}
	return map[string]command{
		"snapfs":     runSnapfs,
		"sh":         runShell,
		"tty":        runOnTerminal,
		"exits":      plain(2, exits),
		"prints":     plain(0, func(ts *testscript.TestScript, args []string) { holds(ts, append([]string{"stdout"}, args...)) }),
		"holds":      plain(1, holds),
		"json":       plain(1, checkJSON),
		"capture":    plain(1, capture),
		"same":       plain(2, s.same),
		"record":     plain(2, func(ts *testscript.TestScript, args []string) { s.recorded[args[0]] = s.exactly(ts, args[1]) }),
		"matches":    s.matches,
		"repo":       plain(1, func(ts *testscript.TestScript, args []string) { s.world.InitRepo(ts.MkAbs(args[0])) }),
		"store":      plain(1, s.store),
		"killdaemon": plain(1, s.killDaemon),
		"need":       plain(2, func(_ *testscript.TestScript, args []string) { testenv.Program(s.world.tb, args[0], args[1]) }),
	}
}

func condition(name string) (bool, error) {
	if name != "root" {
		return false, errors.New("unknown condition " + name)
	}
	return os.Geteuid() == 0, nil
}

// plain makes a command that cannot be negated, and needs some arguments.
func plain(least int, run func(ts *testscript.TestScript, args []string)) command {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if neg || len(args) < least {
			ts.Fatalf("this command takes no ! and at least %d arguments", least)
		}
		run(ts, args)
	}
}

func runSnapfs(ts *testscript.TestScript, neg bool, args []string) {
	want := "0"
	if neg {
		want = "1"
	}
	exits(ts, append([]string{want, "snapfs"}, args...))
}

func runShell(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) != 1 {
		ts.Fatalf("the script must be one argument")
	}
	if err := ts.Exec("bash", shellArgs(args[0])...); (err != nil) != neg {
		ts.Fatalf("unexpected outcome: %v", err)
	}
}

func runOnTerminal(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) != 1 {
		ts.Fatalf("the script must be one argument")
	}
	if err := ts.Exec("script", "-qec", "set -e; stty cols 200 rows 50; "+args[0], "/dev/null"); (err != nil) != neg {
		ts.Fatalf("unexpected outcome: %v", err)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}

func holds(ts *testscript.TestScript, args []string) {
	var want strings.Builder
	for _, line := range args[1:] {
		fmt.Fprintln(&want, strings.ReplaceAll(line, `\t`, "\t"))
	}
	if got := ts.ReadFile(args[0]); got != want.String() {
		ts.Fatalf("%s is %q, want %q", args[0], got, want.String())
	}
}

func (s *script) same(ts *testscript.TestScript, args []string) {
	tb := s.world.tb
	ts.Check(disktest.List(tb, ts.MkAbs(args[0]), 0).Check(disktest.List(tb, ts.MkAbs(args[1]), 0)))
}

func (s *script) exactly(ts *testscript.TestScript, dir string) disktest.Listing {
	return disktest.List(s.world.tb, ts.MkAbs(dir), disktest.Times|disktest.Links|disktest.Owners)
}

func (s *script) matches(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) != 2 || s.recorded[args[0]] == nil {
		ts.Fatalf("usage: matches NAME DIR, after record NAME DIR")
	}
	if diff := s.exactly(ts, args[1]).Diff(s.recorded[args[0]]); (diff != "") != neg {
		ts.Fatalf("unexpected outcome; the differences are:\n%s", diff)
	}
}

func (s *script) store(ts *testscript.TestScript, args []string) {
	s.world = s.world.WithStore(ts.MkAbs(args[0]))
	ts.Setenv("SNAPFS_STORE", s.world.Store)
}

func (s *script) killDaemon(ts *testscript.TestScript, args []string) {
	signal, ok := map[string]syscall.Signal{"KILL": syscall.SIGKILL, "TERM": syscall.SIGTERM}[args[0]]
	if !ok {
		ts.Fatalf("usage: killdaemon KILL|TERM")
	}
	s.world.Kill(s.world.DaemonPID(), signal)
}
