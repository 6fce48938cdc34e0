//go:build linux

package agents

import (
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// atRoot returns Claude Code's desk, at the project's root.
func atRoot(t *testing.T) desk {
	t.Parallel()
	d := newDesk(t, claude())
	d.World = d.In(d.Source)
	return d
}

// workInWorktree has the agent run a command in its worktree "tax".
func (d desk) workInWorktree(way []string, command string) {
	d.t.Helper()
	d.model.script("add-tax", []call{d.shell(command)})
	d.play(way, "--worktree", "tax", "-p", "add-tax")
}

func TestWorktreeUnderRun(t *testing.T) {
	d := atRoot(t)
	d.Snapfs("hook", "install", "claude", "--worktrees")
	before := d.realFiles()
	d.workInWorktree(underRun(), "touch tax")
	equal(t, "the worktree's changes", d.Snapfs("diff", "-s", "p-wt-tax", "--turn", "last", "--name-status"), "A\ttax")
	disktest.Must(t, d.realFiles().Check(before))
}

func TestGitsOwnWorktreeUnderAgent(t *testing.T) {
	d := atRoot(t)
	before := d.realFiles()
	d.workInWorktree(underAgent(), "echo 1 >tax")
	equal(t, "the worktree's file", d.Snapfs("cat", ".claude/worktrees/tax/tax"), "1")
	disktest.Must(t, d.realFiles().Check(before))
}

func TestWorktreeFromALinkedWorktree(t *testing.T) {
	d := atRoot(t)
	d.Sh("git worktree add -q $T/linked")
	d.World = d.In(d.Outside + "/linked")
	d.Snapfs("hook", "install", "claude", "--worktrees")
	d.workInWorktree(directly(), "touch tax; git add tax; git commit -qm tax")
	equal(t, "the real branch", d.Sh("git log --format=%s"), "start")
	d.Snapfs("commit", "-s", "linked-wt-tax")
	equal(t, "the real branch", d.Sh("git log --format=%s; ls tax"), "tax\nstart\ntax")
}

func TestWorktreeWithAnEditableInstall(t *testing.T) {
	d := atRoot(t)
	const link = ".venv/lib/site-packages/shop.pth"
	disktest.Write(t, d.Source, ".gitignore=.venv\n", ".venv/pyvenv.cfg=home = /usr/bin\n", link+"="+d.Source+"\n")
	d.Snapfs("hook", "install", "claude", "--worktrees")
	// This is what installing the project again does to the virtualenv.
	d.workInWorktree(directly(), `pwd >`+link+`; ln -s "$PWD/README" .venv/readme; echo "$PWD-2" >other`)
	contains(t, d.model.lastRequest(), "still lead to the original project")
	for _, command := range [][]string{{"commit", "--dry-run"}, {"commit"}} {
		said := d.Try("snapfs", append(command, "-s", "p-wt-tax")...).Stderr
		contains(t, said, "name the sandbox's own directory")
		contains(t, said, ":\n  "+link+"\n  .venv/readme\nMake")
	}
}

func TestKeptWorktreeIsNoFailureAndNoDefault(t *testing.T) {
	d := atRoot(t)
	d.Snapfs("hook", "install", "claude", "--worktrees")
	d.model.script("in-place", []call{d.shell("touch mistake")})
	d.play(directly(), d.ask("in-place", false)...)
	d.workInWorktree(directly(), "touch tax")
	// Only the terminal interface removes a worktree, so the test sends its event.
	path := clitest.JSON[api.Status](d.World, "status", "-s", "p-wt-tax").Path
	remove := d.Command("snapfs", "hook", "claude")
	remove.Stdin = strings.NewReader(jsonText(object{"hook_event_name": "WorktreeRemove", "worktree_path": path}))
	disktest.Must(t, remove.Run())

	status := clitest.JSON[api.Status](d.World, "status")
	equal(t, "the project's sandbox", status.Name, "p-agent")
	equal(t, "failures", len(status.HookFailures), 0)
	contains(t, d.Try("snapfs", "status").Stderr, "p-wt-tax")
	contains(t, d.Snapfs("undo"), "mistake")
	equal(t, "the kept work", d.Snapfs("diff", "-s", "p-wt-tax", "--name-status"), "A\ttax")
}
