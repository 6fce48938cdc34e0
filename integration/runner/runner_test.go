package runner

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// world is a user's machine, on which each "runner" is a new process of the stand-in.
type world struct {
	*clitest.World
	t *testing.T
}

func newWorld(t *testing.T, variables ...string) world {
	testenv.Program(t, "python3", "python3")
	here, err := filepath.Abs(".")
	disktest.Must(t, err)
	w := clitest.New(t)
	disktest.Write(t, w.Source, "a=one\n", "b=two\n")
	w = w.With("TESTDATA="+here+"/testdata", "PYTHONPATH="+here+"/../../python", "PYTHONDONTWRITEBYTECODE=1",
		"STRATEGY=snapfs.runner:SnapshotStrategy", "STATE="+w.Root+"/state", "TOOL_SHELL=snapfs run -s {} -- sh -ec")
	return world{w.With(variables...).In(w.Root), t}
}

// prints runs a script, and checks its output.
func (w world) prints(script string, lines ...string) {
	w.t.Helper()
	got := w.Sh(`runner() { python3 "$TESTDATA/standin.py" "$@"; }; ` + script)
	if want := strings.Join(lines, "\n"); got != want {
		w.t.Fatalf("%s gave\n%s\nwant\n%s", script, got, want)
	}
}

// workOnADirectory checkpoints two tools, goes back to the first, and commits it.
func (w world) workOnADirectory(resource string) {
	w.t.Helper()
	w.prints("runner create '" + resource + "'")
	w.prints(`runner tool base 'echo first >a; rm b'; runner tool 'step #2' 'echo second >a; touch c'`)
	w.prints("snapfs daemon stop >/dev/null; runner restore_checkpoint base; runner diff",
		`modified a b'one\n' b'first\n'`, `deleted b b'two\n' None`)
	w.prints("cat $P/*; runner commit; cat $P/*; runner diff", "one", "two", "first")
}

func TestStandInOnTheHost(t *testing.T) {
	t.Parallel()
	testenv.FUSE(t)
	w := newWorld(t)
	w.workOnADirectory(fmt.Sprintf(`{"resource_id": "res-1", "original_path": %q}`, w.Source))
	w.prints("runner cleanup; runner cleanup; snapfs ls --json", "[]")
}

func TestStandInWithContainers(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "docker", "docker.io")
	engine := &dockertest.Engine{}
	t.Cleanup(engine.Stop)
	start := func(t *testing.T, name string, variables ...string) world {
		t.Parallel()
		w := newWorld(t, append(variables, "DOCKER_HOST="+engine.Use(t).Host)...)
		w.Sh("docker run -d --init --network none --name " + name + " " + dockertest.Busybox + " sleep 3600")
		return w
	}
	t.Run("a directory", func(t *testing.T) {
		w := start(t, "tools")
		w.workOnADirectory(fmt.Sprintf(`{"path": %q, "container": "tools"}`, w.Source))
		w.prints("runner tool 7 'echo first >/etc/motd'; runner tool 8 'rm /etc/motd'")
		w.prints("runner restore_checkpoint 7; runner diff", `modified /etc/motd b'welcome\n' b'first\n'`)
		// A commit lands only the directory, so the container's changes stay uncommitted.
		w.prints("runner commit; docker exec tools cat /etc/motd; runner rollback; docker exec tools cat /etc/motd", "first", "welcome")
	})
	t.Run("a container alone", func(t *testing.T) {
		w := start(t, "web", "TOOL_SHELL=docker exec web sh -ec")
		w.prints(`runner create '{"original_path": "container:web"}'; runner read /etc/motd`, "welcome")
		w.prints("runner tool 1 'echo first >/etc/motd'; runner tool 2 'rm /etc/motd; touch /later'")
		w.prints("snapfs daemon stop >/dev/null; runner restore_checkpoint 1; runner diff", `modified /etc/motd b'welcome\n' b'first\n'`)
		w.prints("runner commit; runner diff")
		w.prints("runner write new/file text; runner write /etc/motd more; runner read /new/file",
			"added /new/file None b'text'", `modified /etc/motd b'first\n' b'more'`, "text")
		w.prints("runner rollback; runner diff; runner cleanup; docker exec web sh -c 'cat /etc/motd; test ! -e /new'", "first")
	})
}

// usePlugin makes a class of copies.py the user's strategy for directories.
func usePlugin(t *testing.T, class string) world {
	w := newWorld(t)
	w.Sh(`mkdir -p ~/.config/snapfs; cat >~/.config/snapfs/config.toml <<END
[sandbox]
strategy = "copies"
[sandbox.custom_strategies.copies]
module = "$TESTDATA/copies.py:` + class + `"
END`)
	return w
}

func TestClassOfTheProtocolIsAPlugin(t *testing.T) {
	t.Parallel()
	for _, class := range []string{"Hidden", "Visible"} {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			w := usePlugin(t, class)
			w.prints(`snapfs mount $P --name box --json | grep -c '"strategy": *"copies"'`, "1")
			w.World = w.With("SNAPFS_SANDBOX=box")
			w.Sh("echo first | snapfs write a; snapfs checkpoint --tag first; echo new | snapfs write c")
			w.prints("snapfs diff --name-status; snapfs cat c", "M\ta", "A\tc", "new")
			// The next daemon starts the class anew, and hands it the stored ref.
			w.Sh("snapfs daemon stop; snapfs mount -s box; snapfs restore first")
			w.prints(`cat $P/a; snapfs commit --json | grep -c '"path": *"a"'; cat $P/*`, "one", "1", "first", "two")
			if class == "Visible" {
				w.prints("snapfs run -- rm b; snapfs diff --name-status", "D\tb")
			}
			w.Sh("echo new | snapfs write c; snapfs rollback")
			w.prints("snapfs diff --name-status; snapfs rm; find $TMPDIR -name work")
		})
	}
}

func TestPullFollowsTheStrategyForDirectories(t *testing.T) {
	t.Parallel()
	w := usePlugin(t, "Hidden")
	w.Sh("snapfs mount $P --name box --strategy filesystem_copy; snapfs push -s box $T/remote; snapfs rm box")
	w.prints("! snapfs pull $T/remote box --source $P 2>error; grep -c -e --strategy error", "1")
	w.Sh("sed -i '2s/copies/filesystem_copy/' ~/.config/snapfs/config.toml")
	w.prints(`snapfs pull $T/remote box --source $P --json | grep -c '"strategy": *"filesystem_copy"'`, "1")
}

func TestRefThatCannotBeKeptIsRefused(t *testing.T) {
	t.Parallel()
	w := usePlugin(t, "Unsavable")
	w.prints("! snapfs mount $P 2>error; grep -c 'cannot be pickled' error; find $TMPDIR -name work", "1")
}
