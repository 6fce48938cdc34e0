package linking

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

func TestExampleRunnerOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	modules, err := exec.Command("go", "env", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	w := clitest.New(t).With("GOMODCACHE=" + strings.TrimSpace(string(modules)))
	w.Sh("echo one >$P/a")
	w.Run("cp", "-r", checkout(t, "examples/runner"), "runner")
	w = w.In(w.Root + "/runner")
	w.Run("go", "mod", "edit", "-replace", "github.com/snapfs-go/snapfs="+checkout(t, "."))

	got := w.Run("go", "run", ".", w.Source)
	want := "step 2 ended with status 0 and changed:\n  added        \"notes/hello.txt\"\nrolled back to checkpoint 1: 0 changes are left"
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if left := w.Sh("ls -A $P; ls -A $TMPDIR"); left != "a" {
		t.Errorf("left behind: %s", left)
	}
}

func TestCommandLineAndCurlAgainstARunnersStore(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	w.Sh("echo one >$P/a")
	store, err := snapfs.Open(w.Store, snapfs.Options{Config: os.DevNull})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	box, err := store.CreateSandbox(t.Context(), "shop", w.Source, "", snapfs.CreateOptions{Name: "box"})
	if err != nil {
		t.Fatal(err)
	}
	w.Snapfs("run", "-s", "box", "--", "sh", "-c", "echo two >>a")
	if content, err := box.Read(t.Context(), "a"); err != nil || string(content) != "one\ntwo\n" {
		t.Errorf("the runner reads %q, %v", content, err)
	}
	got := w.Sh(`curl -sS --fail-with-body --unix-socket $SNAPFS_STORE/daemon.sock -d '{"sandbox":"box","path":"a","rev":"0"}' http://snapfs/v1/read`)
	if got != "one" {
		t.Errorf("curl reads %q", got)
	}
	if pid := clitest.JSON[struct{ PID int }](w, "daemon", "status").PID; pid != os.Getpid() {
		t.Errorf("the owner is process %d", pid)
	}
	if r := w.Try("snapfs", "daemon", "stop"); r.Code != 1 {
		t.Errorf("stopping a runner gave %+v", r)
	}
}

// runnerVar turns the test program into busyRunner, of the store that it names.
const runnerVar = "SNAPFS_TEST_RUNNER"

// busyRunner works on its own mount, and prints each checkpoint that it was
// promised with the content that it holds, until it is killed.
func busyRunner(dir, source string) {
	ctx := context.Background()
	store, err := snapfs.Open(dir, snapfs.Options{})
	must(err)
	box, err := store.Sandbox(ctx, "box")
	if err != nil {
		box, err = store.CreateSandbox(ctx, "shop", source, "", snapfs.CreateOptions{Name: "box"})
	}
	must(err)
	must(box.Mount(ctx))
	for i := range 3 {
		go func() {
			for {
				must(os.WriteFile(filepath.Join(box.Path(), "noise"+strconv.Itoa(i)), make([]byte, 100_000), 0o644))
			}
		}()
	}
	go func() {
		for {
			_, err := box.Run(ctx, []string{"sh", "-c", "date >date"}, snapfs.RunOptions{})
			must(err)
		}
	}()
	for {
		content := strconv.FormatUint(rand.Uint64(), 10)
		must(os.WriteFile(filepath.Join(box.Path(), "n"), []byte(content), 0o644))
		c, err := box.Checkpoint(ctx, snapfs.CheckpointOptions{})
		must(err)
		fmt.Println(c.Number, content)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func TestKilledRunnerHangsNothingAndLosesNoCheckpoint(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := clitest.New(t)
		self, err := os.Executable()
		must(err)
		promised := map[string]string{}
		random := rand.New(rand.NewPCG(1, 2))
		for range 6 {
			var complaint strings.Builder
			runner := w.With(runnerVar + "=" + w.Store).Command(self)
			runner.Stderr = &complaint
			out, err := runner.StdoutPipe()
			must(err)
			must(runner.Start())
			var rev, content string
			left := 1 + random.IntN(30)
			for lines := bufio.NewScanner(out); lines.Scan(); {
				rev, content, _ = strings.Cut(lines.Text(), " ")
				if left--; left == 0 {
					must(runner.Process.Kill())
				}
			}
			// A runner that is stuck in its own mount would never be reaped.
			if err := runner.Wait(); left > 0 {
				t.Fatalf("the runner ended by itself: %v\n%s", err, &complaint)
			}
			promised[rev] = content
		}
		for rev, content := range promised {
			if got := w.Snapfs("cat", "-s", "box", rev+":n"); got != content {
				t.Errorf("checkpoint %s holds %q, want %q", rev, got, content)
			}
		}
		w.Snapfs("run", "-s", "box", "--", "test", "-f", "n")
	})
}
