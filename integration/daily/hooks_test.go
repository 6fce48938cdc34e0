//go:build linux

package daily

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

type fields = map[string]any

// agent plays a coding agent in a project.
type agent struct {
	*clitest.World
	t                  *testing.T
	name, session, cwd string
	flags              []string
}

func newAgent(t *testing.T, name string) agent {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "a=1\n", "sub/b=1\n", ".gitignore=node_modules/\ndist/\n.env\n", ".env=1\n", "node_modules/x=1\n", "dist/kept=1\n")
	w.In(w.Source).Sh("git init -q; git add .; git add -f dist/kept; git commit -qm start")
	return agent{World: w.In(w.Source), t: t, name: name, session: "one", cwd: w.Source}
}

// feed runs the hook, which must exit 0 whatever it is given.
func (a agent) feed(in io.Reader) (stdout, stderr string) {
	a.t.Helper()
	var out, errs strings.Builder
	cmd := a.Command("snapfs", append([]string{"hook", a.name, "--deadline=1m"}, a.flags...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, &out, &errs
	if err := cmd.Run(); err != nil {
		a.t.Fatalf("%v\n%s", err, &errs)
	}
	return out.String(), errs.String()
}

func (a agent) payload(event string, more ...fields) io.Reader {
	all := fields{"hook_event_name": event, "session_id": a.session, "cwd": a.cwd}
	for _, m := range more {
		maps.Copy(all, m)
	}
	data, err := json.Marshal(all)
	disktest.Must(a.t, err)
	return strings.NewReader(string(data))
}

// send reports an event, to which the hook must have nothing to say.
func (a agent) send(event string, more ...fields) {
	a.t.Helper()
	stdout, stderr := a.feed(a.payload(event, more...))
	equal(a.t, stdout+stderr, map[string]string{"gemini": "{}\n"}[a.name])
}

func bash(id, command string) fields {
	return fields{"tool_name": "Bash", "tool_use_id": id, "tool_input": fields{"command": command}}
}

func (a agent) shell(id, command string) {
	a.t.Helper()
	a.send("PreToolUse", bash(id, command))
	a.Sh(command)
	a.send("PostToolUse", bash(id, command))
}

// history sums up each checkpoint after the first.
func (a agent) history(flags ...string) string {
	a.t.Helper()
	var lines []string
	for _, c := range clitest.JSON[[]api.Checkpoint](a.World, append([]string{"log"}, flags...)...)[1:] {
		line := c.Kind
		if step := c.StepDetails; step != nil {
			line = c.Message
			if step.Incomplete {
				line += " incomplete"
			}
			if step.ExitCode > 0 {
				line += fmt.Sprint(" exit=", step.ExitCode)
			}
			if step.Overlaps {
				line += " overlaps"
			}
		}
		var paths []string
		for _, change := range clitest.JSON[api.Shown](a.World, append([]string{"show", fmt.Sprint(c.Number)}, flags...)...).Changes {
			paths = append(paths, change.Path)
		}
		lines = append(lines, fmt.Sprint(line, " ", paths))
	}
	return strings.Join(lines, "\n")
}

func TestClaudeCallsBecomeSteps(t *testing.T) {
	a := newAgent(t, "claude")
	a.send("SessionStart")
	write := fields{"tool_name": "Write", "tool_use_id": "1", "tool_input": fields{"file_path": a.Source + "/new", "content": "a secret"}}
	a.send("PreToolUse", write)
	a.Sh("echo 1 >new")
	a.send("PostToolUse", write)

	a.Sh("echo mine >a")
	read := fields{"tool_name": "Read", "tool_use_id": "2", "tool_input": fields{"file_path": a.Source + "/a"}}
	a.send("PreToolUse", read)
	a.send("PostToolUse", read)

	a.send("PreToolUse", fields{"tool_name": "Agent", "tool_use_id": "3"})
	a.send("PreToolUse", bash("4", "make\nmore"))
	a.Sh("rm sub/b; for f in .env dist/kept node_modules/x; do echo 2 >$f; done; mkdir sub/node_modules; touch sub/node_modules/y")
	a.send("PostToolUseFailure", bash("4", "make\nmore"), fields{"error": "Exit code 2\nno rule"})
	equal(t, a.history(), "Write: new [new]", "Read: a []", "auto [a]", "Bash: make … exit=2 [.env dist/kept sub/b]")

	a.Snapfs("undo")
	equal(t, a.Sh("cat a sub/b .env dist/kept node_modules/x; ls sub/node_modules"), "mine", "1", "1", "1", "2", "y")
	a.Snapfs("restore", "0", "--force")
	equal(t, a.Sh("git status --porcelain; cat node_modules/x; ls sub/node_modules"), "2", "y")
}

func TestOverlappingDeniedAndUnfinishedCalls(t *testing.T) {
	a := newAgent(t, "claude")
	a.send("PreToolUse", bash("1", "slow"))
	a.shell("2", "touch x")
	a.Sh("touch y")
	a.send("PostToolUse", bash("1", "slow"))

	a.send("PreToolUse", bash("3", "denied"))
	a.send("PermissionDenied", bash("3", "denied"))
	a.shell("4", "touch z")

	a.send("PreToolUse", bash("5", "cut off"))
	a.Sh("touch half")
	other := a
	other.session = "two"
	other.send("Stop")
	a.send("PostToolBatch", fields{"agent_id": "a subagent"})
	if n := clitest.JSON[api.Status](a.World, "status").RunningSteps; n != 1 {
		t.Fatalf("%d steps run after others have stopped", n)
	}
	a.send("UserPromptSubmit")
	a.shell("6", "touch w")
	a.Sh("touch v")
	a.send("PostToolUse", bash("7", "no begin"))
	equal(t, a.history(), "Bash: touch x overlaps [x]", "Bash: slow overlaps [y]", "Bash: touch z [z]",
		"Bash: cut off incomplete [half]", "Bash: touch w [w]", "Bash: no begin incomplete [v]")
}

func TestADeadAgentsCallStandsInNobodysWay(t *testing.T) {
	a := newAgent(t, "claude")
	a.Snapfs("mount", a.Source, a.Mount)
	a.World, a.cwd = a.In(a.Root).With("SNAPFS_SANDBOX=p"), a.Mount
	a.flags = []string{"--expire=1ms"}
	a.send("PreToolUse", bash("1", "expires"))
	eventually(t, "the call to expire", func() bool { return clitest.JSON[api.Status](a.World, "status").RunningSteps == 0 })
	a.flags = nil
	a.send("PreToolUse", bash("2", "unmounted"))
	a.Sh("touch $M/x")
	a.Snapfs("unmount")
	equal(t, a.history(), "Bash: expires incomplete []", "Bash: unmounted incomplete [x]")
	a.Snapfs("mount", "-s", "p")
	a.send("PreToolUse", bash("3", "removed"))
	a.Snapfs("rm", "--force")
	a.send("SessionEnd")
}

func TestGeminiCallsHaveNoID(t *testing.T) {
	a := newAgent(t, "gemini")
	shell := func(command string) fields {
		return fields{"tool_name": "run_shell_command", "tool_input": fields{"command": command}}
	}
	a.send("BeforeTool", shell("one"))
	a.send("BeforeTool", shell("two"))
	a.Sh("touch x")
	a.send("AfterTool", shell("two"), fields{"tool_response": fields{"llmContent": "Output: no\nExit Code: 3"}})
	a.send("AfterTool", shell("one, as another hook rewrote it"), fields{"tool_response": fields{"llmContent": "", "error": fields{"message": "no"}}})
	a.send("BeforeTool", shell("refused at first"))
	a.send("BeforeTool", shell("refused at first"))
	a.send("AfterTool", shell("refused at first"))
	a.send("BeforeTool", shell("cancelled"))
	a.send("AfterAgent")
	equal(t, a.history(), "run_shell_command: two exit=3 overlaps [x]", "run_shell_command: one exit=1 overlaps []",
		"run_shell_command: refused at first []", "run_shell_command: cancelled incomplete []")
}

func TestCodexCallsBecomeSteps(t *testing.T) {
	a := newAgent(t, "codex")
	patch := fields{"tool_name": "apply_patch", "tool_use_id": "1", "tool_response": "Done",
		"tool_input": fields{"command": "*** Begin Patch\n*** Update File: a\n-1\n+2\n*** Add File: c\n+1\n*** End Patch"}}
	a.send("PreToolUse", patch)
	a.Sh("echo 2 >a; echo 1 >c")
	a.send("PostToolUse", patch)
	a.send("PreToolUse", bash("2", "one"))
	a.send("PreToolUse", bash("3", strings.Repeat("long ", 1e5)))
	a.send("Stop")
	equal(t, a.history(), "apply_patch: a, c [a c]", "Bash: one incomplete overlaps []",
		("Bash: " + strings.Repeat("long ", 20))[:99]+"… incomplete overlaps []")
}

func TestACodexSubagentsCallEndsWithIt(t *testing.T) {
	a := newAgent(t, "codex")
	a.send("PreToolUse", bash("1", "refused"), fields{"agent_id": "sub"})
	a.send("SubagentStop", fields{"agent_id": "sub"})
	a.Sh("touch mine")
	a.shell("2", "touch x")
	equal(t, a.history(), "Bash: refused incomplete []", "auto [mine]", "Bash: touch x [x]")
}

func TestAHookExitsZeroWhateverGoesWrong(t *testing.T) {
	a := newAgent(t, "claude")
	complains := func(a agent, in io.Reader, about string) {
		t.Helper()
		stdout, stderr := a.feed(in)
		equal(t, stdout, "")
		contains(t, stderr, about)
	}
	complains(a, strings.NewReader("before there is a store"), "cannot read")
	a.shell("1", "touch x")
	for _, input := range []string{"", "{", "[]", "null", "\x00\xff", `{"hook_event_name":7}`, strings.Repeat("[", 1e6)} {
		complains(a, strings.NewReader(input), "cannot read the agent's event")
	}
	complains(a, strings.NewReader(`{"name":"`+strings.Repeat("x", 65<<20)), "larger than")
	complains(a, a.payload("PreToolUse"), "no tool_name")
	a.send("SomethingNew")

	for about, flags := range map[string][]string{"unknown flag": {"--bad"}, "unexpected argument": {"more"},
		"no sandbox named": {"-s", "gone"}, "cannot reach": {"--store", a.Source + "/a"}} {
		bad := a
		bad.flags = flags
		complains(bad, a.payload("PreToolUse", bash("2", "x")), about)
	}
	bad := a
	bad.name = "nobody"
	complains(bad, nil, "no agent named")
	bad = a
	bad.World, bad.cwd = a.In(a.Root+"/home"), a.Root+"/home"
	complains(bad, bad.payload("PreToolUse", bash("2", "x")), "home directory")

	contains(t, a.Snapfs("status"), "Hooks:", "9 failures", "no tool_name")
	equal(t, a.history(), "Bash: touch x [x]")
}

func TestAHookKeepsItsDeadline(t *testing.T) {
	a := newAgent(t, "claude")
	hasty := a
	hasty.flags = []string{"--deadline=300ms"}
	never, open, err := os.Pipe()
	disktest.Must(t, err)
	defer never.Close()
	defer open.Close()
	_, stderr := hasty.feed(never)
	contains(t, stderr, "deadline")

	// A stopped daemon stands for a first import that takes its time.
	a.Snapfs("ls")
	pid := clitest.JSON[api.Owner](a.World, "daemon", "status").PID
	disktest.Must(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer syscall.Kill(pid, syscall.SIGCONT) //nolint:errcheck // Only for a test that fails early.
	_, stderr = hasty.feed(a.payload("PreToolUse", bash("1", "late")))
	disktest.Must(t, syscall.Kill(pid, syscall.SIGCONT))
	contains(t, stderr, "deadline")
	eventually(t, "the import", func() bool { return strings.Contains(a.Try("snapfs", "status").Stdout, "1 step running") })
	a.send("PostToolUse", bash("1", "late"))
	a.shell("2", "touch x")
	equal(t, a.history(), "Bash: late incomplete []", "Bash: touch x [x]")
	contains(t, a.Snapfs("status"), "deadline")
}

func TestAnAgentsSandboxTakesNobodysPlace(t *testing.T) {
	a := newAgent(t, "claude")
	a.shell("1", "touch x")
	a.Snapfs("run", "--", "sh", "-c", "test -e node_modules/x && touch isolated")
	a.World = a.With("SNAPFS_SANDBOX=p", "CLAUDE_PROJECT_DIR="+a.Source)
	a.cwd = a.Outside
	a.shell("2", "test ! -e isolated; touch y")
	equal(t, a.history(), " [isolated]")
	equal(t, a.history("-s", "p-agent"), "Bash: touch x [x]", "Bash: test ! -e isolated; touch y [y]")
	contains(t, a.Sh("env -u SNAPFS_SANDBOX snapfs status 2>&1"), "isolated", "-s p-agent")
	equal(t, a.Sh("snapfs ls | wc -l"), "3")

	a.Snapfs("fork", "-s", "p-agent", "try", a.Mount)
	a.Sh("touch $M/z; snapfs commit -s try; test -e z; test -e node_modules/x")
}

func TestAnAgentInsideRun(t *testing.T) {
	a := newAgent(t, "claude")
	const call = `event() { printf '{"hook_event_name":"%s","cwd":"%s","tool_name":"Bash","tool_use_id":"1"}' $1 "$PWD" | snapfs hook claude --deadline 1m; }
		event PreToolUse && touch $0 && event PostToolUse`
	a.Snapfs("run", "--no-step", "--", "sh", "-c", call, "x")
	equal(t, a.history(), "Bash [x]")
	equal(t, a.Sh("git status --porcelain; snapfs ls | wc -l"), "2")

	confined := a.Try("snapfs", "run", "--no-step", "--confine", "--", "sh", "-c", call, "y")
	equal(t, fmt.Sprint(confined.Code, confined.Stdout), "0")
	contains(t, confined.Stderr, "out of reach")
}

func TestWorktreesAreSandboxes(t *testing.T) {
	a := newAgent(t, "claude")
	create := func(name string) string {
		stdout, stderr := a.feed(a.payload("WorktreeCreate", fields{"name": name}))
		equal(t, stderr, "")
		return strings.TrimSuffix(stdout, "\n")
	}
	dir, clean := create("fix/login"), create("idle")
	in := a
	in.World, in.cwd = a.In(dir).With("CLAUDE_PROJECT_DIR="+a.Source), dir
	equal(t, in.Sh("cat .env node_modules/x"), "1", "1")
	in.shell("1", "touch x")
	equal(t, in.history(), "Bash: touch x [x]")
	in.Sh("git add x; git commit -qm work")

	a.send("WorktreeRemove", fields{"worktree_path": clean})
	a.send("WorktreeRemove", fields{"worktree_path": dir})
	_, stderr := a.feed(a.payload("WorktreeRemove", fields{"worktree_path": a.Source}))
	contains(t, stderr, "stays")
	equal(t, a.Sh("snapfs ls | wc -l; git status --porcelain"), "2")
	equal(t, create("fix/login"), dir)
	in.Sh("test -e x")
}

func TestNoTwoWorktreesShareASandbox(t *testing.T) {
	a := newAgent(t, "claude")
	long := strings.Repeat("x", 120)
	seen := map[string]bool{}
	for _, project := range []string{"one/app", "two/app", long} {
		a.Sh("mkdir -p $T/" + project)
		in := a
		in.World = a.In(a.Outside + "/" + project)
		for _, name := range []string{"a-b", "a/b", long + "1", long + "2"} {
			dir, stderr := in.feed(in.payload("WorktreeCreate", fields{"name": name}))
			equal(t, stderr, "")
			if again, _ := in.feed(in.payload("WorktreeCreate", fields{"name": name})); seen[dir] || again != dir {
				t.Fatalf("%s of %s is %s, and then %s", name, project, dir, again)
			}
			seen[dir] = true
		}
	}
	for dir := range seen {
		a.send("WorktreeRemove", fields{"worktree_path": strings.TrimSpace(dir)})
	}
}

func TestAnAgentInAGitWorktree(t *testing.T) {
	a := newAgent(t, "codex")
	a.Sh("git worktree add -q $T/tree")
	a.World, a.cwd = a.In(a.Outside+"/tree"), a.Outside+"/tree"
	a.shell("1", "echo 2 >dist/kept; mkdir node_modules; touch node_modules/y")
	contains(t, a.history(), "[dist/kept]")
}

func TestCheckpointDuringACall(t *testing.T) {
	a := newAgent(t, "claude")
	a.shell("1", ": >x; snapfs checkpoint; : >y")
	equal(t, a.history(), "manual [x]", "Bash: : >x; snapfs checkpoint; : >y overlaps [y]")
}
