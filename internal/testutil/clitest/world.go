package clitest

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// World is one user's machine, for one test. Commands see its places in the
// variables named beside them.
type World struct {
	Root    string // $WORK, which holds all the others and is where commands start
	Source  string // $P, an empty project
	Outside string // $T, an empty directory outside the project
	Mount   string // $M, a place for a sandbox, which does not exist yet
	Store   string // $SNAPFS_STORE

	tb     testing.TB
	dir    string
	env    []string
	stores *[]string
}

// New makes a world that is checked and removed when the test ends.
func New(tb testing.TB) *World {
	tb.Helper()
	return newWorld(tb, tempDir(tb))
}

func newWorld(tb testing.TB, root string) *World {
	tb.Helper()
	testenv.FUSE(tb)
	testenv.Program(tb, "git", "git")
	bin := os.Getenv(binVar)
	if bin == "" {
		tb.Fatal("call clitest.Main from TestMain")
	}
	dependOnSources()

	w := &World{
		Root: root, Source: root + "/p", Outside: root + "/t", Mount: root + "/m", Store: root + "/store",
		tb: tb, dir: root, stores: &[]string{root + "/store"},
	}
	disktest.Write(tb, root, "p/", "t/", "tmp/", "home/.config/go/telemetry/mode=off", "home/.gitconfig="+gitConfig)
	w.env = []string{
		"WORK=" + root, "P=" + w.Source, "T=" + w.Outside, "M=" + w.Mount, "SNAPFS_STORE=" + w.Store,
		"PATH=" + bin + ":" + os.Getenv("PATH"),
		"HOME=" + root + "/home",
		"TMPDIR=" + root + "/tmp",
		"XDG_CONFIG_HOME=" + root + "/home/.config",
		"XDG_DATA_HOME=" + root + "/home/.local/share",
		"XDG_CACHE_HOME=" + root + "/home/.cache",
		"SHELL=/bin/sh", "TERM=xterm", "PAGER=cat", "LC_ALL=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1",
		"GOCACHE=" + os.Getenv("GOCACHE"), "GOCOVERDIR=" + os.Getenv(coverVar), "CGO_ENABLED=0",
		// No tool may reach the network.
		"GOPROXY=off", "GOTOOLCHAIN=local", "PIP_NO_INDEX=1", "PIP_DISABLE_PIP_VERSION_CHECK=1",
		"npm_config_offline=true", "npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false",
	}
	w.supervise()
	return w
}

const gitConfig = `[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
[gc]
auto = 0
[maintenance]
auto = false
`

// In returns the same world, with commands starting in dir.
func (w *World) In(dir string) *World {
	c := *w
	c.dir = dir
	return &c
}

// With returns the same world, with more variables, each NAME=VALUE.
func (w *World) With(vars ...string) *World {
	c := *w
	c.env = slices.Concat(w.env, vars)
	return &c
}

// WithStore returns the same world with another store, also checked at the end.
func (w *World) WithStore(dir string) *World {
	*w.stores = append(*w.stores, dir)
	c := w.With("SNAPFS_STORE=" + dir)
	c.Store = dir
	return c
}

// Command prepares a program to run in the world.
func (w *World) Command(name string, args ...string) *exec.Cmd {
	if name == "snapfs" || name == "snapfsd" {
		name = filepath.Join(os.Getenv(binVar), name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir = w.dir
	cmd.Env = slices.Concat(w.env, []string{"PWD=" + w.dir})
	return cmd
}

// Result is how a program ended. Code is -1 if it did not exit by itself.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Try runs a program to its end, whatever that is. Any goroutine may call it.
func (w *World) Try(name string, args ...string) Result {
	var stdout, stderr strings.Builder
	cmd := w.Command(name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return Result{Stderr: err.Error(), Code: -1}
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs a program that must succeed, and returns its output without the
// final newline.
func (w *World) Run(name string, args ...string) string {
	w.tb.Helper()
	r := w.Try(name, args...)
	if r.Code != 0 {
		w.tb.Fatalf("%s %q in %s: exit status %d\n%s%s", name, args, w.dir, r.Code, r.Stdout, r.Stderr)
	}
	return strings.TrimSuffix(r.Stdout, "\n")
}

// Snapfs is Run for snapfs.
func (w *World) Snapfs(args ...string) string {
	w.tb.Helper()
	return w.Run("snapfs", args...)
}

// Sh is Run for a bash script, which stops at its first failing command.
func (w *World) Sh(script string) string {
	w.tb.Helper()
	return w.Run("bash", shellArgs(script)...)
}

func shellArgs(script string) []string {
	return []string{"--norc", "-eu", "-o", "pipefail", "-c", script}
}

// JSON runs a snapfs command with --json, and decodes what it prints.
func JSON[T any](w *World, command ...string) T {
	w.tb.Helper()
	var v T
	out := w.Snapfs(slices.Concat(command, []string{"--json"})...)
	if err := json.Unmarshal([]byte(out), &v); err != nil {
		w.tb.Fatalf("snapfs %q: %v in\n%s", command, err, out)
	}
	return v
}

// InitRepo makes dir a git repository with all that it holds in one commit.
func (w *World) InitRepo(dir string) {
	w.tb.Helper()
	w.In(dir).Sh("git init -q; git add .; git commit -q --allow-empty -m start")
}
