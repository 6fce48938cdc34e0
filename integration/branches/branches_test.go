package branches

import (
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func TestScripts(t *testing.T) {
	t.Parallel()
	clitest.Scripts(t, "testdata")
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", what, got, want)
	}
}

// eachLayout runs a test in a project of each kind, on main, with three files in one commit.
func eachLayout(t *testing.T, test func(t *testing.T, w *clitest.World)) {
	const fill = `; seq 30 >f; echo one >staged; echo '*.log' >.gitignore; git add .; git commit -qm start`
	for name, setUp := range map[string]string{
		"files":    `git init -q` + fill,
		"sha256":   `git init -q --object-format=sha256` + fill + `; git gc -q`,
		"reftable": `git init -q --ref-format=reftable` + fill,
		"worktree": `cd $T; git init -q -b trunk` + fill + `; git worktree add -q -b main $P`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := clitest.New(t)
			w = w.In(w.Source)
			if name == "reftable" {
				// The daemon starts first, so that only the caller has a git that knows the format.
				w.Snapfs("gc")
				w = w.With("PATH=" + testenv.CurrentGit(t) + string(os.PathListSeparator) + w.Sh(`echo "$PATH"`))
			}
			w.Sh(setUp)
			test(t, w)
		})
	}
}

func TestThreeForksLandAsBranches(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, w *clitest.World) {
		w.Sh(`echo two >staged; git add staged; sed -i 's/^2$/mine/' f; echo mine >untracked
			snapfs mount . --name prepared
			for name in a b c; do snapfs fork -s prepared $name; done
			snapfs run -s a -- sh -c 'sed -i "s/^20$/a/" f; echo noise >a.log'
			snapfs run -s b -- sh -c 'git switch -qc feat-b; echo b >b; git add b; git commit -qm "from b" b'
			snapfs run -s c -- sh -c 'echo c >c; git add c; git commit -qm "from c" c; mkdir d; git mv c d/c; ln -s c d/link'
			echo later >>f`)
		const checkout = `find . -name .git -prune -o -type f -printf '%p %m %T@ ' -exec cksum {} ';' | sort
			cksum "$(git rev-parse --git-path index)" "$(git rev-parse --git-path HEAD)"
			git symbolic-ref HEAD; git rev-parse HEAD`
		before := w.Sh(checkout)
		for _, name := range []string{"a", "b", "c"} {
			w.Snapfs("commit", "-s", name, "--branch", "feat-"+name, "-m", "rest of "+name)
		}
		expect(t, "the checkout", w.Sh(checkout), before)
		for branch, want := range map[string]string{
			"feat-a": "rest of a\n-20\n+a",
			"feat-b": "from b\n+b",
			"feat-c": "rest of c\nfrom c\n+c\n+c",
		} {
			expect(t, branch, w.Sh(`git log --format=%s main..`+branch+`; git diff main `+branch+` | grep '^[-+][^-+]'`), want)
		}
		expect(t, "the files", w.Sh(`for b in a b c; do git diff --name-only main feat-$b; done`), "f\nb\nd/c\nd/link")
		expect(t, "git fsck", w.Sh(`git fsck --strict --no-progress 2>&1`), "")

		if r := w.Try("snapfs", "commit", "-s", "a", "--branch", "main"); r.Code != 3 || !strings.Contains(r.Stderr, "checked out") {
			t.Errorf("onto main: %+v", r)
		}
		w.Sh(`snapfs rm -s b; snapfs rm -s c; git branch -qD feat-a`)
		if r := w.Try("snapfs", "rm", "-s", "a"); r.Code != 1 || !strings.Contains(r.Stderr, "1 uncommitted change") {
			t.Errorf("rm after the branch was deleted: %+v", r)
		}
	})
}

func TestGitsWords(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, w *clitest.World) {
		w.Sh(`snapfs run -- sh -c 'git switch -qc feat-a; echo a >a; git add a; git commit -qm a; echo x >>f; git stash -q; git gc -q'`)
		const want = "1 commit on feat-a; HEAD moves from main to the new branch feat-a; 1 stash pushed"
		for _, command := range []string{"status", "log", "show 1 --stat", "commit --dry-run", "commit"} {
			if got := w.Snapfs(strings.Fields(command)...); !strings.Contains(got, want) {
				t.Errorf("%s:\n%s", command, got)
			}
		}
	})
}

func TestUpdateBetweenTwoCommitsToTheSandboxsOwnBranch(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, w *clitest.World) {
		w.Sh(`snapfs run -- sh -c 'git switch -qc feat; touch a; git add a; git commit -qm a; touch rest'
			snapfs commit --branch feat
			touch mine; git add mine; git commit -qm mine
			snapfs update
			snapfs run -- touch later
			snapfs commit --branch feat
			git merge-base --is-ancestor main feat; git fsck --strict; snapfs rm`)
		expect(t, "the branch", w.Sh(`git diff --name-only main feat`), "a\nlater\nrest")
	})
}

func TestLockedRefChangesNothing(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, w *clitest.World) {
		lock := w.Sh(`snapfs run -- touch new; cd "$(git rev-parse --git-common-dir)"
			if [ -d reftable ]; then echo $PWD/reftable/tables.list.lock; else echo $PWD/refs/heads/x.lock; fi`)
		w.Run("touch", lock)
		if r := w.Try("snapfs", "commit", "--branch", "x"); r.Code != 1 || !strings.Contains(r.Stderr, "git is at work") {
			t.Errorf("%+v", r)
		}
		expect(t, "the branch", w.Sh(`git branch --list x; ! snapfs rm 2>/dev/null`), "")
		w.Run("rm", lock)
		w.Sh(`snapfs commit --branch x; git cat-file -e x:new; snapfs rm`)
	})
}
