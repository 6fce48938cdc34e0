// Package testenv tells tests what to do about a part that the machine lacks:
// skip and say what to install, or, under CI, fail.
package testenv

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
)

// Need ends the test unless ok. The remedy says how to get the missing part.
func Need(tb testing.TB, ok bool, remedy string) {
	tb.Helper()
	if ok {
		return
	}
	if os.Getenv("CI") != "" {
		tb.Fatalf("a part is missing under CI: %s", remedy)
	}
	tb.Skip(remedy)
}

// Program returns the path of a program that the named package provides.
func Program(tb testing.TB, name, pkg string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	Need(tb, err == nil, "install "+pkg+" to get "+name)
	return path
}

// CurrentGit returns a directory whose "git" is a current release, which knows the
// reftable format. A test puts it first in PATH, in place of the system's git.
func CurrentGit(tb testing.TB) string {
	tb.Helper()
	link, err := exec.LookPath("current-git")
	Need(tb, err == nil, `run "scripts/dependencies.sh test" and add .tools/bin to PATH to get current-git`)
	program, err := filepath.EvalSymlinks(link)
	if err != nil {
		tb.Fatal(err)
	}
	// Its own directory also holds the programs that it was installed with.
	dir := tb.TempDir()
	if err := os.Symlink(program, filepath.Join(dir, "git")); err != nil {
		tb.Fatal(err)
	}
	return dir
}

// Root ends the test unless it runs as root.
func Root(tb testing.TB) {
	tb.Helper()
	Need(tb, os.Geteuid() == 0, "run the tests as root")
}

// FUSE ends the test unless this process can mount a FUSE filesystem.
func FUSE(tb testing.TB) {
	tb.Helper()
	dev, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	Need(tb, err == nil, "install fuse3 and allow access to /dev/fuse")
	_ = dev.Close()
	if os.Geteuid() != 0 {
		Program(tb, "fusermount3", "fuse3")
	}
}

// HeedSignals lets the programs that tests start be hung up on and interrupted.
// Under nohup, or in a script's background, they would inherit that these signals
// are ignored. One that is caught is not passed on so.
func HeedSignals() {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
