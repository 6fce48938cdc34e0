package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// withRepo has a source with one git commit, and no sandbox yet.
func withRepo(t *testing.T) *clitest.World {
	t.Helper()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "f=old\n")
	w.InitRepo(w.Source)
	return w
}

func mustContain(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("%s is %q, want it to contain %q", what, got, want)
	}
}

// slowGitAdd starts a "git add" in the source that holds index.lock until the
// returned function is called.
func slowGitAdd(t *testing.T, w *clitest.World) (finish func()) {
	t.Helper()
	w.Sh(`mkfifo $T/begun $T/go; echo 'slow filter=slow' >$T/attributes; echo mine >$P/slow`)
	add := start(t, w.In(w.Source).Command("git", "-c", "core.attributesFile="+w.Outside+"/attributes",
		"-c", `filter.slow.clean=mkdir $T/once 2>/dev/null && echo >$T/begun && read x <$T/go; cat`, "add", "slow"))
	w.Sh(`cat $T/begun`)
	return func() {
		w.Sh(`echo >$T/go`)
		add.mustSucceed()
	}
}

func TestCommitBesideASlowGitAdd(t *testing.T) {
	t.Parallel()
	w := withRepo(t)
	w.Snapfs("mount", w.Source, w.Mount)
	w.Sh(`cd $M; echo new >f; git commit -qam agent`)
	finish := slowGitAdd(t, w)
	before := disktest.List(t, w.Source, 0)
	r := w.In(w.Mount).Try("snapfs", "commit")
	after := disktest.List(t, w.Source, 0)
	finish()
	mustEqual(t, "the commit's status", r.Code, 1)
	mustContain(t, "its error", r.Stderr, ".git/index.lock")
	mustMatch(t, "the source after the refusal", after, before)

	w.Sh(`cd $P; git commit -qm user; cd $M; snapfs update; snapfs commit`)
	mustEqual(t, "what git has", w.Sh(`cd $P; git status --short; git show HEAD:f HEAD:slow`), "new\nmine")
}

func TestCommitWaitsForABriefLock(t *testing.T) {
	t.Parallel()
	w := withRepo(t)
	w.Snapfs("mount", w.Source, w.Mount)
	w.Sh(`cd $M; echo new >f; git commit -qam agent; touch $P/.git/refs/heads/main.lock`)
	commit := start(t, w.In(w.Mount).Command("snapfs", "commit"))
	w.Eventually("the commit holds the index, or has landed", func() bool {
		_, err := os.Stat(w.Source + "/.git/index.lock")
		return err == nil || readFile(t, w.Source+"/f") != "old\n"
	})
	early := readFile(t, w.Source+"/f")
	disktest.Must(t, os.Remove(w.Source+"/.git/refs/heads/main.lock"))
	commit.mustSucceed()
	mustEqual(t, "the file while git held its lock", early, "old\n")
	mustEqual(t, "the source", w.Sh(`cd $P; git log -1 --format=%s; find . -name '*.lock' -o -name '.snapfs-*'`), "agent")
}

func TestEveryLandingHeedsGitsLocks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ strategy, before, locked, command string }{
		"undo of a commit": {"snapshot", "snapfs commit", "$P", "undo 2"},
		"restore":          {"filesystem_copy", "", "$M", "restore 0"},
		"undo":             {"filesystem_copy", "", "$M", "undo 1"},
		"update":           {"filesystem_copy", "git -C $P commit -q --allow-empty -m user", "$M", "update"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := withRepo(t)
			w.Snapfs("mount", w.Source, w.Mount, "--strategy", c.strategy)
			w = w.In(w.Mount)
			w.Sh("echo new >f; git commit -qam agent; snapfs checkpoint\n" + c.before)
			head := "git -C " + c.locked + " rev-parse HEAD"
			before := w.Sh("touch " + c.locked + "/.git/HEAD.lock; " + head)
			mustContain(t, "the error", w.Try("snapfs", strings.Fields(c.command)...).Stderr, ".git/HEAD.lock")
			mustEqual(t, "HEAD", w.Sh(head), before)
			if w.Sh("rm "+c.locked+"/.git/HEAD.lock; snapfs "+c.command+" >&2; "+head) == before {
				t.Error("HEAD did not move once the lock had gone")
			}
		})
	}
}

func TestGitsLocksAreNeverCopied(t *testing.T) {
	t.Parallel()
	const lock = `touch .git/{index.lock,gc.pid,refs/heads/main.lock} sub/.git/config.lock`
	const list = `find . -name '*.lock' -o -name gc.pid`
	for _, strategy := range []string{"snapshot", "filesystem_copy", "copy_on_write", "overlay"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			w := withRepo(t)
			w.In(w.Source).Sh(`git init -q sub; touch Cargo.lock; ` + lock)
			if r := w.Try("snapfs", "mount", w.Source, w.Mount, "--strategy", strategy); r.Code != 0 {
				if strategy == "overlay" {
					testenv.Need(t, false, "overlay is not available: "+r.Stderr)
				}
				t.Fatal(r.Stderr)
			}
			box := w.In(w.Mount)
			mustEqual(t, "the locks after the first import", box.Sh(list), "./Cargo.lock")

			box.Sh(`git init -q $P/later; touch $P/later/.git/index.lock; snapfs update`)
			mustEqual(t, "the locks after an update", box.Sh(list), "./Cargo.lock")

			box.Sh(lock + `; snapfs checkpoint --tag locked; snapfs fork twin $T/twin`)
			mustEqual(t, "the locks in a fork", w.In(w.Outside+"/twin").Sh(list), "./Cargo.lock")

			box.Sh(`find . -path '*/.git/*' \( -name '*.lock' -o -name gc.pid \) -delete; snapfs restore locked`)
			mustEqual(t, "the locks after a restore", box.Sh(list), "./Cargo.lock")

			box.Sh(`echo vendor >.gitignore; git init -q vendor/lib; touch vendor/lib/.git/index.lock; snapfs commit`)
			mustEqual(t, "the locks after a commit", w.In(w.Source+"/vendor").Sh(list), "")
		})
	}
}

func TestGitsFilesGetNoMarkers(t *testing.T) {
	t.Parallel()
	w := withRepo(t)
	w.Snapfs("mount", w.Source, w.Mount)
	for dir, name := range map[string]string{w.Source: "user", w.Mount: "agent"} {
		w.In(dir).Sh(`git config core.editor ` + name + `; echo ` + name + ` | tee .git/hooks/pre-push >>.git/info/exclude`)
	}
	w = w.In(w.Mount)
	r := w.Try("snapfs", "update")
	mustEqual(t, "the update's status", r.Code, 3)
	mustContain(t, "its output", r.Stdout+r.Stderr, ".git/config")
	mustEqual(t, "the files with markers", w.Sh(`grep -rl '^<<<<<<<' .git || true`), "")
	mustEqual(t, "the sandbox's setting", w.Sh(`git config core.editor`), "agent")
	mustEqual(t, "the status of a commit", w.Try("snapfs", "commit").Code, 3)

	w.Sh(`snapfs restore base .git/config; snapfs commit --force`)
	mustEqual(t, "the source", w.Sh(`cd $P; git config core.editor; cat .git/hooks/pre-push`), "user\nagent")
}

// The daemon is killed while it waits for one lock and holds others.
func TestOwnLocksGoAfterACrash(t *testing.T) {
	t.Parallel()
	w := withRepo(t)
	w.Snapfs("mount", w.Source, w.Mount, "--name", "one")
	w.Sh(`cd $M; echo new >f; git commit -qam agent; touch $P/.git/packed-refs.lock`)
	pid := w.DaemonPID()
	commit := start(t, w.Command("snapfs", "commit", "-s", "one"))
	w.Eventually("the commit holds the index", func() bool {
		_, err := os.Stat(w.Source + "/.git/index.lock")
		return err == nil
	})
	w.Kill(pid, syscall.SIGKILL)
	commit.finish()

	w.Snapfs("ls")
	mustEqual(t, "the locks", w.Sh(`cd $P; find . -name '*.lock'`), "./.git/packed-refs.lock")
	w.Sh(`rm $P/.git/packed-refs.lock; snapfs commit -s one`)
	mustEqual(t, "the source", w.Sh(`cd $P; git log -1 --format=%s; git status --short; find . -name '*.lock' -o -name '.snapfs-*'`), "agent")
}
