//go:build linux

package review

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// play runs a script of testdata in a world, and returns what it printed.
func play(t *testing.T, w *clitest.World, script string) string {
	t.Helper()
	modules, err := filepath.Abs("../../.tools/lib/node_modules")
	disktest.Must(t, err)
	for _, name := range []string{"playwright-core", "axe-core"} {
		_, err := os.Stat(filepath.Join(modules, name))
		testenv.Need(t, err == nil, `"make test" installs `+name)
	}
	script, err = filepath.Abs(filepath.Join("testdata", script))
	disktest.Must(t, err)
	// Reading the scripts and the page keeps go test from reusing a result after they changed.
	for _, pattern := range []string{"testdata/*", "../../internal/review/web/*"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			_, _ = os.Stat(file)
		}
	}
	args := []string{"--test-reporter=spec", script}
	if only := os.Getenv("SNAPFS_TEST_ONLY"); only != "" {
		args = append([]string{"--test-name-pattern=" + only}, args...)
	}
	return w.With("NODE_PATH="+modules, "CHROMIUM="+testenv.Program(t, "chromium", "chromium")).Run(testenv.Program(t, "node", "nodejs"), args...)
}

func TestInABrowser(t *testing.T) {
	for _, job := range []string{"reading", "deciding", "landing", "live", "steady", "text", "access"} {
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			if out := play(t, clitest.New(t), job+".test.js"); strings.Contains(out, "pass 0") {
				t.Errorf("no test ran:\n%s", out)
			}
		})
	}
}

func TestContainerFilesInABrowser(t *testing.T) {
	t.Parallel()
	engine := &dockertest.Engine{}
	t.Cleanup(engine.Stop)
	play(t, clitest.New(t).With("DOCKER_HOST="+engine.Use(t).Host, "IMAGE="+dockertest.Busybox), "container.test.js")
}

// TestScreenshots is "make screenshots".
func TestScreenshots(t *testing.T) {
	dir := os.Getenv("SNAPFS_TEST_SCREENSHOTS")
	if dir == "" {
		t.Skip(`"make screenshots" runs this`)
	}
	play(t, clitest.New(t).With("OUT="+dir), "screenshots.js")
	if shots, _ := filepath.Glob(dir + "/*.png"); len(shots) == 0 {
		t.Error("there are no screenshots")
	}
}

// TestBesideDifit is "make bench-review". It prints figures, and asserts no speed.
func TestBesideDifit(t *testing.T) {
	if os.Getenv("SNAPFS_TEST_BENCH") == "" {
		t.Skip(`"make bench-review" runs this`)
	}
	testenv.Program(t, "difit", "difit, from npm")
	w := clitest.New(t)
	fmt.Println(play(t, w.With("GOROOT="+w.Run("go", "env", "GOROOT")), "bench.js"))
}
