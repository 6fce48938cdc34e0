package trials

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// newProject returns a world in a repository whose test needs an ignored directory.
// The test passes while the file n holds less than its argument.
func newProject(t *testing.T, vars ...string) *clitest.World {
	testenv.FUSE(t)
	w := clitest.New(t).With(vars...)
	disktest.Write(t, w.Source, ".gitignore=node_modules/\n", "n=0\n", "node_modules/test.sh=echo ran in $PWD\ntest $(cat n) -lt $1\n")
	w.InitRepo(w.Source)
	return w.In(w.Source)
}

// addSteps records steps that each write their number to the file n of the sandbox at w.Mount.
func addSteps(t *testing.T, w *clitest.World, count int) {
	c := client.Client{Store: w.Store, NoStart: true}
	for n := 1; n <= count; n++ {
		step, err := client.Do(t.Context(), c, api.CallBeginStep, api.BeginStepRequest{Target: api.Target{Sandbox: "p"}, Tool: "edit"})
		disktest.Must(t, err)
		disktest.Must(t, os.WriteFile(filepath.Join(w.Mount, "n"), fmt.Appendln(nil, n), 0o644))
		_, err = client.Do(t.Context(), c, api.CallEndStep, api.EndStepRequest{ID: step.ID})
		disktest.Must(t, err)
	}
}

// forksIn lists the directories of throw-away forks.
func forksIn(t *testing.T, w *clitest.World) []string {
	dirs, err := filepath.Glob(filepath.Join(w.Store, "mnt", "trial-*"))
	disktest.Must(t, err)
	return dirs
}

func findsTheStep(t *testing.T, w *clitest.World, broken string, flags ...string) {
	t.Helper()
	r := w.Try("snapfs", slices.Concat([]string{"bisect"}, flags, []string{"--", "sh", "node_modules/test.sh", broken})...)
	runs := strings.Count(r.Stderr, "ran in "+w.Source+"\n")
	if r.Code != 0 || r.Stdout != broken+"\n" || runs < 10 || runs > 12 {
		t.Errorf("broken from %s: %d runs gave %+v", broken, runs, r)
	}
	expect(t, "forks", len(forksIn(t, w)), 0)
}

// startStuck starts a bisection, and returns once its first run has begun. That run never ends.
func startStuck(t *testing.T, w *clitest.World, flags ...string) *exec.Cmd {
	cmd := w.Command("snapfs", slices.Concat([]string{"bisect"}, flags, []string{"--", "sh", "-c", "trap 'exit 1' INT TERM; echo junk >junk; echo running; sleep 1000 & wait"})...)
	output, err := cmd.StderrPipe()
	disktest.Must(t, err)
	disktest.Must(t, cmd.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() == "running" {
			break
		}
	}
	expect(t, "forks while it runs", len(forksIn(t, w)), 1)
	return cmd
}

// killings are the ways in which a bisection can be cut off.
var killings = map[string]func(*testing.T, *clitest.World, *exec.Cmd){
	"interrupted": func(t *testing.T, w *clitest.World, cmd *exec.Cmd) {
		disktest.Must(t, cmd.Process.Signal(os.Interrupt))
		expect(t, "its end", fmt.Sprint(cmd.Wait()), "signal: interrupt")
	},
	"killed": func(t *testing.T, w *clitest.World, cmd *exec.Cmd) {
		disktest.Must(t, cmd.Process.Kill())
		_ = cmd.Wait()
		w.Eventually("the fork's removal", func() bool { return len(forksIn(t, w)) == 0 })
	},
	"daemon stopped": func(t *testing.T, w *clitest.World, cmd *exec.Cmd) {
		w.Snapfs("daemon", "stop")
		_ = cmd.Process.Kill() // In a container its command has ended, and it may have too.
		_ = cmd.Wait()
	},
	"daemon killed": func(t *testing.T, w *clitest.World, cmd *exec.Cmd) {
		w.Kill(w.DaemonPID(), syscall.SIGKILL)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		w.Snapfs("ls")
	},
}

func TestBisectAmongAThousandSteps(t *testing.T) {
	t.Parallel()
	testenv.HeedSignals()
	engine := &dockertest.Engine{}
	t.Cleanup(engine.Stop)
	testenv.Program(t, "docker", "docker.io")
	w := newProject(t, "DOCKER_HOST="+engine.Use(t).Host)
	w.Snapfs("mount", ".", w.Mount)
	addSteps(t, w, 1000)
	inContainer := []string{"--in", "image:" + dockertest.Busybox, "--network", "none"}
	noContainers := func() bool { return w.Sh("docker ps -aq") == "" }

	for _, broken := range []string{"1", "617", "1000"} {
		findsTheStep(t, w, broken)
	}
	findsTheStep(t, w, "617", inContainer...)
	expect(t, "no container is left", noContainers(), true)

	for name, kill := range killings {
		kill(t, w, startStuck(t, w, inContainer...))
		expect(t, "forks after it was "+name, len(forksIn(t, w)), 0)
		w.Eventually("the container's removal after it was "+name, noContainers)
	}
	expect(t, "the sandbox", w.Sh("snapfs cat n; snapfs diff --name-status 1000"), "1000")
	expect(t, "its head", clitest.JSON[api.Status](w, "status").Head, 1000)

	// A step may also break something in the container's own files.
	for _, script := range []string{"touch /opt/a", "rm /etc/motd", "touch /opt/b"} {
		w.Snapfs(slices.Concat([]string{"run"}, inContainer, []string{"--", "sh", "-c", script})...)
	}
	first := w.Snapfs(slices.Concat([]string{"bisect", "--good", "1000"}, inContainer, []string{"--", "cat", "/etc/motd"})...)
	expect(t, "the step that broke the container", first, "1002")
	w.Snapfs(slices.Concat([]string{"commit", "--check", "test -e /opt/b && sh node_modules/test.sh 1001 && rm n"}, inContainer)...)
	expect(t, "the source", w.Sh("cat n"), "1000")
}

func TestACutOffBisectionLeavesNoFork(t *testing.T) {
	t.Parallel()
	testenv.HeedSignals()
	for name, kill := range killings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newProject(t)
			w.Snapfs("mount", ".", w.Mount)
			addSteps(t, w, 3)
			kill(t, w, startStuck(t, w))
			expect(t, "forks", len(forksIn(t, w)), 0)
			expect(t, "mounts of forks", strings.Contains(fmt.Sprint(w.Mounts()), "trial-"), false)
			expect(t, "the sandbox", w.Sh("snapfs diff --name-status"), "M\tn")
		})
	}
}

func TestBisectUnderEachStrategy(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"filesystem_copy", "git_worktree", "none"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			w := newProject(t)
			w.Snapfs("mount", ".", "--strategy", strategy)
			w.Sh(`for n in 1 2 3; do snapfs run -- sh -c "echo $n >n"; done`)
			before := w.Sh("cat n; git status --short; git branch; git worktree list")
			expect(t, "the first failure", w.Snapfs("bisect", "--", "sh", "-c", "n=$(cat n); echo junk >n; test $n -lt 2"), "2")
			expect(t, "the source", w.Sh("cat n; git status --short; git branch; git worktree list"), before)
		})
	}
}

// An agent's hooks record no ignored directory, and yet its tests must find them.
func TestAnAgentBlamesAndBisectsInTheRealFiles(t *testing.T) {
	t.Parallel()
	w := newProject(t)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: w.Command("snapfs", "mcp")}, nil)
	disktest.Must(t, err)
	defer session.Close()
	call := func(tool string, args map[string]any, words ...string) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
		disktest.Must(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		for _, word := range words {
			if !strings.Contains(text, word) {
				t.Errorf("%s %v lacks %q:\n%s", tool, args, word, text)
			}
		}
	}
	call("list", nil)
	for n := 1; n <= 4; n++ {
		w.Sh(fmt.Sprintf("echo %d >n; echo line %[1]d >>notes", n))
		call("checkpoint", map[string]any{"message": fmt.Sprint("edit ", n)})
	}
	expect(t, "node_modules is recorded", w.Try("snapfs", "cat", "4:node_modules/test.sh").Code == 0, false)
	call("blame", map[string]any{"path": "notes", "from_line": 2, "to_line": 3}, "2  edit 2  2  line 2\n3  edit 3  3  line 3\n")
	call("bisect", map[string]any{"command": "echo junk >>notes; sh node_modules/test.sh 3"}, "checkpoint 3\n", "edit 3", "ran in "+w.Source)
	call("bisect", map[string]any{"command": "no-such-program"}, "fails in checkpoint 0 already", "not found")
	expect(t, "the real files", w.Sh("grep -c . notes"), "4")
}

// The products in an ignored directory are those of the present, and a build must not take them for an earlier state's.
func TestBisectInTheRealFilesBuildsAgain(t *testing.T) {
	t.Parallel()
	w := newProject(t)
	const build = "find n -newer node_modules/built -exec cp n node_modules/built ';'; test $(cat node_modules/built) -lt 2"
	w.Sh(`for n in 1 2 3; do
		hook() { echo '{"session_id":"s","cwd":"'$PWD'","hook_event_name":"'$1'","tool_name":"Bash","tool_use_id":"'$n'"}' | snapfs hook claude; }
		hook PreToolUse; echo $n >n; touch -d "1 minute ago" n; cp n node_modules/built; hook PostToolUse
	done`)
	expect(t, "the first failure", w.Snapfs("bisect", "--", "sh", "-c", build), "2")
	expect(t, "from an ignored directory", w.In(w.Source+"/node_modules").Snapfs("bisect", "--", "grep", "[01]", "../n"), "2")
}
