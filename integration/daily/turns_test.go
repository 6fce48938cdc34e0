//go:build linux

package daily

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// prompt reports a prompt, and returns what the model is told with it.
func (a agent) prompt(text string) string {
	a.t.Helper()
	stdout, stderr := a.feed(a.payload("UserPromptSubmit", fields{"prompt": text}))
	equal(a.t, stderr, "")
	if stdout == "" {
		return ""
	}
	var reply struct {
		HookSpecificOutput struct{ HookEventName, AdditionalContext string }
	}
	disktest.Must(a.t, json.Unmarshal([]byte(stdout), &reply))
	equal(a.t, reply.HookSpecificOutput.HookEventName, "UserPromptSubmit")
	return reply.HookSpecificOutput.AdditionalContext
}

// turn plays a whole turn, with a shell call for each command.
func (a agent) turn(prompt string, commands ...string) {
	a.t.Helper()
	a.prompt(prompt)
	for _, command := range commands {
		a.shell(command, command)
	}
	a.send("Stop")
}

func (a agent) turns(flags ...string) string {
	a.t.Helper()
	var lines []string
	for _, t := range clitest.JSON[[]api.Turn](a.World, append([]string{"log", "--turns"}, flags...)...) {
		lines = append(lines, fmt.Sprintf("%d %s %q %d-%d", t.Number, t.Agent, t.Prompt, t.First, t.Last))
	}
	return strings.Join(lines, "\n")
}

// inSandbox moves the agent into an isolated sandbox of its project.
func (a agent) inSandbox() agent {
	a.Snapfs("mount", a.Source, a.Mount)
	a.World, a.cwd = a.In(a.Mount), a.Mount
	return a
}

// refused runs a command of snapfs that must exit with code, and returns its message.
func (a agent) refused(code int, args ...string) string {
	a.t.Helper()
	r := a.Try("snapfs", args...)
	if r.Code != code {
		a.t.Fatalf("%v: %+v", args, r)
	}
	return r.Stderr
}

func TestStepsAreGroupedIntoTurns(t *testing.T) {
	a := newAgent(t, "claude")
	a.shell("0", "touch early")
	contains(t, a.refused(1, "undo", "--turn", "last"), "has no turns")
	a.turn("add x\nand tell nobody", "touch x", "touch y")
	a.turn("just a question")
	a.prompt(strings.Repeat("long ", 100))
	a.Snapfs("daemon", "stop")
	a.shell("1", "rm x")
	other := a
	other.session = "two"
	other.turn("meanwhile", "touch z")
	a.prompt("<task-notification>\ndone")
	a.shell("2", "touch w")
	long := strings.Repeat("long ", 20)[:99] + "…"
	equal(t, a.turns(), `1 claude "add x" 2-3`, `2 claude "`+long+`" 4-6`, `3 claude "meanwhile" 5-5`)
	equal(t, a.turns("-n1", "y"), `1 claude "add x" 2-3`)

	var numbers []int
	for _, c := range clitest.JSON[[]api.Checkpoint](a.World, "log")[1:] {
		numbers = append(numbers, c.Turn)
	}
	equal(t, fmt.Sprint(numbers), "[0 1 1 2 3 2]")
	equal(t, a.Sh("snapfs diff --turn 2 --name-status"), "A\tw", "D\tx")
	equal(t, a.Sh("snapfs diff --turn last --name-status"), "A\tz")
	contains(t, a.Snapfs("log", "--turns"), "turn 1  claude  add x\n", "2 steps (2 to 3)  +2 (x, y)")
	contains(t, a.Sh("script -qec 'stty cols 100; NO_COLOR=1 snapfs log' /dev/null"), "turn 1  claude  add x\r\n│ 3 ")
	equal(t, a.Sh("snapfs log | wc -l"), "7")

	contains(t, a.refused(1, "diff", "--turn", "4"), "from 1 to 3")
	contains(t, a.refused(2, "diff", "--turn", "first"), "is not a turn")
	contains(t, a.refused(2, "diff", "--turn", "1", "2"), "one or the other")
	contains(t, a.refused(2, "undo", "--turn", "1", "2"), "one or the other")
	contains(t, a.refused(2, "undo", "--turn", ""), "empty")
}

func TestATurnIsUndoneWholeAndAlone(t *testing.T) {
	for _, isolated := range []bool{false, true} {
		t.Run(fmt.Sprint("isolated=", isolated), func(t *testing.T) {
			a := newAgent(t, "claude")
			a.Sh("seq 20 >list")
			if isolated {
				a = a.inSandbox()
			}
			a.turn("earlier", "touch earlier")
			a.prompt("edit")
			a.shell("1", "sed -i 1s/.*/agent/ list; echo 2 >a")
			a.Sh("sed -i 10s/.*/user/ list; touch mine")
			a.shell("2", "sed -i 20s/.*/agent/ list; snapfs checkpoint; rm sub/b; echo 3 >a")
			a.send("Stop")
			equal(t, a.Sh("snapfs diff --turn 2 | grep '^[-+][^-+]' | xargs"), "-1 +3 -1 +agent -20 +agent -1")

			// Only the first step conflicts, and the second stays too.
			a.Sh("sed -i 1s/.*/later/ list")
			contains(t, a.refused(3, "undo", "--turn", "2"), "after turn 2", "list")
			equal(t, a.Sh("cat a; tail -1 list; test ! -e sub/b"), "3", "agent")
			a.Sh("sed -i 1s/.*/agent/ list")

			out := clitest.JSON[api.Outcome](a.World, "undo", "--turn", "last")
			equal(t, fmt.Sprint(out.Undone.Turn, out.Message, len(out.Changes)), "2undo turn 23")
			equal(t, a.Sh("cat a sub/b; grep -v '^[0-9]' list; ls mine earlier"), "1", "1", "user", "earlier", "mine")
			contains(t, a.Snapfs("undo", "--turn", "2"), "Nothing to undo")

			// Taking the undo back makes the turn stand again. A step that is undone alone is passed over.
			a.Snapfs("undo", fmt.Sprint(out.Number))
			a.Snapfs("undo", fmt.Sprint(out.Undone.Number))
			a.Snapfs("undo", "--turn", "2")
			a.Snapfs("undo")
			equal(t, a.Sh("cat a sub/b; grep -v '^[0-9]' list; test ! -e earlier"), "1", "1", "user")
		})
	}
}

func TestUndoingACommittedTurnLeavesWorkToCommit(t *testing.T) {
	a := newAgent(t, "claude").inSandbox()
	a.prompt("edit")
	a.shell("1", "echo 2 >a")
	a.Snapfs("commit")
	a.shell("2", "touch x")
	contains(t, a.Sh("snapfs undo --turn 1 2>&1"), "took back turn 1 (edit)", "it was committed")
	equal(t, a.Sh("cat a $P/a; snapfs diff --name-status"), "1", "2", "M\ta")
}

func TestARunningTurnIsNotUndone(t *testing.T) {
	a := newAgent(t, "claude")
	a.prompt("edit")
	a.shell("1", "touch x")
	a.send("PreToolUse", bash("2", "slow"))
	a.Sh("touch y")
	contains(t, a.refused(1, "undo", "--turn", "last"), "still running")
	a.Sh("ls x y")
}

func TestTheAgentHearsOfAnUndoOnce(t *testing.T) {
	a := newAgent(t, "claude").inSandbox()
	a.turn("edit", "echo 2 >a; echo 2 >sub/b; touch node_modules/y node_modules/z", "touch x")
	a.Sh("snapfs undo; snapfs restore 0 a node_modules; touch mine")
	notice := a.prompt("go on")
	contains(t, notice, "snapfs: since your last turn, the user", ":\n  a\n  node_modules/\n  x\nThey")
	equal(t, a.prompt("go on"), "")

	// It knows of its own undo, and an undo that was taken back changed nothing.
	a.shell("1", "snapfs restore 0 sub/b")
	equal(t, a.prompt("more"), "")
	a.shell("2", "touch y")
	a.Snapfs("undo", fmt.Sprint(clitest.JSON[api.Outcome](a.World, "undo").Number))
	equal(t, a.prompt("more"), "")

	// A conversation that goes on under a new id hears too, after the daemon has stopped.
	a.Snapfs("undo")
	a.World = a.In(a.Root)
	a.Sh("snapfs daemon stop; snapfs mount -s p")
	a.session = "resumed"
	contains(t, a.prompt("again"), "\n  y\n")
}

func TestPromptsStayOnThisMachine(t *testing.T) {
	a := newAgent(t, "claude")
	a.turn("a private wish", "touch x")
	disktest.Write(t, a.Root, "home/.config/snapfs/config.toml=[agents]\nrecord_prompts = false\n")
	a.turn("a secret wish", "touch y")
	equal(t, a.turns(), `1 claude "a private wish" 1-1`, `2 claude "" 2-2`)
	a.Sh("if grep -rqs 'secret wish' $SNAPFS_STORE/prompts; then exit 1; fi")

	a.Sh("snapfs push $T/remote; snapfs pull $T/remote p-agent --name copy")
	equal(t, a.turns("-s", "copy"), `1 claude "" 1-1`, `2 claude "" 2-2`)
	equal(t, a.Sh("snapfs rm -s p-agent >/dev/null; ls $SNAPFS_STORE/prompts"), "")

	disktest.Write(t, a.Root, "home/.config/snapfs/config.toml=[agents]\nrecord_prompts = 'no'\n")
	contains(t, a.refused(1, "mount", a.Source), "must be true or false")
}

func TestHooksInstalledTwiceRecordOnce(t *testing.T) {
	for name, events := range map[string][3]string{
		"claude": {"UserPromptSubmit", "PreToolUse", "PostToolUse"}, "gemini": {"BeforeAgent", "BeforeTool", "AfterTool"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, name)
			userWide := a
			userWide.flags = []string{"--user"}
			twice := func(event string, more ...fields) {
				var hooks sync.WaitGroup
				hooks.Go(func() { a.send(event, more...) })
				hooks.Go(func() { userWide.send(event, more...) })
				hooks.Wait()
			}
			twice(events[0], fields{"prompt": "go"})
			for i := range 2 {
				call := fields{"timestamp": i, "tool_name": "edit"}
				look := fields{"timestamp": i, "tool_name": map[string]string{"claude": "Glob", "gemini": "glob"}[name]}
				if name == "claude" {
					call["tool_use_id"], look["tool_use_id"] = fmt.Sprint("edit", i), fmt.Sprint("look", i)
				}
				twice(events[1], call)
				a.Sh("echo more >>a")
				twice(events[2], call)
				twice(events[2], look)
			}
			equal(t, strings.ToLower(a.history()), "edit [a]", "glob []", "edit [a]", "glob []")
			equal(t, a.turns(), "1 "+name+` "go" 1-4`)
		})
	}
}

func TestAFailedCodexPatchEndsAtTheNextCall(t *testing.T) {
	a := newAgent(t, "codex")
	patch := func(id string) fields {
		return fields{"tool_name": "apply_patch", "tool_use_id": id, "tool_input": fields{"command": "*** Update File: a\n*** Add File: c\n"}}
	}
	a.send("PreToolUse", patch("1"))
	a.Sh("touch mine")
	a.send("PreToolUse", patch("2"))
	a.Sh("echo half >a")
	a.shell("3", "touch x")
	equal(t, a.history(), "auto [mine]", "apply_patch: a, c incomplete []", "apply_patch: a, c incomplete [a]", "Bash: touch x [x]")
}

func TestACodexDevServerDoesNotStayOpen(t *testing.T) {
	a := newAgent(t, "codex")
	a.prompt("serve")
	a.send("PreToolUse", bash("server", "npm run dev"))
	disktest.Write(t, a.Outside, `rollout={"type":"response_item","payload":{"type":"function_call_output","call_id":"server"}}`)
	a.send("PreToolUse", bash("1", "touch x"), fields{"transcript_path": a.Outside + "/rollout"})
	a.Sh("touch x")
	a.send("PostToolUse", bash("1", "touch x"))
	a.Sh("touch mine")
	a.shell("2", "touch y")
	a.Sh("touch last")
	a.send("PostToolUse", bash("server", "npm run dev"))
	equal(t, a.history(), "Bash: npm run dev incomplete []", "Bash: touch x [x]", "auto [mine]", "Bash: touch y [y]", "auto [last]")
	a.Snapfs("undo", "--turn", "1")
	equal(t, a.Sh("git status --porcelain"), "?? last", "?? mine")
}

func TestACodexCommandHasNoKnownStatus(t *testing.T) {
	a := newAgent(t, "codex")
	a.shell("1", "false || true")
	step := clitest.JSON[api.Shown](a.World, "show", "1")
	equal(t, fmt.Sprint(step.ExitCode, step.ExitUnknown, step.Incomplete), "-1 true false")
	contains(t, a.Snapfs("show", "1"), "exit unknown")
}

func TestGeminisSubagentOverlapsNothing(t *testing.T) {
	a := newAgent(t, "gemini")
	invoke, write := fields{"tool_name": "invoke_agent"}, fields{"tool_name": "write_file"}
	a.send("BeforeAgent")
	a.send("BeforeTool", invoke)
	a.Sh("touch mine")
	a.send("BeforeTool", write)
	a.Sh("touch x")
	a.send("AfterTool", write)
	a.send("AfterTool", invoke)
	equal(t, a.history(), "auto [mine]", "write_file [x]", "invoke_agent []")
}

func TestABackgroundCommandsChangesAreFoundAndUndone(t *testing.T) {
	a := newAgent(t, "claude")
	a.prompt("generate")
	call := fields{"tool_name": "Bash", "tool_use_id": "1", "tool_input": fields{"command": "make gen", "run_in_background": true}}
	a.send("PreToolUse", call)
	a.send("PostToolUse", call)
	a.Sh("touch early")
	a.send("Stop")
	a.Sh("snapfs daemon stop; touch late")
	a.prompt("<task-notification>\ndone")
	equal(t, a.history(), "Bash: make gen []", "auto [early]", "auto [late]")
	contains(t, a.Snapfs("log"), "Bash: make gen [background]", "background or your edits: Bash: make gen")
	contains(t, a.Sh("snapfs undo --turn last 2>&1"), "left a command running", "N = 2, 3")
	equal(t, a.Sh("snapfs undo 3 >/dev/null; snapfs undo 2 >/dev/null; git status --porcelain"), "")
}

func TestAStepSaysThatItWroteOutside(t *testing.T) {
	a := newAgent(t, "claude").inSandbox()
	a.Sh("echo 1 >$T/read; echo 1 >$T/gone; ln -s $T link")
	for i, file := range []string{"../t/f", a.Source + "/a", "link/g", a.Mount + "/a"} {
		write := fields{"tool_name": "Write", "tool_use_id": fmt.Sprint(i), "tool_input": fields{"file_path": file}}
		a.send("PreToolUse", write)
		a.Sh("echo new >" + file)
		a.send("PostToolUse", write)
	}
	a.shell("sh", "cat ../t/read /dev/null >../t/copy; rm "+a.Outside+"/gone")
	var got []string
	for _, c := range clitest.JSON[[]api.Checkpoint](a.World, "log")[2:] {
		got = append(got, strings.ReplaceAll(fmt.Sprint(c.Outside), a.Root, ""))
	}
	equal(t, strings.Join(got, " "), "[/t/f] [/p/a] [/t/g] [] [/t/copy /t/gone]")
	contains(t, a.Snapfs("log"), "[wrote outside]")
	contains(t, a.Snapfs("show", "2"), "Wrote outside:", "/t/f")
	contains(t, a.Sh("snapfs undo 2 2>&1"), "neither show nor take back", "/t/f")
}

func TestATurnThatWasRestoredCanBeUndoneAgain(t *testing.T) {
	a := newAgent(t, "claude").inSandbox()
	a.turn("add", "touch one", "touch two")
	undone := clitest.JSON[api.Outcome](a.World, "undo", "--turn", "1")
	a.Snapfs("restore", fmt.Sprint(undone.Number-1))
	a.Sh("test -e one && test -e two")
	a.Snapfs("undo", "--turn", "1")
	a.Sh("test ! -e one && test ! -e two")
}
