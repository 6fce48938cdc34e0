package integration

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

const committedFiles = 600

func committedName(i int) string { return fmt.Sprintf("d%d/f%03d", i/100, i) }

func landed(w *clitest.World, i int) bool {
	data, _ := os.ReadFile(w.Source + "/" + committedName(i))
	return string(data) == "new"
}

// withManyChanges has a sandbox whose commit takes long enough to be interrupted.
func withManyChanges(t *testing.T) *clitest.World {
	w := clitest.New(t)
	for i := range committedFiles {
		disktest.Write(t, w.Source, committedName(i)+"=old")
	}
	w.Snapfs("mount", w.Source, w.Mount, "--name", "one")
	for i := range committedFiles {
		if name := committedName(i); i%10 == 0 {
			disktest.Must(t, os.Rename(w.Mount+"/"+name, w.Mount+"/"+name+".moved"))
		} else {
			disktest.Write(t, w.Mount, name+"=new")
		}
	}
	w.Snapfs("checkpoint", "-s", "one")
	return w
}

func TestInterruptedCommitSparesALaterEdit(t *testing.T) {
	t.Parallel()
	const last = committedFiles - 1
	w := withManyChanges(t)
	pid := w.DaemonPID()
	commit := start(t, w.Command("snapfs", "commit", "-s", "one"))
	w.Eventually("the commit is under way", func() bool { return landed(w, 1) })
	w.Kill(pid, syscall.SIGKILL)
	commit.finish()

	// A file that had not landed stays uncommitted, and now conflicts.
	uncommitted, status := "M\t"+committedName(last), 3
	if landed(w, last) {
		uncommitted, status = "", 0
	}
	disktest.Write(t, w.Source, committedName(last)+"=the user's")
	mustEqual(t, "what is uncommitted", w.Snapfs("diff", "-s", "one", "--name-status"), uncommitted)
	mustEqual(t, "the file before it has landed", landed(w, last-1), true)
	mustEqual(t, "the next commit's status", w.Try("snapfs", "commit", "-s", "one").Code, status)
	mustEqual(t, "the edited file", w.Sh(`cat "$P"/`+committedName(last)), "the user's")
}

// TestCommitKilledMidway kills the real daemon at moments that show from outside.
func TestCommitKilledMidway(t *testing.T) {
	t.Parallel()
	const files = committedFiles
	for moment, reached := range map[string]func(w *clitest.World, oldBytes int64) bool{
		"staging":  func(w *clitest.World, oldBytes int64) bool { return bytesIn(w.Source) != oldBytes || landed(w, 1) },
		"renaming": func(w *clitest.World, _ int64) bool { return landed(w, 1) || landed(w, files-1) },
		"half way": func(w *clitest.World, _ int64) bool { return landed(w, files/2+1) },
	} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			w := withManyChanges(t)
			allOld, allNew := disktest.List(t, w.Source, 0), disktest.List(t, w.Mount, 0)
			pid, oldBytes := w.DaemonPID(), bytesIn(w.Source)

			commit := start(t, w.Command("snapfs", "commit", "-s", "one"))
			w.Eventually("the commit is "+moment, func() bool { return reached(w, oldBytes) })
			w.Kill(pid, syscall.SIGKILL)
			acknowledged := commit.finish() == 0

			w.Snapfs("ls")
			if got := disktest.List(t, w.Source, 0); acknowledged || got.Diff(allOld) != "" {
				mustMatch(t, "the source is neither all old nor all new", got, allNew)
				mustEqual(t, "what is uncommitted", w.Snapfs("diff", "-s", "one", "--name-status"), "")
			}
			w.Snapfs("commit", "-s", "one")
			mustMatch(t, "the source at the end", disktest.List(t, w.Source, 0), allNew)
			mustMatch(t, "the sandbox at the end", disktest.List(t, w.Mount, 0), allNew)
		})
	}
}
