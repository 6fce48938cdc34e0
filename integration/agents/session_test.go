//go:build linux

package agents

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// undoNotice begins what a model is told of an undo.
const undoNotice = "snapfs: since your last turn"

func TestTwoTurns(t *testing.T) {
	for _, a := range everyAgent() {
		t.Run(a.name+"/in_place", func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, a)
			d.Snapfs("hook", "install", a.name, "--user")
			d.twoTurns(directly())
			equal(t, "the real files", d.Sh("cat price; ls"), "new\nleft\nmade\nprice\nright\nsecond")
		})
		t.Run(a.name+"/run", func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, a)
			d.Snapfs("hook", "install", a.name)
			d.twoTurnsInSandbox(underRun())
		})
		t.Run(a.name+"/agent_as_user", func(t *testing.T) {
			t.Parallel()
			offline(t)
			clitest.AsUser(t, func(t *testing.T) { newDesk(t, a).twoTurnsInSandbox(underAgent()) })
		})
	}
}

func (d desk) twoTurnsInSandbox(way []string) {
	before := d.realFiles()
	d.twoTurns(way)
	disktest.Must(d.t, d.realFiles().Check(before))
	equal(d.t, "what is left running", len(d.Processes()), 1) // the daemon
	d.Snapfs("commit")
	equal(d.t, "the real files", d.Sh("cat price made second"), "new\n1\n2")
}

// fillOneNotice leaves comments that nearly fill what goes with a prompt, and one more.
func (d desk) fillOneNotice() (remarks []string) {
	for i := range 4 {
		remarks = append(remarks, "remark-"+strconv.Itoa(i)+strings.Repeat(" no", 915))
		d.Snapfs("comment", "price:1", remarks[i])
	}
	return remarks
}

// twoTurns has the agent make every kind of call, takes one back, comments, and asks again.
func (d desk) twoTurns(way []string) {
	t := d.t
	d.model.script("first-prompt", slices.Concat(
		[][]call{{d.shell("echo 1 >made")}},
		d.edit(d.Source+"/sub/price", "old", "new"),
		[][]call{
			{d.shell("touch regretted; exit 3")},
			{d.shell("touch left"), d.shell("touch right")},
			{d.mcp("checkpoint", object{"tag": "by-mcp"})},
		})...)
	d.play(way, d.ask("first-prompt", false)...)

	steps := d.steps()
	changing := func(path string) step {
		t.Helper()
		i := slices.IndexFunc(steps, func(s step) bool { return slices.Contains(s.paths, path) })
		if i < 0 {
			t.Fatalf("no step changed %s:\n%s", path, d.Snapfs("log"))
		}
		return steps[i]
	}
	for _, path := range []string{"sub/made", "sub/price", "sub/regretted"} {
		s := changing(path)
		equal(t, "the changes of "+s.Message, strings.Join(s.paths, " "), path)
		equal(t, s.Message+" overlaps or is incomplete", s.Overlaps || s.Incomplete, false)
		contains(t, s.Message, strings.TrimPrefix(path, "sub/"))
	}
	changing("sub/left")
	changing("sub/right")
	log := d.Snapfs("log")
	for _, once := range []string{"echo 1 >made", "touch left", "touch right"} {
		equal(t, "steps of "+once, strings.Count(log, once), 1)
	}
	failed := changing("sub/regretted")
	if failed.ExitCode != 3 && !failed.ExitUnknown {
		t.Errorf("the command that failed has the status %d", failed.ExitCode)
	}
	equal(t, "the checkpoint made through MCP", d.Snapfs("cat", "by-mcp:made"), "1")

	d.Snapfs("undo", strconv.Itoa(failed.Number))
	remarks := d.fillOneNotice()
	d.model.script("second-prompt", []call{d.shell("echo 2 >second")})
	d.play(way, d.ask("second-prompt", true)...)
	heard := d.model.lastRequest()
	equal(t, "notices of the undo", strings.Count(heard, undoNotice), 1)
	_, notice, _ := strings.Cut(heard, undoNotice)
	contains(t, notice[:min(len(notice), 400)], "regretted")
	open := clitest.JSON[[]api.Comment](d.World, "comments")
	equal(t, "the comments that did not fit", len(open), 1)
	contains(t, heard, "sub/price:1")
	contains(t, heard, "1 | new")
	contains(t, heard, "1 more comment did not fit")
	for _, remark := range remarks[:len(remarks)-1] {
		equal(t, "times that the model read all of "+remark[:9], strings.Count(heard, remark), 1)
	}

	var turns []string
	for _, turn := range clitest.JSON[[]api.Turn](d.World, "log", "--turns") {
		turns = append(turns, turn.Agent+" "+turn.Prompt)
	}
	equal(t, "the turns", strings.Join(turns, ", "), d.name+" first-prompt, "+d.name+" second-prompt")
	equal(t, "the last turn", d.Snapfs("diff", "--turn", "last", "--name-status"), "A\tsub/second")
}
