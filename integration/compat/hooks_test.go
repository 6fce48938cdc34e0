package compat

import (
	"strings"
	"testing"
)

// playTurn reports a prompt and a call that makes the file $1, as Claude Code would.
const playTurn = `
cd "$P"
event() { printf '{"hook_event_name":"%s","session_id":"s","prompt":"go"%s}' "$1" "${2:-}" | snapfs hook claude --deadline 1m 2>&1; }
play() {
	event SessionStart
	event UserPromptSubmit
	event PreToolUse ',"tool_name":"Bash","tool_use_id":"1"'
	touch "$1"
	event PostToolUse ',"tool_name":"Bash","tool_use_id":"1"'
	event Stop
}
`

func TestHooksRecordStepsWithTheReleasedDaemon(t *testing.T) {
	t.Parallel()
	released, today := worlds(t)
	released = released.With("SNAPFS_DAEMON_IDLE=0")
	released.Sh("snapfs ls")
	if said := today.Sh(playTurn + "play old"); said != "" {
		t.Fatalf("the hooks said: %s", said)
	}
	if log := released.Sh("cd $P; snapfs log; snapfs daemon stop"); !strings.Contains(log, "Bash  +1 (old)") {
		t.Fatalf("the log is\n%s", log)
	}

	// The release reads a history that has turns, and pulls it.
	today.Sh(playTurn + "play new; snapfs undo --turn 1; snapfs push $T/remote; snapfs daemon stop")
	log := released.Sh("snapfs fsck; snapfs gc; snapfs pull $T/remote p-agent --name copy; snapfs log -s copy; snapfs daemon stop")
	if !strings.Contains(log, "undo turn 1") {
		t.Fatalf("the log is\n%s", log)
	}
}
