package clitest

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// The values of childVar.
const (
	becomingUser = "becoming-user"
	ready        = "ready"
)

// AsUser runs test as an ordinary user. If this process is root's, the test
// program starts again for that test alone, so the call must be all that t does.
// Only the package's testdata directory goes along.
func AsUser(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	if os.Geteuid() != 0 {
		runHere(t, test)
		return
	}
	testenv.FUSE(t)
	testenv.Program(t, "fusermount3", "fuse3")
	rerun(t, becomingUser)
}

// EachUser runs test as root, with [Apart], and as an ordinary user, with [AsUser].
// Apart, its mounts are safe from other tests, whose new mount namespaces would
// hold copies of them and so keep an overlay busy.
func EachUser(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	t.Run("root", func(t *testing.T) {
		t.Parallel()
		Apart(t, test)
	})
	t.Run("user", func(t *testing.T) {
		t.Parallel()
		AsUser(t, test)
	})
}

// Apart runs test as root in a mount namespace of its own, where it may mount
// what it likes without the machine seeing it. It works as [AsUser] does.
func Apart(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	testenv.Root(t)
	if os.Getenv(childVar) == ready {
		runHere(t, test)
		return
	}
	rerun(t, ready)
}

// runHere runs test and, in a process that rerun started, says that it did:
// the exit status alone would not tell a pass from a skip, or from no test at all.
func runHere(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	if os.Getenv(childVar) == ready {
		t.Cleanup(func() { fmt.Println(ranLine(t, t.Skipped())) })
	}
	test(t)
}

func ranLine(t *testing.T, skipped bool) string {
	return fmt.Sprintf("ran %s (skipped: %v)", t.Name(), skipped)
}

// rerun runs the test t in a new process with a private mount namespace.
func rerun(t *testing.T, state string) {
	t.Helper()
	// Neither the test program nor the checkout need be open to other users.
	dir := tempDir(t)
	self, err := os.Executable()
	disktest.Must(t, err)
	copied := filepath.Join(dir, filepath.Base(self))
	// Were this process to write the copy, a child that another test starts
	// meanwhile could hold it open, and it would not run.
	disktest.Must(t, exec.Command("install", "-m", "755", self, copied).Run())
	if _, err := os.Stat("testdata"); err == nil {
		disktest.Must(t, os.CopyFS(dir+"/testdata", os.DirFS("testdata")))
	}

	cmd := exec.Command(copied, fmt.Sprint("-test.v=", testing.Verbose()), "-test.run="+onlyTest(t), "-test.timeout="+cmp.Or(os.Getenv(limitVar), (2*timeLimit).String()))
	if counts := os.Getenv(coverVar); counts != "" && testing.CoverMode() != "" {
		cmd.Args = append(cmd.Args, "-test.gocoverdir="+counts)
	}
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), childVar+"="+state, "GOCOVERDIR="+os.Getenv(coverVar))
	cmd.SysProcAttr = privateMounts()
	out, err := cmd.CombinedOutput()
	// The margin keeps go test from taking these lines for its own.
	report := "| " + strings.ReplaceAll(string(out), "\n", "\n| ")
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, report)
	case strings.Contains(report, ranLine(t, true)):
		t.Skip(report)
	case !strings.Contains(report, ranLine(t, false)):
		t.Fatalf("the test did not run\n%s", report)
	default:
		t.Log(report)
	}
}

// onlyTest is the pattern for t, and for those of its subtests that were asked for.
func onlyTest(t *testing.T) string {
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	if asked := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(asked) > len(levels) {
		levels = append(levels, asked[len(levels):]...)
	}
	return strings.Join(levels, "/")
}
