package trials

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestAsAnOrdinaryUser(t *testing.T) {
	clitest.AsUser(t, func(t *testing.T) {
		w := newProject(t)
		w.Sh(`for n in 1 2 3; do snapfs run -- sh -c "echo $n >n"; done`)
		expect(t, "the first failure", w.Snapfs("bisect", "--confine", "--", "sh", "node_modules/test.sh", "2"), "2")
		expect(t, "from inside a run", w.Snapfs("run", "--", "snapfs", "bisect", "--", "sh", "node_modules/test.sh", "3"), "3")
		w.Snapfs("commit", "--check", "sh node_modules/test.sh 4")
		expect(t, "the source", w.Sh("cat n"), "3")
	})
}

func TestWhereNewMountsDoNotReach(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	w := newProject(t)
	w.Sh(`snapfs run -- sh -c "echo 1 >n"`)
	const script = `unshare --mount --propagation private snapfs run --at 0 -- sh -c 'cat n; mkdir -m 500 junk; stat -f -c %T .'`
	expect(t, "a plain copy", w.Sh(script), "0\n"+w.Sh("stat -f -c %T $SNAPFS_STORE"))
	expect(t, "forks", len(forksIn(t, w)), 0)
}

// Git in the copy must act on the copy, though the source's repository lies outside it.
func TestACheckInALinkedWorktree(t *testing.T) {
	t.Parallel()
	w := newProject(t)
	w.Sh("git worktree add -q -b side $T/side")
	w = w.In(w.Outside + "/side")
	w.Sh(`snapfs run -- sh -c 'echo 1 >n; git commit -qam one'`)
	w.Snapfs("commit", "--check", `test "$(git log -1 --format=%s)" = one && git commit -q --allow-empty -m junk && git branch junk`)
	expect(t, "the repository", w.Sh("git log -1 --format=%s; git status --short; git branch --list junk"), "one")
}
