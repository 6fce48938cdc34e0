//go:build linux

package agents

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

// outline sums up each step in a line.
func (d desk) outline() string {
	var lines []string
	for _, s := range d.steps() {
		marks := slices.Concat(only(s.Overlaps, "overlaps"), only(s.Incomplete, "incomplete"),
			only(s.Background, "background"), only(len(s.Outside) > 0, "outside"))
		lines = append(lines, fmt.Sprint(s.Turn, " ", s.Tool, " ", s.paths, " ", marks))
	}
	return strings.Join(lines, "\n")
}

func TestCodexCallsWithoutAnEnd(t *testing.T) {
	t.Parallel()
	d := newDesk(t, codex())
	d.Snapfs("hook", "install", "codex", "--deadline=1m")
	d.Snapfs("hook", "install", "codex", "--deadline=1m", "--user")
	d.model.script("serve-it", slices.Concat(
		d.edit("price", "not there", "new"),
		[][]call{
			{d.shell("touch one")},
			{{tool: "exec_command", input: object{"cmd": "sleep 600", "yield_time_ms": 250}}},
			{d.shell("touch two")},
			{{tool: "apply_patch", input: "*** Begin Patch\n*** Add File: ../../t/f\n+1\n*** End Patch\n"}},
		})...)
	d.play(directly(), d.ask("serve-it", false)...)
	equal(t, "the steps", d.outline(), `1 apply_patch [] [incomplete]
1 Bash [sub/one] []
1 Bash [] [incomplete background]
1 Bash [sub/two] []
1 apply_patch [] [outside]`)
}

func TestClaudeInASubfolderWithABackgroundCommand(t *testing.T) {
	t.Parallel()
	d := newDesk(t, claude())
	d.Snapfs("hook", "install", "claude", "--deadline=1m")
	d.Snapfs("hook", "install", "claude", "--deadline=1m", "--user")
	// The command writes once its own step has been recorded, and no other call follows.
	const late = "until snapfs log | grep -q 'background\\]'; do sleep 0.1; done; touch late"
	d.model.script("make-it", []call{{tool: "Bash", input: object{"command": late, "run_in_background": true}}})
	d.play(directly(), d.ask("make-it", false)...)
	equal(t, "the steps", d.outline(), "1 Bash [] [background]")

	found := clitest.JSON[[]api.Checkpoint](d.World, "log", "late")
	if len(found) != 1 {
		t.Fatalf("no checkpoint has the command's file:\n%s", d.Sh("snapfs log; ls"))
	}
	contains(t, found[0].Message, "background")
	d.Snapfs("undo", strconv.Itoa(found[0].Number))
	equal(t, "the files", d.Sh("ls"), "price")
}

func TestGeminiInASubfolderWithASubagent(t *testing.T) {
	t.Parallel()
	d := newDesk(t, gemini())
	d.Snapfs("hook", "install", "gemini", "--deadline=1m")
	d.Snapfs("hook", "install", "gemini", "--deadline=1m", "--user")
	// The subagent gets the same prompt, so that the script goes on in it.
	d.model.script("hand-over",
		[]call{{tool: "invoke_agent", input: object{"agent_name": "generalist", "prompt": "hand-over"}}},
		[]call{d.shell("touch one")},
		[]call{{tool: "complete_task", input: object{"result": object{"response": "Done."}}}},
		[]call{d.shell("touch two")})
	d.play(directly(), d.ask("hand-over", false)...)
	equal(t, "the steps", d.outline(), "1 run_shell_command [sub/one] []\n1 complete_task [] []\n1 invoke_agent [] []\n1 run_shell_command [sub/two] []")
}
