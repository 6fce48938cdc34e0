package compat

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// release is the commit that today's code must stay compatible with.
const release = "6e1c7ff"

func TestMain(m *testing.M) { clitest.Main(m) }

// todaySource returns the top of this checkout.
func todaySource(t *testing.T) string {
	t.Helper()
	return absolute(t, "../..")
}

// releaseSource returns a directory that holds the release's source. The
// directory is kept between runs, because Go's build cache goes by path.
func releaseSource(t *testing.T) string {
	t.Helper()
	testenv.Program(t, "git", "git")
	root := todaySource(t)
	err := runIn(root, "git", "cat-file", "-e", release+"^{commit}")
	testenv.Need(t, err == nil, fmt.Sprintf(`test in a git clone that has the commit %s; in a shallow one, run "git fetch --unshallow" (%v)`, release, err))

	dir := filepath.Join(root, ".tools", "release-"+release)
	preparing.Lock()
	defer preparing.Unlock()
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	// The directory gets its name last, so that an interrupted run leaves no half of it.
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	staging, err := os.MkdirTemp(filepath.Dir(dir), "unpacking-")
	must(t, err)
	archive := filepath.Join(t.TempDir(), "release.tar")
	must(t, runIn(root, "git", "archive", "-o", archive, release))
	must(t, runIn(staging, "tar", "-xf", archive))
	must(t, os.Rename(staging, dir))
	return dir
}

var (
	// preparing lets one test at a time unpack or build the release. It guards built.
	preparing sync.Mutex
	built     bool
)

// releasePrograms returns a directory that holds the released snapfs and snapfsd.
func releasePrograms(t *testing.T) string {
	t.Helper()
	source := releaseSource(t)
	preparing.Lock()
	defer preparing.Unlock()
	if !built {
		must(t, runIn(source, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "bin/", "./cmd/snapfs", "./cmd/snapfsd"))
		built = true
	}
	return filepath.Join(source, "bin")
}

// worlds returns two views of one new world: the shell scripts of the first run
// the released programs, and those of the second run today's. Only Sh and other
// uses of PATH tell them apart; the method Snapfs always runs today's program.
func worlds(t *testing.T) (released, today *clitest.World) {
	t.Helper()
	// Building comes first, since a world has a time limit.
	bin := releasePrograms(t)
	today = clitest.New(t)
	return today.With("PATH=" + bin + ":" + os.Getenv("PATH")), today
}

// features is a set of things that a program can rely on, each as a line of text.
type features map[string]bool

// allKept fails the test for each of the release's features that today lacks.
func allKept(t *testing.T, released, today features) {
	t.Helper()
	if len(released) == 0 {
		t.Fatal("nothing was found in the release, so this test checks nothing")
	}
	for _, feature := range slices.Sorted(maps.Keys(released)) {
		if !today[feature] {
			t.Errorf("release %s has this, and today's code does not: %s", release, feature)
		}
	}
	t.Logf("compared %d features", len(released))
}

// allKeptIn lists features once with the released programs and once with
// today's, each in a new world, and compares them.
func allKeptIn(t *testing.T, list func(*clitest.World) features) {
	t.Helper()
	released, _ := worlds(t)
	_, today := worlds(t)
	before := list(released)
	released.Sh("snapfs daemon stop")
	allKept(t, before, list(today))
}

// mustHave fails the test if a well-known feature was not found in the release,
// which means that the test has stopped seeing what it should.
func (f features) mustHave(t *testing.T, samples ...string) {
	t.Helper()
	for _, sample := range samples {
		if !f[sample] {
			t.Errorf("did not find %q", sample)
		}
	}
}

// testdata returns the absolute path of a file that another program will read.
func testdata(t *testing.T, name string) string {
	t.Helper()
	path := absolute(t, filepath.Join("testdata", name))
	dependOn(t, path)
	return path
}

// dependOn keeps go test from reusing a result after these files have changed.
// It knows only of the files that the test process itself looks at.
func dependOn(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		_, err := os.Stat(path)
		must(t, err)
	}
}

func runIn(dir, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", name, args[0], err, out)
	}
	return nil
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
