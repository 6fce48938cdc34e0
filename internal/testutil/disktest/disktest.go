// Package disktest builds and describes real directories for tests. It uses
// nothing of the product, so that it can judge it.
package disktest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Nobody is the user and group that [AsUser] becomes.
const Nobody = 65534

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// AsUser makes the whole process an ordinary user until the test ends, unless
// it is one. The test cannot be parallel, and makes its directories afterwards.
func AsUser(tb testing.TB) {
	tb.Helper()
	if os.Geteuid() != 0 {
		return
	}
	tb.Setenv("USER", "nobody") // also makes the testing package refuse Parallel
	gid := os.Getegid()
	Must(tb, syscall.Setegid(Nobody))
	Must(tb, syscall.Seteuid(Nobody))
	tb.Cleanup(func() {
		Must(tb, syscall.Seteuid(0))
		Must(tb, syscall.Setegid(gid))
	})
}

// EachUser runs fn as an ordinary user, and also as root if the tests are.
func EachUser(t *testing.T, fn func(t *testing.T)) {
	if os.Geteuid() == 0 {
		t.Run("root", fn)
	}
	t.Run("user", func(t *testing.T) {
		AsUser(t)
		fn(t)
	})
}

// TempDir is tb.TempDir for trees that hold read-only directories.
func TempDir(tb testing.TB) string {
	dir := tb.TempDir()
	tb.Cleanup(func() { OpenUp(dir) })
	return dir
}

// OpenUp lets the owner empty every directory in dir. The removal that follows
// reports what matters.
func OpenUp(dir string) {
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}

// Write makes things under dir, with their parents. Each is one of
//
//	path=text   a file
//	path/       a directory
//	path->to    a symlink
//	path<-from  another name for the file at from
//	path|       a FIFO
//	path:755    a change of mode
//	path@k:v    the extended attribute user.k
func Write(tb testing.TB, dir string, things ...string) {
	tb.Helper()
	for _, thing := range things {
		at := func(name string) string {
			path := filepath.Join(dir, name)
			Must(tb, os.MkdirAll(filepath.Dir(path), 0o755))
			return path
		}
		if name, text, ok := strings.Cut(thing, "="); ok {
			Must(tb, os.WriteFile(at(name), []byte(text), 0o644))
		} else if name, target, ok := strings.Cut(thing, "->"); ok {
			Must(tb, os.Symlink(target, at(name)))
		} else if name, from, ok := strings.Cut(thing, "<-"); ok {
			Must(tb, os.Link(at(from), at(name)))
		} else if name, pair, ok := strings.Cut(thing, "@"); ok {
			key, value, _ := strings.Cut(pair, ":")
			Must(tb, unix.Setxattr(at(name), "user."+key, []byte(value), 0))
		} else if name, octal, ok := strings.Cut(thing, ":"); ok {
			var mode uint32
			_, err := fmt.Sscanf(octal, "%o", &mode)
			Must(tb, err)
			Must(tb, unix.Chmod(at(name), mode))
		} else if name, ok := strings.CutSuffix(thing, "|"); ok {
			Must(tb, unix.Mkfifo(at(name), 0o644))
		} else {
			Must(tb, os.MkdirAll(at(thing), 0o755))
		}
	}
}

// OddNames are names that tools of this kind have tripped over.
func OddNames() []string {
	return []string{"日本.txt", "new\nline", "\xff", "-n", ".wh.x", strings.Repeat("n", 255), "\x1b[31m", " ", `back\slash`}
}
