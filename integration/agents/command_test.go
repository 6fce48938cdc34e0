//go:build linux

package agents

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// withStandIn returns a project in which the only agent is a script with this name.
// It is for what does not depend on the agent.
func withStandIn(t *testing.T, name, script string) *clitest.World {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "sub/f=old\n")
	w.InitRepo(w.Source)
	// The shell writes it, since a file that this process had open might not run.
	w.With("SCRIPT=" + script).Sh(`mkdir bin; printf '#!/bin/sh\n%s\n' "$SCRIPT" >bin/` + name + `; chmod +x bin/*; ln -s "$(command -v git)" bin/`)
	for _, program := range []string{"sleep", "setsid", "fusermount3"} {
		w.Sh(`ln -s "$(command -v ` + program + `)" bin/`)
	}
	return w.In(w.Source + "/sub").With("PATH=" + w.Root + "/bin:" + filepath.Dir(w.Command("snapfs").Path))
}

func TestArgumentsAndStatusAreTheAgents(t *testing.T) {
	w := withStandIn(t, "claude", `shift; printf '[%s]' "$@" "$PWD"; echo new >f; exit 7`)
	before := disktest.List(t, w.Source, disktest.Times)
	r := w.Try("snapfs", "agent", "claude", "--json", "", "--fork", "-s", "--", "--bg")
	equal(t, "the status", r.Code, 7)
	equal(t, "the output", r.Stdout, "[--json][][--fork][-s][--][--bg]["+w.Source+"/sub]")
	for _, said := range []string{"made the sandbox p", "in no step", "sub/f", `"snapfs commit`} {
		contains(t, r.Stderr, said)
	}
	disktest.Must(t, disktest.List(t, w.Source, disktest.Times).Check(before))
	left, err := os.ReadDir(w.Root + "/tmp")
	disktest.Must(t, err)
	equal(t, "temporary files", len(left), 0)
}

func TestEachForkStartsFromTheProjectsSandbox(t *testing.T) {
	w := withStandIn(t, "claude", `echo "$2" >>f`)
	for _, name := range []string{"one", "two"} {
		r := w.Try("snapfs", "agent", "--fork", name, "claude", name)
		contains(t, r.Stderr, `"snapfs commit -s `+name)
		equal(t, "its file", w.Snapfs("cat", "-s", name, "f"), "old\n"+name)
	}
	equal(t, "the parent's file", w.Snapfs("cat", "-s", "p", "f"), "old")
	contains(t, w.Try("snapfs", "agent", "--fork", "one", "claude").Stderr, "exists")
}

func TestAgentRefuses(t *testing.T) {
	w := withStandIn(t, "claude", `echo started`)
	refuses := func(status int, reason string, args ...string) {
		t.Helper()
		r := w.Try("snapfs", args...)
		equal(t, "the status", r.Code, status)
		equal(t, "the output", r.Stdout, "")
		contains(t, r.Stderr, reason)
	}
	refuses(125, "missing", "agent")
	refuses(125, "claude", "agent", "clod")
	refuses(127, "install it", "agent", "codex")
	refuses(125, "empty", "agent", "--fork=", "claude")
	refuses(125, "cannot name", "agent", "--fork", "a/b", "claude")
	refuses(125, "server", "agent", "codex", "--remote=unix://")
	refuses(125, "server", "run", "--", "opencode", "attach")
	refuses(125, "server", "run", "--", "opencode", "run", "--attach", "somewhere")
	equal(t, "the sandboxes", w.Snapfs("ls"), "")

	w.Snapfs("mount", w.Source, "--strategy", "none")
	refuses(125, "no isolation", "agent", "claude")
	equal(t, "with a fork", w.Snapfs("agent", "--fork", "safe", "claude"), "started")
}

func TestNothingOutlivesAnAgent(t *testing.T) {
	w := withStandIn(t, "claude", `setsid sleep 600 >/dev/null 2>&1 &`)
	w.Snapfs("agent", "claude")
	w.Snapfs("run", "--", "claude")
	equal(t, "what is left running", len(w.Processes()), 1) // the daemon
}
