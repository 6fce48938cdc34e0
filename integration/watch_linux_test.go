package integration

import (
	"os"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// writeUnreported gives a file new content through a hard link that no watch knows of.
func writeUnreported(t *testing.T, w *clitest.World, path, text string) {
	t.Helper()
	// The status sees the file at rest, and so leaves no reason to look at it again.
	time.Sleep(50 * time.Millisecond)
	w.Snapfs("status")
	disktest.Must(t, os.Link(path, w.Outside+"/link"))
	disktest.Must(t, os.WriteFile(w.Outside+"/link", []byte(text), 0o644))
	disktest.Must(t, os.Remove(w.Outside+"/link"))
}

func TestALateChangeInTheSourceIsMergedByACommit(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "f=a\nb\nc\n")
	w.Snapfs("mount", w.Source, w.Mount)
	w = w.In(w.Mount)
	w.Sh("sed -i s/c/C/ f")
	writeUnreported(t, w, w.Source+"/f", "A\nb\nc\n")
	w.Snapfs("commit")
	mustEqual(t, "the source's file", readFile(t, w.Source+"/f"), "A\nb\nC\n")
}

func TestRemoveAndWholeRestoresSeeLateChanges(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "f=old")
	w.Snapfs("mount", w.Source, w.Mount, "--strategy", "filesystem_copy", "--name", "box")
	w = w.With("SNAPFS_SANDBOX=box")
	writeUnreported(t, w, w.Mount+"/f", "new")
	w.Snapfs("restore", "0")
	mustEqual(t, "the restored file", readFile(t, w.Mount+"/f"), "old")
	mustEqual(t, "the saved file", w.Sh("snapfs restore 1 >&2; cat "+w.Mount+"/f; snapfs restore 0 >&2"), "new")

	writeUnreported(t, w, w.Mount+"/f", "new")
	mustContain(t, "the refusal", w.Try("snapfs", "rm").Stderr, "1 uncommitted change")
}

// The limit is that of a user namespace, so the machine's stays as it is.
func TestStatusAndDoctorNameALackOfWatches(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "unshare", "util-linux")
	for name, c := range map[string]struct{ others, want string }{
		"half of the allowance": {"", "snapfs takes at most 4"},
		// The limit sinks once the daemon has read it, as if others had taken watches.
		"others have the rest": {"echo 3 >$limit", "other programs hold most of them"},
	} {
		t.Run(name, func(t *testing.T) {
			w := clitest.New(t)
			r := w.Try("unshare", "-Ur", "sh", "-c", "echo 8 >/proc/sys/user/max_inotify_watches")
			testenv.Need(t, r.Code == 0, "allow a user namespace to set its own limit of watches: "+r.Stderr)
			disktest.Write(t, w.Source, "a/f=1", "b/f=1", "c/f=1", "d/f=1", "e/f=1")
			w.Run("unshare", "-Ur", "sh", "-ec", "limit=/proc/sys/user/max_inotify_watches; echo 8 >$limit; snapfs ls\n"+c.others)
			w.Snapfs("mount", w.Source, "--strategy", "none")
			w = w.In(w.Source).With("DOCKER_HOST=unix://"+w.Root+"/none", "CONTAINER_HOST=unix://"+w.Root+"/none")
			w.Sh("for f in */f; do echo 2 >$f; done")
			mustEqual(t, "the changes", clitest.JSON[api.Status](w, "status").Uncommitted.Total(), 5)
			mustContain(t, "the status", w.Snapfs("status"), c.want)
			report := w.Try("snapfs", "doctor").Stdout
			mustContain(t, "the doctor's report", report, c.want)
			mustContain(t, "the doctor's report", report, "raise fs.inotify.max_user_watches")
		})
	}
}

func TestASourceOnFUSEIsWalked(t *testing.T) {
	t.Parallel()
	outer := inSandbox(t)
	disktest.Write(t, outer.Mount, "d/f=1")
	w := clitest.New(t)
	w.Snapfs("mount", outer.Mount, "--strategy", "none", "--name", "here", "--force")
	disktest.Write(t, outer.Mount, "d/f=2")
	mustContain(t, "the status", w.Snapfs("status", "-s", "here"), "does not report every change")
	mustEqual(t, "the changes", clitest.JSON[api.Status](w, "status", "-s", "here").Uncommitted.Total(), 1)
}

func TestAHookKeepsTheDaemonForItsWatches(t *testing.T) {
	t.Parallel()
	w := clitest.New(t).With("SNAPFS_DAEMON_IDLE=20ms")
	disktest.Write(t, w.Source, "f=1")
	w.In(w.Source).Sh(`echo '{"session_id":"s","cwd":"'$P'","hook_event_name":"PostToolUse","tool_name":"Bash","tool_use_id":"1"}' |
		snapfs hook claude --deadline 1m`)
	pid := w.DaemonPID()
	time.Sleep(300 * time.Millisecond)
	mustEqual(t, "the daemon's pid", w.DaemonPID(), pid)
}
