//go:build linux

package daily

import (
	"fmt"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func (a agent) doctor() string {
	a.t.Helper()
	return examine(a.t, a.World, "snapfs doctor")["hooks"]
}

func (a agent) in(dir string) agent {
	a.World, a.cwd = a.In(dir), dir
	return a
}

func TestHooksAreInstalledWhereTheAgentStarts(t *testing.T) {
	for _, name := range []string{"claude", "gemini"} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, name)
			sub, settings := a.in(a.Source+"/sub"), "."+name+"/settings.json"
			a.Snapfs("hook", "install", name)
			contains(t, sub.doctor(), "warn: ", "only when it starts in that folder")
			contains(t, sub.refused(1, "status"), "only when it starts in that folder")

			sub.Snapfs("hook", "install", name)
			a.Sh("grep -q 'snapfs hook' sub/" + settings)
			if name == "gemini" {
				contains(t, sub.doctor(), "warn: ", "trust")
				disktest.Write(t, a.Root, `home/.gemini/trustedFolders.json={"`+a.Source+`": "TRUST_FOLDER"}`)
			}
			contains(t, sub.doctor(), "ok: "+name+": never heard from")
			sub.Snapfs("hook", "uninstall", name)
			equal(t, a.Sh("cat "+settings+" sub/"+settings), "{}", "{}")
		})
	}
}

func TestHooksThatWereStashedAreMissed(t *testing.T) {
	a := newAgent(t, "claude")
	contains(t, a.Sh("snapfs hook install claude 2>&1"), "git stash -u")
	a.send("SessionStart")
	a.shell("1", "touch x")
	contains(t, a.Snapfs("status"), "claude: last heard from at")
	contains(t, a.doctor(), "ok: claude: last heard from at")

	a.Sh("git stash -qu")
	contains(t, a.Snapfs("status"), "they have gone from", "--user")
	contains(t, a.doctor(), "warn: ", "they have gone from")
	a.Snapfs("hook", "uninstall", "claude")
	contains(t, a.doctor(), "ok: none is installed")
}

func TestHooksThatWereStashedInASandboxAreMissed(t *testing.T) {
	a := newAgent(t, "claude")
	a.Snapfs("hook", "install", "claude")
	a.Snapfs("run", "--no-step", "--", "sh", "-c", `echo '{"hook_event_name":"SessionStart"}' | snapfs hook claude && git stash -qu`)
	contains(t, a.Snapfs("status"), "they have gone from")
	contains(t, a.doctor(), "warn: ", "they have gone from")
}

func TestCodexMustTrustTheHooks(t *testing.T) {
	a := newAgent(t, "codex")
	contains(t, a.Sh("snapfs hook install codex 2>&1"), "until you trust them")
	contains(t, a.refused(1, "status"), "has not been told to trust", "/hooks")
	contains(t, a.doctor(), "warn: codex: never heard from", "has not been told to trust")
	disktest.Write(t, a.Root, `home/.codex/config.toml=[hooks.state."`+a.Source+`/.codex/hooks.json:pre_tool_use:0:0"]`)
	contains(t, a.doctor(), "ok: codex")
}

func TestHooksThatCannotRunAreNamed(t *testing.T) {
	a := newAgent(t, "claude")
	a.Sh("snapfs hook install claude; snapfs mount . $M")
	disktest.Write(t, a.Root, `home/.claude/settings.json={"disableAllHooks": true}`)
	contains(t, clitest.JSON[api.Status](a.World, "status").Hooks[0].Problem, "switches all hooks off")
	a.Sh(`rm ~/.claude/settings.json; sed -i 's,"snapfs hook,"/moved/snapfs hook,' .claude/settings.json`)
	contains(t, a.Snapfs("status"), "/moved/snapfs, which cannot be found")
}

func TestHooksForAllProjects(t *testing.T) {
	a := newAgent(t, "claude")
	for name, file := range map[string]string{
		"claude": ".claude/settings.json", "gemini": ".gemini/settings.json", "codex": ".codex/hooks.json", "opencode": ".config/opencode/plugins/snapfs.js",
	} {
		a.in(a.Root+"/home").Snapfs("hook", "install", name, "--user")
		a.Sh("grep -q 'hook.*" + name + ".*--user' ~/" + file)
		a.Snapfs("hook", "uninstall", name, "--user")
		equal(t, a.Sh("grep -rl 'hook.*--user' ~ || true"), "")
	}
	a.Sh("CODEX_HOME=$T/codex snapfs hook install codex --user; rm $T/codex/hooks.json")
	a.refused(2, "hook", "install", "claude", "--user", "--local")
	a.refused(2, "hook", "install", "claude", "--user", "--worktrees")
	equal(t, a.Sh("git status --porcelain"), "")

	// A repository of dotfiles does not make a project of the home directory.
	a.Sh("snapfs hook install claude --user; mkdir ~/Downloads; git init -q ~; git init -q $TMPDIR")
	a.flags = []string{"--user"}
	doubtful := func() {
		for _, dir := range []string{"/home", "/home/Downloads", "/tmp", ""} {
			there := a.in(a.Root + dir)
			there.send("SessionStart")
			there.turn("hello", "true")
		}
	}
	doubtful()
	a.Sh("test ! -e $SNAPFS_STORE")
	a.in(a.Source+"/sub").turn("hello", "touch x")
	doubtful()
	equal(t, fmt.Sprint(len(clitest.JSON[[]api.Sandbox](a.World, "ls"))), "1")
	equal(t, a.history(), "Bash: touch x [sub/x]")
	contains(t, a.in(a.Root+"/home/Downloads").doctor(), "warn: ", "not in a project")

	// A sandbox that the user has made is recorded, whatever it is of.
	a.Sh("snapfs mount $T --strategy none")
	plain := a.in(a.Outside)
	plain.turn("hello", "touch y")
	equal(t, plain.history(), "Bash: touch y [y]")
}

// driveOpencode calls the plugin as each major version of opencode does, for two turns.
const driveOpencode = `
import { execSync } from "node:child_process"
const { default: plugin } = await import(process.env.T + "/plugin.mjs")
const session = (id) => ({ parentID: id === "child" ? "main" : undefined })
let prompt, before, after, fail
if (process.argv[2] === "1") {
  const hooks = await plugin.server({ directory: process.cwd(), client: { session: { get: async ({ path }) => ({ data: session(path.id) }) } } })
  prompt = async (sessionID, text) => {
    const parts = [{ type: "text", text }]
    await hooks["chat.message"]({ sessionID }, { parts })
    return parts[0].text
  }
  before = (sessionID, callID, tool, args) => hooks["tool.execute.before"]({ sessionID, callID, tool }, { args })
  after = (sessionID, callID, tool, args, exit) => hooks["tool.execute.after"]({ sessionID, callID, tool, args }, { metadata: { exit } })
  fail = (sessionID, callID, tool, input) =>
    void hooks.event({ event: { type: "message.part.updated", properties: { part: { sessionID, callID, tool, state: { status: "error", input } } } } })
} else {
  const hooks = {}
  const hook = async (name, callback) => (hooks[name] = callback)
  await plugin.setup({ location: { directory: process.cwd() }, tool: { hook }, event: { subscribe: () => [] }, session: { hook, get: ({ sessionID }) => session(sessionID) } })
  prompt = async (sessionID, text) => {
    const event = { sessionID, prompt: { text } }
    await hooks.prompt(event)
    return event.prompt.text
  }
  before = (sessionID, id, tool, input) => hooks["execute.before"]({ sessionID, id, tool, input })
  after = (sessionID, id, tool, input, exit) => hooks["execute.after"]({ sessionID, id, tool, input, status: "completed", result: { metadata: { exit } } })
  fail = (sessionID, id, tool, input) => hooks["execute.after"]({ sessionID, id, tool, input, status: "error" })
}
await prompt("main", "first")
await before("main", "1", "edit", { filePath: process.cwd() + "/a" })
await fail("main", "1", "edit", { filePath: process.cwd() + "/a" })
await prompt("child", "a task")
await before("child", "2", "bash", { command: "make" })
execSync("touch x")
await after("child", "2", "bash", { command: "make" }, 3)
execSync("snapfs undo --turn last")
console.log(await prompt("main", "second"))
`

func TestThePluginOfOpencode(t *testing.T) {
	testenv.Program(t, "node", "nodejs")
	for _, version := range []string{"1", "2"} {
		t.Run(version, func(t *testing.T) {
			a := newAgent(t, "opencode")
			disktest.Write(t, a.Outside, "drive.mjs="+driveOpencode)
			a.Sh("snapfs hook install opencode --deadline 1m; cp .opencode/plugins/snapfs.js $T/plugin.mjs")
			contains(t, a.Sh("node $T/drive.mjs "+version), "second\n\nsnapfs: since your last turn", "\n  x\n")
			equal(t, a.history(), "edit: a exit=1 []", "bash: make exit=3 [x]", "undo [x]")
			equal(t, a.turns(), `1 opencode "first" 1-2`)
			contains(t, a.Snapfs("status"), "opencode: last heard from")

			a.Sh("echo '// mine' >.opencode/plugins/snapfs.js")
			contains(t, a.refused(1, "hook", "uninstall", "opencode"), "was not written by snapfs")
		})
	}
}
