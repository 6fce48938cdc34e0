//go:build linux

package daily

import "testing"

func TestCommentsGoWithTheNextPromptOnce(t *testing.T) {
	a := newAgent(t, "claude")
	a.turn("count", "seq 3 >list", "touch regretted")
	a.Snapfs("undo")
	a.Snapfs("comment", "list:2", "why two?")
	a.Snapfs("comment", "list", "never mind")
	a.Snapfs("comments", "--withdraw", "2")

	stdout, _ := a.feed(a.payload("UserPromptSubmit", fields{"prompt": "look around", "agent_id": "helper"}))
	equal(t, stdout, "")
	contains(t, a.prompt("go on"), "regretted", "list:2\n  2 | 2\nComment: why two?")
	equal(t, a.Snapfs("comments", "--json"), "[]")
	equal(t, a.prompt("and again"), "")
}

func TestHooksAndMCPIgnoreTheCurrentSandbox(t *testing.T) {
	a := newAgent(t, "claude")
	a.Sh("echo old >f; snapfs mount . --name one; snapfs fork two; snapfs use two; snapfs comment f 'for two'")
	equal(t, a.prompt("work on the real files"), "")
	a.shell("1", "echo new >f")
	equal(t, a.Sh("snapfs log | wc -l; snapfs comments --json | grep -c 'for two'"), "1", "1")

	a.Snapfs("comment", "-s", "p-agent", "f:1", "for the real files")
	c := connect(t, a.World)
	equal(t, c.call("comments", fields{}), "comment 1  f:1", "  1 | new", "  for the real files", "")
	contains(t, c.refused("comments", fields{"close": []int{2}}), "no comment 2")
	contains(t, c.call("comments", fields{"close": []int{1}}), "No comment is open.")
}
