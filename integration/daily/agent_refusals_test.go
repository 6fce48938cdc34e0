//go:build linux

package daily

import (
	"os"
	"testing"
)

// withStandIns returns a user whose agents are scripts that only say that they started.
func withStandIns(t *testing.T) agent {
	a := newAgent(t, "claude")
	a.With("BIN=" + a.Root + "/bin").Sh(`mkdir "$BIN"; cd "$BIN"
		for name in claude codex gemini; do printf '#!/bin/sh\necho started\n' >$name; chmod +x $name; done`)
	a.World = a.With("PATH=" + a.Root + "/bin:" + os.Getenv("PATH"))
	return a
}

func TestClaudeIsNotHandedToTmuxOrTheCloud(t *testing.T) {
	a := withStandIns(t)
	for _, flag := range []string{"--tmux", "--tmux=classic", "--cloud", "--environment=x"} {
		contains(t, a.refused(125, "agent", "claude", "--worktree", "w", flag), "outside the sandbox")
	}
}

func TestGeminiIsNotStartedInAContainer(t *testing.T) {
	a := withStandIns(t)
	contains(t, a.refused(125, "agent", "gemini", "-s"), "-s puts gemini in a container")
	contains(t, a.refused(125, "run", "-e", "GEMINI_SANDBOX=docker", "--", "gemini"), "GEMINI_SANDBOX puts")
	equal(t, a.Snapfs("agent", "gemini", "--sandbox=false"), "started")

	a.Snapfs("run", "--", "sh", "-c", "echo GEMINI_SANDBOX=true >.env")
	contains(t, a.refused(125, "agent", "gemini"), ".env")
	a.Snapfs("undo")

	a.Sh(`echo '{"tools": {"sandbox": "docker"}} // mine' >~/.gemini/settings.json`)
	contains(t, a.refused(125, "agent", "gemini"), "tools.sandbox in")
	equal(t, a.With("GEMINI_SANDBOX=false").Snapfs("agent", "gemini"), "started")
}

func TestHooksOnCodexsCommandLineAreNotReplaced(t *testing.T) {
	a := withStandIns(t)
	const guard = `hooks.PreToolUse=[{hooks=[{type="command",command="guard"}]}]`
	contains(t, a.refused(125, "agent", "codex", "-c", guard, "-c", "model=x"), "hooks.PreToolUse")
	contains(t, a.refused(125, "agent", "codex", "exec", "--config="+guard), "hooks.PreToolUse")
	equal(t, a.Snapfs("agent", "codex", "-c", "model=x", "hooks=what are they?"), "started")
}
